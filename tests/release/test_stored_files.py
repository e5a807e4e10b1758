"""Files that release 0.1.0 (commit 0eea112) wrote open whole. Never write them again.

`tuned.toml` is a result of `tune` with edits of steps and kernels added. One of those halves a
divisor, so `tuned_logits.npy`, the release's output for it, shows whether the edit still applies.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtCore import QObject

from passbench import engine
from passbench.app.settings import Settings
from passbench.engine.kernels.listing import kernel_named
from passbench.engine.pipeline.workspace import load_workspace
from passbench.engine.storage.state import state_folder
from tests.reference import assert_close, floats, onnx_runtime, tool

STORED = Path(__file__).parent / "0.1.0"
MLP, FEATURES = STORED / "mlp.onnxtxt", STORED / "features.npz"


def built_with_every_edit(path, recipe):
    model = engine.open_model(path)
    assert not engine.plan(model, recipe).orphans
    trace = engine.build(model, recipe)
    assert trace.recipe == recipe
    assert not [d for r in trace.results for d in r.diagnostics if "not applied" in d.message]
    for edit in recipe.kernels:
        assert set(edit.tiles) <= set(kernel_named(trace, edit.name).tiles)
    return trace


def probabilities():
    return onnx_runtime(MLP, dict(np.load(FEATURES)))[0]


def test_a_tuned_pipeline_keeps_its_effect(tmp_path):
    recipe = engine.load_recipe(STORED / "tuned.toml", trust=True)
    trace = built_with_every_edit(STORED / "cnn.onnx", recipe)
    assert not trace.pipeline.step("flow/cse").enabled
    assert ("top-down", "false") in trace.pipeline.step("added/canonicalize").options
    logits = engine.run(trace, {"image": floats(1, 3, 32, 32, seed=0)})["logits"]
    assert_close(logits, np.load(STORED / "tuned_logits.npy"))
    engine.save_recipe(recipe, tmp_path / "again.toml")
    assert engine.load_recipe(tmp_path / "again.toml", trust=True) == recipe


def test_a_workspace_opens_with_its_tabs():
    workspace = load_workspace(STORED / "tabs.passbench", trust=True)
    cnn, mlp = workspace.tabs
    assert workspace.current == 1 and cnn.recipe == engine.load_recipe(
        STORED / "tuned.toml", trust=True
    )
    assert (mlp.files, mlp.entry, mlp.panel) == ((str(FEATURES),), "mlp", "Outputs")
    trace = built_with_every_edit(mlp.model, mlp.recipe)
    assert trace.pipeline.step(mlp.step)
    assert_close(engine.run(trace, dict(np.load(FEATURES)))["probabilities"], probabilities())


def test_saved_ir_goes_on_from_its_step():
    model = engine.open_model(STORED / "after_flow_cse.mlir")
    trace = engine.build(model, engine.Recipe(arch="x86-64-v3"))
    assert not any(result.step.startswith("input/") for result in trace.results)
    assert_close(engine.run(trace, dict(np.load(FEATURES)))["probabilities"], probabilities())


def test_a_graph_saved_with_nodes_for_microkernels_keeps_their_tile_sizes():
    recipe = engine.load_recipe(STORED / "after_selection.toml")
    assert len(recipe.kernels) == 4
    trace = built_with_every_edit(STORED / "after_selection.onnxtxt", recipe)
    inputs = {"image": floats(1, 3, 32, 32, seed=0)}
    assert_close(engine.run(trace, inputs)["logits"], onnx_runtime(STORED / "cnn.onnx", inputs)[0])


def test_each_kind_of_node_for_a_microkernel_computes_its_layer():
    inputs = {
        "image": floats(2, 32, 7, 8, seed=0),
        "q": floats(2, 2, 5, 8, seed=1),
        "k": floats(2, 2, 6, 8, seed=2),
        "mask": floats(2, 1, 1, 6, seed=3),
        "ids": np.array([[0, 6, 3], [-1, 2, 2]]),
    }
    trace = engine.build(
        engine.open_model(STORED / "layers_after_selection.onnxtxt"), engine.Recipe()
    )
    expected = onnx_runtime(STORED / "layers.onnx", inputs)
    for actual, wanted in zip(engine.run(trace, inputs).values(), expected, strict=True):
        assert_close(actual, wanted)


def test_such_a_node_that_is_damaged_is_refused(tmp_path):
    text = (STORED / "after_selection.onnxtxt").read_text()
    (tmp_path / "m.onnxtxt").write_text(text.replace("(flat, w3_packed, b3)", "(flat, b3, b3)"))
    with pytest.raises(engine.InputError, match="a node for a microkernel that is damaged"):
        engine.open_model(tmp_path / "m.onnxtxt")


def test_settings_keep_their_values(qapp):
    shutil.copy(STORED / "settings.ini", state_folder())
    settings = Settings(parent := QObject())
    assert [Path(path).name for path in settings.recent] == ["cnn.onnx", "mlp.onnxtxt"]
    assert (settings.timeout, settings.check_builds, settings.theme) == (90, False, "dark")
    assert settings.parent() is parent and not settings.geometry.isEmpty()


def test_a_trace_folder_is_replaced_by_one_with_the_same_keys(tmp_path):
    folder = shutil.copytree(STORED / "trace", tmp_path / "trace")
    old = json.loads((folder / "trace.json").read_text())
    tool("passbench", "trace", MLP, "--until", "import/import-onnx", "-o", folder)
    new = json.loads((folder / "trace.json").read_text())
    assert old.keys() <= new.keys() and old["steps"][0].keys() <= new["steps"][0].keys()
    named = {step["file"] for step in new["steps"] if step["file"]}
    assert {file.name for file in folder.iterdir()} == named | {"trace.json"}


def test_an_export_folder_runs_and_can_be_made_again(tmp_path):
    folder = shutil.copytree(STORED / "export", tmp_path / "export")
    old = json.loads((folder / "manifest.json").read_text())
    tool("passbench", "run", folder / "model.vmfb", "--trust", "--inputs", FEATURES, "-o",
         tmp_path / "out.npz")  # fmt: skip
    (output,) = np.load(tmp_path / "out.npz").values()
    assert_close(output, probabilities())

    options = ("--pipeline", folder / "pipeline.toml", "--inputs", FEATURES)
    tool("passbench", "export", MLP, *options, "-o", folder)
    new = json.loads((folder / "manifest.json").read_text())
    assert old.keys() <= new.keys() and old["check"].keys() <= new["check"].keys()
    for key in ("format", "model", "function", "inputs", "outputs"):
        assert new[key] == old[key]
    assert old["sha256"].keys() <= new["sha256"].keys()
    printed = subprocess.run([sys.executable, folder / "run.py"], capture_output=True, text=True)
    first = float(printed.stdout.partition("starting [")[2].split()[0])
    assert first == pytest.approx(output.flat[0], abs=1e-4)
