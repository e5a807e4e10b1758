"""A module refuses an index that its framework refuses, and clamps one where that clamps."""

import subprocess

import numpy as np
import pytest
import torch
from torch.nn import functional

from passbench.engine import ModelError, Recipe, build, open_model, run
from tests.models import small
from tests.models.onnx_text import model_of
from tests.reference import assert_close, floats, onnx_runtime, program

FAR = 2**40


class Lookups(torch.nn.Module):
    def forward(self, x, tokens, rows, columns, places, targets, written):
        return (
            functional.embedding(tokens, x),
            x[rows],
            x.index_select(1, columns),
            x.scatter(1, places, x[:2, :2] * 2),
            functional.cross_entropy(x, targets),
            x.index_put((written,), x[:2] + 1),
        )


# For each input: good indices, and bad ones to put in the place of the last.
OF_PYTORCH = {
    "tokens": ([[0, 5], [2, 1]], (6, -1, FAR)),
    "rows": ([-6, 5, 1], (6, -7)),
    "columns": ([6, 0], (7, -1)),
    "places": ([[0, 6], [3, 2]], (7, -FAR)),
    "targets": ([0, 6, -100, 3, 2, 1], (7,)),
    "written": ([-1, 0], (6, -7)),
}
ONNX_SIGNATURE = """(float[6,C] x, int64[N] rows, int32[3] columns, int64[2,2] places,
        int64[2,2] points) => (float[N,C] a, float[6,3] b, float[6,C] c, float[2] d, float[6] e)
        <int64 fifth = {4}, float[2,2] updates = {1, 2, 3, 4}>"""
ONNX_LOOKUPS = """
    a = Gather(x, rows)
    b = Gather<axis = -1>(x, columns)
    c = ScatterElements<axis = 1>(x, places, updates)
    d = GatherND(x, points)
    e = Gather<axis = 1>(x, fifth)
"""
OF_ONNX = {
    "rows": ([-6, 5, 1], (6, -7, FAR)),
    "columns": (np.int32([6, -7, 0]), (7, -8)),
    "places": ([[0, -1], [3, 2]], (7,)),
    # Flattened, the bad point would still lie inside the table.
    "points": ([[5, 6], [0, -7]], (7,)),
}


def good_inputs(cases):
    return {"x": floats(6, 7)} | {name: np.array(good) for name, (good, _) in cases.items()}


def bad_inputs(cases):
    for name, (good, bad) in cases.items():
        for number in bad:
            indices = np.array(good)
            indices.flat[-1] = number
            yield good_inputs(cases) | {name: indices}


def test_pytorch_indices(tmp_path):
    def in_pytorch(inputs):
        return Lookups()(*map(torch.from_numpy, inputs.values()))

    good = good_inputs(OF_PYTORCH)
    example = tuple(map(torch.from_numpy, good.values()))
    trace = build(open_model(small.save(Lookups(), example, tmp_path / "m.pt2")), Recipe())
    for actual, expected in zip(run(trace, good).values(), in_pytorch(good), strict=True):
        assert_close(actual, expected.numpy())
    for inputs in bad_inputs(OF_PYTORCH):
        with pytest.raises((IndexError, RuntimeError)):
            in_pytorch(inputs)
        with pytest.raises(ModelError, match="An index is out of range in '"):
            run(trace, inputs)


def test_onnx_indices(tmp_path):
    path = model_of(tmp_path, ONNX_SIGNATURE, ONNX_LOOKUPS)
    trace, good = build(open_model(path), Recipe()), good_inputs(OF_ONNX)
    for actual, expected in zip(run(trace, good).values(), onnx_runtime(path, good), strict=True):
        assert_close(actual, expected)
    for inputs in bad_inputs(OF_ONNX):
        with pytest.raises(ModelError, match=r"An index is out of range in '[a-d]'"):
            run(trace, inputs)
    small_indices = {name: np.zeros_like(x) for name, x in good.items()}
    with pytest.raises(ModelError, match="'e' needs an axis of length 5 or more"):
        run(trace, small_indices | {"x": floats(6, 4)})


