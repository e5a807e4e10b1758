"""Files that the release at commit 28f5c5a wrote open whole. Never write them again.

`edited.toml` has tile sizes for a microkernel, an edit of a kernel's pass, a pass of one's own and
a precision. `edited_y.npz` is what the release computed with it.
"""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtCore import QObject

from passbench import engine
from passbench.app.settings import Settings
from passbench.engine.kernels.listing import kernel_named, kernels_of
from passbench.engine.pipeline.file import parse_recipe
from passbench.engine.pipeline.workspace import load_workspace
from passbench.engine.storage.state import state_folder
from tests.models import hub
from tests.reference import assert_close, onnx_runtime, tool
from tests.release.test_stored_files import built_with_every_edit

STORED = Path(__file__).parent / "28f5c5a"
NET = STORED / "net.onnx"
INPUTS = dict(np.load(STORED / "x.npz"))


def test_a_pipeline_keeps_the_effect_of_each_kind_of_edit(tmp_path):
    recipe = engine.load_recipe(STORED / "edited.toml", trust=True)
    trace = built_with_every_edit(NET, recipe)
    assert {layer.precision for layer in trace.layers} == {"int8"}
    assert dict(kernel_named(trace, "micro_matmul_6x64x64_int8_relu").tiles)["rows"] == (3,)
    assert_close(engine.run(trace, INPUTS)["y"], np.load(STORED / "edited_y.npz")["y"])
    engine.save_recipe(recipe, tmp_path / "again.toml")
    assert engine.load_recipe(tmp_path / "again.toml", trust=True) == recipe


def test_the_edited_code_of_a_microkernel_keeps_its_effect():
    """The edit turns its ReLU round."""
    recipe = engine.load_recipe(STORED / "edited_microkernel.toml", trust=True)
    outputs = engine.run(built_with_every_edit(NET, recipe), INPUTS)
    assert_close(outputs["y"], np.load(STORED / "edited_microkernel_y.npz")["y"])


@pytest.mark.parametrize("named_target", ["vulkan", "cpu"])
def test_an_edit_of_irees_kernel_for_a_gpu_keeps_its_effect(named_target, tmp_path):
    """The command line can lay another target over the file's."""
    text = (STORED / "edited_for_vulkan.toml").read_text().replace('"vulkan"', f'"{named_target}"')
    (tmp_path / "p.toml").write_text(text)
    recipe = replace(engine.load_recipe(tmp_path / "p.toml"), target="vulkan")
    trace = built_with_every_edit(NET, recipe)
    assert dict(kernel_named(trace, "dispatch_1_matmul").tiles)["level2"] == (0, 0, 4)
    assert_close(engine.run(trace, INPUTS, device="vulkan")["y"], onnx_runtime(NET, INPUTS)[0])


@pytest.mark.parametrize(
    ("edit", "has_microkernels"),
    [
        ("target = 'cuda'", True),
        ("target = 'cuda'\ntuning_spec = 'module {}'", False),
        ("target = 'hip'\n[[edits]]\nstep = 'kernels/TileAndFuse/cse'\nenabled = false", False),
        ("[[edits]]\nstep = 'kernel/k/iree-codegen-gpu-tile'\nenabled = false", False),
        ("[[edits]]\nstep = 'kernel/k/cse'\nenabled = false", True),
        ("""[[kernels]]\nname = 'k'\nsource = 'variant @a target(<"cuda", "b">)'""", False),
    ],
)
def test_only_a_file_that_steers_gpu_kernels_loses_the_microkernels(edit, has_microkernels):
    head = 'format = "passbench-pipeline"\nversion = 1\nbasic_microkernels = false\n'
    assert parse_recipe(head + edit, "p.toml").microkernels == has_microkernels


@pytest.mark.parametrize("name", ["after_selection.mlir", "after_scheduling.mlir"])
def test_saved_ir_keeps_its_microkernels(name):
    model = engine.open_model(STORED / name, trust=True)
    trace = engine.build(model, engine.Recipe(arch="x86-64-v3"))
    assert sum(kernel.name.startswith("micro_matmul") for kernel in kernels_of(trace)) == 2
    assert_close(engine.run(trace, INPUTS)["y"], onnx_runtime(NET, INPUTS)[0])


def test_a_workspace_opens_with_a_model_a_scratch_and_a_trace_folder():
    workspace = load_workspace(STORED / "tabs.passbench")
    net, scratch, folder = workspace.tabs
    assert workspace.current == 1
    assert (net.model, net.files) == (str(NET), (str(STORED / "x.npz"),))
    assert (net.entry, net.panel, net.recipe.precision) == ("net", "Kernels", "int8")
    assert (len(net.recipe.edits), len(net.recipe.kernels)) == (2, 1)
    assert scratch.scratch and "@twice" in scratch.text
    assert scratch.recipe.passes == "builtin.module(canonicalize,cse)"
    assert folder.model == str(STORED / "trace")


@pytest.mark.claims
def test_the_window_shows_that_workspace(user, tmp_path):
    stored = shutil.copytree(STORED, tmp_path / "stored")
    user.drop(stored / "tabs.passbench")
    tabs = [tab.saved() for tab in user.desktop.tabs.all]
    assert [Path(tab.model).name for tab in tabs if not tab.scratch] == ["net.onnx", "trace"]
    assert tabs[0].recipe.precision == "int8" and "@twice" in tabs[1].text
    assert user.step == "passes/cse" and not user.banner


def test_settings_keep_their_values(qapp):
    shutil.copy(STORED / "settings.ini", state_folder())
    settings = Settings(parent := QObject())
    assert [Path(path).name for path in settings.recent] == ["net.onnx"]
    assert (settings.timeout, settings.check_builds, settings.theme) == (45, False, "light")
    reading = settings.reading()
    assert (reading.wrap.value, reading.zoom.value) == (True, 2)
    assert settings.parent() is parent


def generated_by(folder):
    script = (sys.executable, folder / "generate.py", "--prompt", "Hello", "--tokens", "5")
    printed = subprocess.run([*script, "--json"], capture_output=True, text=True, check=True)
    return json.loads(printed.stdout)["tokens"]


@pytest.mark.claims
def test_a_language_model_export_generates_and_can_be_made_again(tmp_path):
    llama = STORED / "llama"
    folder = shutil.copytree(STORED / "llama_export", tmp_path / "export")
    old = json.loads((folder / "manifest.json").read_text())
    expected = hub.greedy_tokens(llama, hub.chat_tokens(llama, "Hello"), 5)
    assert generated_by(folder) == expected
    np.savez(tmp_path / "in.npz", np.load(folder / "input0.npy"), np.load(folder / "input1.npy"))
    options = ("--trust", "--entry", "main", "--inputs", tmp_path / "in.npz")
    tool("passbench", "run", folder / "model.vmfb", *options, "-o", tmp_path / "out.npz")
    (logits,) = np.load(tmp_path / "out.npz").values()
    assert_close(logits, np.load(folder / "output0.npy"))

    tool("passbench", "export", llama, "--pipeline", folder / "pipeline.toml", "-o", folder)
    new = json.loads((folder / "manifest.json").read_text())
    assert old.keys() <= new.keys()
    for key in ("check", "language", "sha256"):
        assert old[key].keys() <= new[key].keys()
    assert generated_by(folder) == expected
