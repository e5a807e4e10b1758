"""Builds whose flags demote or promote types."""

import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest

from passbench.engine import Control, Edit, InputError, ModelError, Recipe, build, open_model, run
from passbench.engine.checks.export_folder import export_folder
from passbench.engine.measuring.contenders import Workload
from passbench.engine.measuring.rounds import measure
from passbench.engine.pipeline.type_flags import converted_types
from passbench.resources import SAMPLES
from tests.reference import CNN, FILES, floats, onnx_runtime, with_programs_on_path

I32, F16, F32 = (f"--iree-input-demote-{x}" for x in ("i64-to-i32", "f32-to-f16", "f64-to-f32"))
PROMOTIONS = ("--iree-input-promote-f16-to-f32", "--iree-input-promote-bf16-to-f32")
HEADER = '<ir_version: 8, opset_import: ["" : 17]>\n'
DOUBLING = """g (float[4] x, int64[4] n) => (float[4] y, int64[4] m) {
  y = Add(x, x)  m = Add(n, n) }"""
INPUTS = {"x": np.array([0.5, -1, 3, 100], np.float32), "n": np.array([-7, 0, 5, 10**9])}


def built(folder, text, *flags, **choices):
    file = folder / ("model.mlir" if "func.func" in text else "model.onnxtxt")
    file.write_text(text if "func.func" in text else HEADER + text)
    return build(open_model(file), Recipe(flags=flags, **choices))


@pytest.fixture(scope="module")
def doubling(tmp_path_factory):
    return built(tmp_path_factory.mktemp("doubling"), DOUBLING, I32, F16)


def test_conversions_follow_one_another():
    assert converted_types((F16, f"{F32}=1"))["float64"] == "float16"
    assert converted_types((F16, PROMOTIONS[0])) == {"float16": "float32"}
    assert converted_types((I32, f"{I32}=false")) == {}


def test_a_run_and_a_measurement_convert_their_data(doubling):
    y, m = run(doubling, INPUTS).values()
    np.testing.assert_array_equal(y, (2 * INPUTS["x"]).astype(np.float16), strict=True)
    np.testing.assert_array_equal(m, 2 * INPUTS["n"], strict=True)
    contender = Workload.of(doubling, INPUTS, [].append).compiled("", doubling, None)
    warm_up = measure([contender], 0.01, Control()).series[0].warm_up
    np.testing.assert_array_equal(warm_up.outputs[1], 2 * INPUTS["n"])


@pytest.mark.parametrize(("name", "value"), [("n", 2**31), ("x", 70000.0)])
def test_values_that_do_not_fit_are_refused(doubling, name, value):
    with pytest.raises(InputError, match=f"{name} holds {value}, which does not fit"):
        run(doubling, INPUTS | {name: np.full_like(INPUTS[name], value)})


def test_the_exported_scripts_convert_their_data(doubling, tmp_path):
    export_folder(doubling, tmp_path / "out", INPUTS, Control())

    def output_of(*command):
        environment = with_programs_on_path()
        done = subprocess.run(command, capture_output=True, text=True, env=environment)
        return done.stdout + done.stderr

    assert "4xi32=-14 0 10 2000000000" in output_of("sh", tmp_path / "out/run.sh")
    np.save(x := tmp_path / "x.npy", INPUTS["x"])
    for values, expected in (([1, 2, 3, 4], "[2 4 6 8]"), ([2**40] * 4, "do not fit in int32")):
        np.save(n := tmp_path / "n.npy", values)
        assert expected in output_of(sys.executable, tmp_path / "out/run.py", x, n)


def test_promotions(tmp_path):
    text = """g (float16[2] x, bfloat16[2] w) => (float16[2] y, bfloat16[2] z) {
      y = Mul(x, x)  z = Mul(w, w) }"""
    inputs = {"x": np.array([300, 1.5], np.float16), "w": np.array([255, 3], ml_dtypes.bfloat16)}
    y, z = run(built(tmp_path, text, *PROMOTIONS), inputs).values()
    assert (y.tolist(), z.tolist()) == ([90000, 2.25], [65025, 9])