@pytest.mark.claims
@pytest.mark.parametrize(
    "recipe", [Recipe(), Recipe(route="tosa"), Recipe(target="vulkan")], ids=["cpu", "tosa", "gpu"]
)
def test_the_module_itself_refuses_a_token_past_the_vocabulary(recipe, tmp_path):
    layer = torch.nn.Embedding(50, 8)
    path = small.save(torch.nn.Sequential(layer), (torch.zeros(1, 3).long(),), tmp_path / "m.pt2")
    module = build(open_model(path), recipe).compiled_module()
    device = "vulkan" if recipe.target == "vulkan" else "local-task"

    def with_token(token):
        call = (f"--module={module}", f"--device={device}", "--function=main")
        command = (program("iree-run-module"), *call, f"--input=1x3xi64=1 {token} 2")
        return subprocess.run(command, capture_output=True, text=True)

    assert with_token(49).returncode == 0
    refused = with_token(50)
    assert refused.returncode and "out of range in '0', which takes 0 to 49" in refused.stderr


def test_a_layer_that_makes_its_own_indices_gets_no_guard(tmp_path):
    signature = "(float[1,2,5,6] x, float[1,3,4,2] grid) => (float[1,2,3,4] y)"
    path = model_of(tmp_path, signature, 'y = GridSample<mode = "cubic">(x, grid)', opset=21)
    trace = build(open_model(path), Recipe(), until="import/guard-indices")
    assert "onnx.Gather" in trace.results[-1].after.read_text()
    assert trace.results[-1].state == "unchanged"


def test_tflite_indices(tmp_path):
    tflite_ops = pytest.importorskip("tests.models.tflite_ops")
    cases = [
        tflite_ops.case("GATHER", "Gather", floats(3, 4), np.int32([3, 0]), axis=1),
        tflite_ops.case("EMBEDDING_LOOKUP", "", np.int32([2, 1]), tflite_ops.weights(3, 4)),
    ]
    path, arrays = tflite_ops.write(cases, tmp_path)
    trace = build(open_model(path), Recipe())
    good = {f"input{number}": array for number, array in enumerate(arrays)}
    for case, actual in zip(cases, run(trace, good).values(), strict=True):
        assert not case.mismatch([actual])
    for name, bad in (("input1", 4), ("input1", -1), ("input2", 3)):
        with pytest.raises(ModelError, match="An index is out of range"):
            run(trace, good | {name: np.int32([0, bad])})


def test_computed_indices_of_dynamic_length_need_no_retry(tmp_path):
    signature = """(float[9] x, float[N] like, int64 first) => (float[N] y)
        <int64 zero = {0}, int64 one = {1}>"""
    body = """
        shape = Shape(like)
        length = Squeeze(shape)
        steps = Range(zero, length, one)
        places = Add(steps, first)
        y = Gather(x, places)
    """
    trace = build(open_model(model_of(tmp_path, signature, body)), Recipe())
    assert trace.recipe == Recipe()
    inputs = {"x": floats(9), "like": floats(4), "first": np.int64(5)}
    assert np.array_equal(run(trace, inputs)["y"], inputs["x"][5:])
    with pytest.raises(ModelError, match="out of range"):
        run(trace, inputs | {"first": np.int64(6)})


def test_lengths_and_images_that_onnx_runtime_refuses(tmp_path):
    signature = """(float[T,2,3] x, float[1,4,3] w, float[1,4,4] r, int32[2] lengths,
        float[2,1,8,8] images, float[1,4] box, int64[1] image)
        => (float[T,1,2,4] y, float[1,1,1,1] z)"""
    body = """
        y = RNN<hidden_size = 4>(x, w, r, "", lengths)
        z = RoiAlign<sampling_ratio = 1>(images, box, image)
    """
    path = model_of(tmp_path, signature, body)
    trace = build(open_model(path), Recipe())
    good = {"x": floats(4, 2, 3), "w": floats(1, 4, 3), "r": floats(1, 4, 4)}
    good |= {"lengths": np.int32([4, 0]), "images": floats(2, 1, 8, 8)}
    good |= {"box": np.float32([[1, 1, 5, 6]]), "image": np.int64([1])}
    for actual, expected in zip(run(trace, good).values(), onnx_runtime(path, good), strict=True):
        assert_close(actual, expected)
    bad = [("lengths", np.int32([5, 1])), ("lengths", np.int32([2, -1]))]
    bad += [("image", np.int64([-1])), ("image", np.int64([2]))]
    for name, numbers in bad:
        with pytest.raises(ModelError, match="out of range") as refusal:
            run(trace, good | {name: numbers})
        assert "which takes" not in str(refusal.value)
