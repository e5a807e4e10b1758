"""Each kind of wrong number or refusal, against PyTorch's own result."""

import functools
import re

import numpy as np
import pytest
import torch
from torch import nn
from torch.export import Dim
from torch.utils._pytree import tree_leaves

from passbench.engine import PassbenchError, Recipe, build, check, open_model, run
from passbench.engine.frontends.torch.extra_operators import define_operator
from passbench.engine.kernels.listing import kernels_of
from tests.models import small, torch_corners, torch_numbers
from tests.models.batched_suite import mismatch
from tests.models.torch_cases import as_array

# A step or two of each type.
TOLERANCES = {torch.float16: 2e-3, torch.bfloat16: 1e-2}


class Function(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *inputs):
        return tree_leaves(self.function(*inputs))


def built(function, inputs, folder, axes=()):
    """`axes` of the first input are dynamic."""
    shapes = {"inputs": (dict.fromkeys(axes, Dim.AUTO), *[None] * (len(inputs) - 1))}
    path = small.save(Function(function), tuple(inputs), folder / "m.pt2", dynamic_shapes=shapes)
    trace = build(open_model(path), Recipe())
    assert trace.failure is None
    return trace


def differences(trace, function, inputs):
    outputs = run(trace, {f"arr_{n}": as_array(x) for n, x in enumerate(inputs)})
    expected = [(name, x) for name, group in function(*inputs).items() for x in tree_leaves(group)]
    return [
        (name, reason)
        for (name, want), got in zip(expected, outputs.values(), strict=True)
        if (reason := mismatch([got], [as_array(want)], TOLERANCES.get(want.dtype, 1e-3)))
    ]


def claimed(kind, *axes, id=None):
    return pytest.param(kind, axes, marks=pytest.mark.claims, id=id or kind.__name__)


@pytest.mark.parametrize(
    ("kind", "axes"),
    [
        pytest.param(torch_numbers.samples, (), id="samples"),
        claimed(functools.partial(torch_numbers.halves, torch.float16), id="f16"),
        claimed(functools.partial(torch_numbers.halves, torch.bfloat16), 0, id="bf16"),
        claimed(torch_numbers.small_integers),
        claimed(torch_numbers.powers),
        claimed(torch_numbers.complex_numbers),
        claimed(torch_numbers.convolutions, 0, 2),
        claimed(torch_numbers.empty_tensors),
        claimed(torch_numbers.quantization, 0),
        pytest.param(torch_corners.samples, (0,), id="corners"),
        claimed(torch_corners.integers),
        claimed(torch_corners.matrices, 0),
        claimed(torch_corners.special_functions),
        claimed(torch_corners.complex_numbers, 0, id="complex_corners"),
        claimed(torch_corners.statistics),
    ],
)
def test_each_kind_gives_pytorchs_result(kind, axes, tmp_path):
    torch.manual_seed(0)
    function, inputs = kind()
    assert differences(built(function, inputs, tmp_path, axes), function, inputs) == []


@pytest.mark.claims
def test_a_class_or_a_row_that_pytorch_refuses_is_refused(tmp_path):
    def function(classes, rows, x):
        return {"one_hot": nn.functional.one_hot(classes, 3), "added": x.index_add(0, rows, x[:2])}

    good, x = torch.tensor([2, 0]), torch.rand(3)
    trace = built(function, [good, good.clone(), x], tmp_path)
    assert differences(trace, function, [good, good, x]) == []
    for layer, inputs in (("one_hot", [good + 1, good, x]), ("index_add", [good, good - 1, x])):
        with pytest.raises(PassbenchError, match=f"out of range in '{layer}'"):
            run(trace, {f"arr_{n}": as_array(each) for n, each in enumerate(inputs)})


MLIR = """
!halves = !torch.vtensor<[2,2,2,768],f16>
func.func @main(%x: !halves, %picture: !torch.vtensor<[2],ui8>)
    -> (!halves, !torch.vtensor<[],f16>, !torch.vtensor<[2],f32>) {
  %none = torch.constant.none
  %size = torch.constant.int 768
  %shape = torch.prim.ListConstruct %size : (!torch.int) -> !torch.list<int>
  %norm = torch.aten.rms_norm %x, %shape, %none, %none
    : !halves, !torch.list<int>, !torch.none, !torch.none -> !halves
  %mean = torch.aten.mean %x, %none : !halves, !torch.none -> !torch.vtensor<[],f16>
  %scaled = torch.aten.div.Scalar %picture, %size
    : !torch.vtensor<[2],ui8>, !torch.int -> !torch.vtensor<[2],f32>
  return %norm, %mean, %scaled : !halves, !torch.vtensor<[],f16>, !torch.vtensor<[2],f32>
}
"""


def test_a_model_that_is_given_as_mlir(tmp_path):
    def function(x, picture):
        return {"norm": torch.rms_norm(x, (768,)), "mean": x.mean(), "scaled": picture / 768}

    torch.manual_seed(0)
    inputs = [torch.rand(2, 2, 2, 768).mul(40).half(), torch.tensor([3, 200], dtype=torch.uint8)]
    (path := tmp_path / "m.mlir").write_text(MLIR)
    assert differences(build(open_model(path), Recipe()), function, inputs) == []


@pytest.mark.claims
def test_a_detectors_last_steps(tmp_path):
    def detections(rows):
        rows = rows[rows[:, 4] > 0.3]
        kept = torch.ops.torchvision.nms(rows[:, :4], rows[:, 4], 0.5)
        return rows[kept[:3], 4], rows[:, 4].sort(descending=True)[0]

    define_operator("torchvision::nms")
    # The second box goes, and so cannot suppress the third. The last two overlap by just a half.
    rows = np.float32(
        [
            [4, 0, 14, 10, 0.7],
            [0, 0, 10, 10, 0.9],
            [90, 90, 99, 99, 0.1],
            [2, 0, 12, 10, 0.8],
            [4, 0, 9, 10, 0.6],
            [50, 50, 60, 60, 0.5],
        ]
    )
    trace = built(detections, [torch.rand(9, 5)], tmp_path, (0,))
    best, every = run(trace, {"arr_0": rows}).values()
    np.testing.assert_array_equal(best, np.float32([0.9, 0.7, 0.6]))
    np.testing.assert_array_equal(every, np.float32([0.9, 0.8, 0.7, 0.6, 0.5]))
    nothing = run(trace, {"arr_0": rows * 0})
    assert [each.shape for each in nothing.values()] == [(0,), (0,)]


@pytest.mark.claims
def test_a_quantized_network_multiplies_bytes_and_passes_its_check(tmp_path):
    torch.manual_seed(0)
    quantized, form = torch_numbers.QUANTIZED, torch_numbers.INT8
    steps = torch.randint(-127, 128, (256, 128, 3, 3), dtype=torch.int8)
    scales, zeros = torch.rand(256) / 1000, torch.zeros(256, dtype=torch.long)

    def rounded(x):
        bytes = quantized.quantize_per_tensor(x, 0.03, 3, *form)
        return quantized.dequantize_per_tensor(bytes, 0.03, 3, *form)

    def layer(x):
        weights = quantized.dequantize_per_channel(steps, scales, zeros, 0, *form)
        return rounded(nn.functional.conv2d(rounded(x), weights, stride=2, padding=1).relu())

    trace = built(layer, [torch.randn(1, 128, 16, 16)], tmp_path)
    assert str(check(trace)).startswith("Matches PyTorch")
    assert [each for each in kernels_of(trace) if re.match(r"micro_\w+_i8", each.name)]