@pytest.mark.parametrize("whole", [False, True])
def test_stablehlo_with_unsigned_integers(tmp_path, whole):
    text = """func.func @main(%a: tensor<2xui64>, %x: tensor<2xf64>)
        -> (tensor<2xui64>, tensor<2xf64>) {
      %0 = stablehlo.add %a, %a : tensor<2xui64>
      %1 = stablehlo.negate %x : tensor<2xf64>
      return %0, %1 : tensor<2xui64>, tensor<2xf64>
    }"""
    trace = built(tmp_path, text, I32, F32, whole_conversion=whole)
    inputs = {"arg0": np.array([1, 2**31 - 1], np.uint64), "arg1": np.array([0.5, 2])}
    assert [a.tolist() for a in run(trace, inputs).values()] == [[2, 2**32 - 2], [-0.5, -2]]


def test_onnx_in_f16_without_microkernels():
    inputs = {"image": floats(1, 3, 32, 32)}
    logits = run(build(open_model(CNN), Recipe(flags=(F16,))), inputs)["logits"]
    np.testing.assert_allclose(logits, onnx_runtime(CNN, inputs)[0], atol=0.03)


@pytest.mark.slow
def test_pytorch_weights_in_f16():
    import torch

    model = open_model(SAMPLES / "attention.pt2")
    inputs = {
        tensor.name: floats(*(2 if isinstance(size, str) else size for size in tensor.shape))
        for tensor in model.entry().inputs
    }
    output, *_ = run(build(model, Recipe(flags=(F16,))), inputs).values()
    expected = torch.export.load(model.path).module()(*map(torch.from_numpy, inputs.values()))
    np.testing.assert_allclose(output, expected[0].detach(), atol=0.02)


@pytest.mark.slow
def test_tflite_in_f16():
    from ai_edge_litert.interpreter import Interpreter

    model = open_model(FILES / "cnn_f32.tflite")
    image = floats(*(1 if isinstance(n, str) else n for n in model.entry().inputs[0].shape))
    output, *_ = run(build(model, Recipe(flags=(F16,))), {"arr_0": image}).values()
    litert = Interpreter(model.path)
    litert.allocate_tensors()
    litert.set_tensor(litert.get_input_details()[0]["index"], image)
    litert.invoke()
    expected = litert.get_tensor(litert.get_output_details()[0]["index"])
    np.testing.assert_allclose(output, expected, atol=0.02)


def test_the_ends_of_i64_become_those_of_i32(tmp_path):
    text = "g (int64[2,3] n) => (int64[2] m) { m = ReduceMax<axes=[1], keepdims=0>(n) }"
    n = np.array([[-5, -3, -9], [1, 2, 3]])
    assert run(built(tmp_path, text, I32), {"n": n})["m"].tolist() == [-3, 3]


def test_the_build_says_what_it_cannot_convert(tmp_path):
    text = "g (int64[2] n) => (int64[2] m) <int64[2] c = {1, 5000000000}> { m = Div(n, c) }"
    assert "constant 5000000000, which does not fit" in built(tmp_path, text, I32).failure.error
    apart = build(open_model(CNN), Recipe(flags=(F16,), weights="apart"))
    assert "kept apart cannot be converted from float32" in apart.failure.error


def test_a_stock_build_that_would_misread_its_data_is_not_run(tmp_path):
    trace = built(tmp_path, "g (double[4] x) => (float[4] y) { y = Cast<to=1>(x) }", stock=True)
    with pytest.raises(ModelError, match="computes x in float32, and leaves it float64"):
        run(trace)


def test_a_disabled_conversion_converts_nothing(tmp_path):
    skipped = Edit("input/iree-input-conversion-demote-i64-to-i32", enabled=False)
    trace = built(tmp_path, DOUBLING, I32, F16, edits=(skipped,))
    assert run(trace, INPUTS | {"n": np.full(4, 2**40)})["m"].tolist() == [2**41] * 4
