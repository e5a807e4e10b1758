"""A step outside Passbench: as a stock command, and as IR that compiles on from there."""

import subprocess

import pytest

from passbench.engine import Control, Edit, InputError, Recipe, build, check, open_model, plan, run
from passbench.engine.trace.single_steps import save_ir_after, save_step_command
from passbench.resources import SAMPLES
from tests.reference import MLP, assert_close, floats, onnx_runtime, with_programs_on_path
from tests.traces import result_of

LOOP = "stream/iree-util-fixed-point-iterator"


@pytest.mark.parametrize(
    ("sample", "step", "tool", "made"),
    [
        ("mlp.onnxtxt", "import/import-onnx", "iree-import-onnx", "onnx.Softmax"),
        ("mlp.onnxtxt", "preprocessing/iree-hal-resolve-device-aliases", "iree-opt", "+avx"),
        ("mlp.onnxtxt", LOOP, "iree-opt", "stream.tensor."),
        ("mlp.onnxtxt", "hal/executable-targets", "iree-compile", "llvm.func"),
        ("mlp.onnxtxt", "input/convert-torch-onnx-to-torch", "-opt", "torch.aten."),
        ("tosa_classifier.mlir", "input/tosa-to-linalg-named", "iree-compile", "linalg."),
        ("stablehlo_layer.mlir", "input/convert-shape-to-std", "iree-compile", "linalg."),
    ],
)
def test_a_copied_command_runs(sample, step, tool, made, tmp_path):
    trace = build(open_model(SAMPLES / sample), Recipe(), until=step)
    file = tmp_path / ("in put.onnxtxt" if "import" in step else "in put.mlir")
    command = save_step_command(trace, result_of(trace, step), file, Control())
    env = with_programs_on_path()
    done = subprocess.run(command, shell=True, env=env, capture_output=True, text=True)
    assert tool in command and made in done.stdout, done.stderr


@pytest.mark.parametrize(
    "step",
    [
        "flow/cse",
        "hal/executable-configurations",
        *(
            pytest.param(step, marks=pytest.mark.slow)
            for step in ("input/cse.4", "abi/cse", f"{LOOP}/cse", LOOP, "hal/hal", "vm/vm")
        ),
    ],
)
def test_saved_ir_compiles_on_from_its_step(step, tmp_path):
    trace, x = build(open_model(MLP), Recipe()), floats(3, 4)
    save_ir_after(trace, result_of(trace, step), file := tmp_path / "saved.mlir", Control())
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    rest = build(open_model(file), Recipe())
    assert step not in [each.step for each in rest.results] or step.startswith(
        ("input", LOOP + "/")
    )
    assert_close(run(rest, {"features": x})["probabilities"], onnx_runtime(MLP, {"features": x})[0])
    assert step.startswith("input") or "middle of a pipeline" in str(check(rest))


def test_saved_ir_names_a_step_of_the_compiler_s_own_and_says_when_it_is_missing(tmp_path):
    recipe = Recipe(edits=(Edit("added/cse", insert="cse", after="flow/cse"),))
    build(open_model(MLP), recipe, until="added/cse", save_ir=(file := tmp_path / "saved.mlir"))
    assert open_model(file).contents.resumes_after == "flow/cse"
    file.write_text(file.read_text().replace('"flow/cse"', '"flow/gone"'))
    with pytest.raises(InputError, match="saved after flow/gone, which this pipeline lacks"):
        plan(open_model(file), Recipe())
    file.write_text(file.read_text().replace('"version": 1', '"version": 2'))
    with pytest.raises(InputError, match=r"saved\.mlir, line 1: .*version 1"):
        open_model(file)
