import numpy as np
import pytest

from passbench.engine import InputError, ModelError, Recipe, build, open_model, run
from passbench.engine.machines.registry import LOCAL
from passbench.engine.model.arrays import load_arrays, save_arrays
from passbench.engine.model.model import Entry, TensorSpec
from passbench.engine.runs.generated_inputs import generate_inputs
from passbench.engine.runs.inputs import match_inputs
from tests.reference import CNN, FILES, assert_close, floats, onnx_runtime

TYPES = """
func.func @main(%flag: tensor<2xi1>, %half: tensor<2xbf16>, %one: tensor<f32>, %n: i32, %x: f32)
    -> (tensor<2xi1>, tensor<2xbf16>, tensor<f32>, i32, f32) {
  %true = arith.constant dense<true> : tensor<2xi1>
  %0 = arith.xori %flag, %true : tensor<2xi1>
  %1 = arith.addf %half, %half : tensor<2xbf16>
  %2 = arith.negf %one : tensor<f32>
  %3 = arith.muli %n, %n : i32
  %4 = arith.addf %x, %x : f32
  return %0, %1, %2, %3, %4 : tensor<2xi1>, tensor<2xbf16>, tensor<f32>, i32, f32
}
"""
ENTRY = Entry(
    "f", (TensorSpec("ids", "int64", ("b", "n")), TensorSpec("mask", "float32", ("b", "n"))), ()
)


def test_vulkan_gives_the_right_numbers():
    device = LOCAL.survey().find("vulkan")
    assert ("software" in device.title) == ("llvmpipe" in device.title)
    trace, inputs = build(open_model(CNN), Recipe("vulkan")), {"image": floats(1, 3, 32, 32)}
    assert_close(run(trace, inputs, device=device.uri)["logits"], onnx_runtime(CNN, inputs)[0])
    with pytest.raises(InputError, match="cannot run code for the target vulkan"):
        run(trace, device="local-task")
    with pytest.raises(ModelError, match="vulkan://99 is not available"):
        run(trace, device="vulkan://99")


def test_booleans_bfloat16_rank_0_and_scalars(tmp_path):
    (tmp_path / "types.mlir").write_text(TYPES)
    trace = build(open_model(tmp_path / "types.mlir"), Recipe())
    values = [[True, False], [1.5, -2], 3, 7, 0.25]
    outputs = run(trace, {f"arr_{n}": np.array(value) for n, value in enumerate(values)})
    assert [array.tolist() for array in outputs.values()] == [[False, True], [3, -4], -3, 49, 0.5]
    assert [a.dtype.name for a in run(trace).values()][:3] == ["bool", "bfloat16", "float32"]
    save_arrays(outputs, tmp_path / "out.npz")
    assert load_arrays([tmp_path / "out.npz"])["result1"].tolist() == [3, -4]


def test_unsigned_outputs_stay_unsigned():
    source, inputs = FILES / "uint8_output.onnxtxt", {"a": np.array([0, 200, 255, 1], np.uint8)}
    output = run(build(open_model(source), Recipe()), inputs)["y"]
    np.testing.assert_array_equal(output, onnx_runtime(source, inputs)[0], strict=True)


def test_f64_keeps_its_precision():
    x = np.array([-1, 2, -3, 4]) / 3
    output = run(build(open_model(FILES / "f64_abs.onnxtxt"), Recipe()), {"x": x})["y"]
    np.testing.assert_array_equal(output, abs(x), strict=True)


def test_generated_inputs_are_valid_and_say_which_sizes_they_use():
    notes = []
    ids, mask = generate_inputs(ENTRY, {"n": 9}, notes.append)
    assert (ids.dtype, ids.shape, set(ids.flat)) == (np.int64, (1, 9), {0, 1})
    assert (mask.dtype, mask.tolist()) == (np.float32, [[1] * 9])
    assert "b=1" in notes[0].text


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"ids": np.ones((1, 2))}, "takes ids, mask, and the inputs hold ids"),
        ({"arr_0": np.ones((1, 2)), "arr_1": np.ones((1, 3))}, r"mask must be float32\[1, 2\]"),
        ({"ids": np.full((1, 2), 0.5), "mask": np.ones((1, 2))}, "ids must be int64"),
    ],
)
def test_wrong_inputs_say_what_is_needed(arrays, message):
    with pytest.raises(InputError, match=message):
        match_inputs(ENTRY, arrays, {}, [].append)


def test_array_files(tmp_path):
    save_arrays({"file": floats(2), "a/b": floats(3)}, tmp_path / "a.npz")
    np.save(tmp_path / "mask.npy", floats(4))
    assert list(load_arrays([tmp_path / "a.npz", tmp_path / "mask.npy"])) == ["file", "a/b", "mask"]
    (tmp_path / "cut.npz").write_bytes((tmp_path / "a.npz").read_bytes()[:100])
    np.save(tmp_path / "objects.npy", np.array([{}]))
    for name in ("cut.npz", "objects.npy"):
        with pytest.raises(InputError, match=name):
            load_arrays([tmp_path / name])
