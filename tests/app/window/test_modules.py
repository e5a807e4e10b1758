"""Modules that are compiled already."""

import json
import struct

import numpy as np
import pytest

from passbench.engine import (
    Control,
    InputError,
    ModelError,
    Recipe,
    build,
    export_module,
    open_model,
)
from passbench.engine.modules import archive
from passbench.engine.modules.module import open_module
from tests.reference import CNN, MLP, TWO_FUNCTIONS, assert_close, floats, onnx_runtime, tool


def compiled(source, path, **choices):
    export_module(build(open_model(source), Recipe(**choices)), path)
    return path


def patched(path, place_of, number):
    data, root = bytearray(path.read_bytes()), archive.read_root(path)
    struct.pack_into("<I", data, archive.start_in(path) + place_of(root), number)
    path.write_bytes(data)
    return path


def test_a_dropped_module_shows_what_it_holds_and_runs_once_it_is_trusted(user, tmp_path):
    np.save(tmp_path / "x.npy", x := floats(5, 4))
    user.drop(module := compiled(MLP, tmp_path / "Modèle 1.VMFB"), tmp_path / "x.npy")
    function = user.bench.facts.topLevelItem(0)
    assert (function.text(0), function.child(0).text(1)) == ("Function mlp", "float32[input0.0, 4]")
    assert user.run() == [] and "native code" in user.banner
    user.bench.banner.remedy.click()
    user.wait()
    assert_close(user.session.runs.outputs["output0"], onnx_runtime(MLP, {"features": x})[0])
    assert user.session.runs.has_data

    compiled(TWO_FUNCTIONS, module)
    user.wait_for(lambda: len(user.tab.module.model.entries) == 2)
    assert not user.commands.trust.isChecked() and "native code" in user.banner


def test_the_command_line_runs_a_module_with_its_weights_apart(tmp_path):
    module, x = compiled(CNN, tmp_path / "m.vmfb", weights="apart"), floats(1, 3, 32, 32)
    np.save(tmp_path / "x.npy", x)
    found = json.loads(tool("passbench", "inspect", module, "--json").stdout)
    assert found["functions"][0]["outputs"][0]["shape"] == [1, 10]
    assert (found["targets"][0]["target"], found["weights_scope"]) == ("cpu", "model")
    run = ("passbench", "run", module, "--inputs", tmp_path / "x.npy", "-o", tmp_path / "y.npz")
    assert "--trust" in tool(*run, status=2).stderr
    assert "no compiler options" in tool(*run, "--trust", "--stock", status=2).stderr
    tool(*run, "--trust")
    with np.load(tmp_path / "y.npz") as saved:
        assert_close(saved["output0"], onnx_runtime(CNN, {"image": x})[0])
    (tmp_path / "m.irpa").write_text("version https://git-lfs.github.com/spec/v1\nsize 9\n")
    assert "git lfs pull" in tool(*run, "--trust", status=2).stderr
    (tmp_path / "m.irpa").unlink()
    assert "m.irpa is missing" in tool(*run, "--trust", status=2).stderr


def test_a_declared_signature_in_a_file_that_is_no_archive(tmp_path):
    flags = ("--iree-hal-target-device=vulkan", "--iree-vm-emit-polyglot-zip=false")
    tool("iree-compile", TWO_FUNCTIONS, *flags, "-o", tmp_path / "m.bin")
    module = open_module(str(tmp_path / "m.bin"), Control())
    assert [str(t) for t in module.model.entry("matmul").inputs] == [
        "float32[128, 256]",
        "float32[256, 64]",
    ]
    assert (module.targets, module.obstacle) == (("vulkan",), "")
    assert module.inside.codes[0].arch == "vp_android_baseline_2022"


@pytest.mark.parametrize(
    ("choices", "cause"),
    [
        ({"arch": "aarch64"}, "for arm_64, and this CPU is x86_64"),
        ({"arch": "bdver2"}, "for bdver2, and this CPU lacks .*xop"),
        ({"target": "metal"}, "for Metal, and there is no such device"),
    ],
)
def test_another_target_is_explained(choices, cause, tmp_path):
    module = open_module(str(compiled(MLP, tmp_path / "m.vmfb", **choices)), Control())
    with pytest.raises(ModelError, match=cause):
        module.as_build(Recipe(module.targets[0]), trust=True)


@pytest.mark.parametrize(
    ("place_of", "number", "cause"),
    [
        (lambda root: root.place(archive.BYTECODE_VERSION), 15 << 16, "module has 15.0"),
        (lambda root: root.tables(archive.DEPENDENCIES)[0].place(1), 99, "version 99 of the HAL"),
    ],
)
def test_another_release_is_explained(place_of, number, cause, tmp_path):
    path = patched(compiled(TWO_FUNCTIONS, tmp_path / "m.vmfb"), place_of, number)
    module = open_module(str(path), Control())
    assert "another release of IREE" in module.obstacle and cause in module.obstacle
    assert [entry.name for entry in module.model.entries] == ["matmul", "scale"]


@pytest.mark.parametrize("kept", [300, -9000])
def test_a_module_that_is_cut_off(kept, tmp_path):
    path = compiled(MLP, tmp_path / "m.vmfb")
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(InputError, match=r"m\.vmfb is cut off"):
        open_module(str(path), Control())
