"""Convolutions in the forms that IREE lacks or gets wrong."""

from typing import Any

from passbench.engine.compiler.mlir.building import made
from passbench.engine.frontends.torch.rewrites.building import (
    constant_int,
    list_of_ints,
    replace_op,
    tensor_type,
)
from passbench.engine.frontends.torch.rewrites.calls import Call
from passbench.engine.frontends.torch.rewrites.pooling import for_each_axis
from passbench.engine.frontends.torch.rewrites.rules import Value, aten, edits, rewrites, torch

# The places of the operands of `aten.convolution`.
_WEIGHTS = 1
_PADDING = 4
_DILATION = 5
_TRANSPOSED = 6
_GROUPS = 8


def _excess_padding(call: Call) -> list[int]:
    """For each axis of a transposed convolution, by how much it pads beyond its kernel's reach."""
    kernel = call.arguments[_WEIGHTS].shape[2:]
    padding, dilation = (
        for_each_axis(call.arguments[n], len(kernel)) for n in (_PADDING, _DILATION)
    )
    axes = list(zip(kernel, padding, dilation, strict=True))
    if not all(isinstance(number, int) for axis in axes for number in axis):
        return []
    return [max(pad - gap * (size - 1), 0) for size, pad, gap in axes]


def _pads_beyond_kernel(call: Call) -> bool:
    return call.arguments[_TRANSPOSED] is True and any(_excess_padding(call))


@edits("convolution", _pads_beyond_kernel)
def crop_after_convolution(op: Any, call: Call) -> None:
    """Cut padding beyond the kernel's reach from the result. IREE cuts the input, out of bounds."""
    result = call.tensors[-1]
    excess = _excess_padding(call)
    padding = for_each_axis(call.arguments[_PADDING], len(excess))
    op.operands[_PADDING] = list_of_ints(a - b for a, b in zip(padding, excess, strict=True))
    shape = list(result.shape)
    for axis, margin in enumerate(excess, 2):
        if isinstance(size := shape[axis], int):
            shape[axis] = size + 2 * margin
    value = made(op.name, tensor_type(shape, result.dtype), *op.operands)
    for axis, margin in enumerate(excess, 2):
        if margin:
            shape[axis] = result.shape[axis]
            bounds = map(constant_int, (axis, margin, -margin, 1))
            value = made(
                "torch.aten.slice.Tensor", tensor_type(shape, result.dtype), value, *bounds
            )
    replace_op(op, value)


def _is_depthwise(call: Call) -> bool:
    groups = call.arguments[_GROUPS]
    return bool(groups != 1 and call.arguments[_WEIGHTS].shape[:2] == (groups, 1))


@rewrites("convolution", lambda call: _is_depthwise(call) and call.arguments[_TRANSPOSED])
def spread_then_convolve(
    x: Value,
    weights: Value,
    bias: Value,
    stride: list[int],
    padding: list[int],
    dilation: list[int],
    transposed: bool,
    output_padding: list[int],
    groups: int,
) -> Value:
    """Put zeros between the elements, and apply a plain depthwise convolution in reverse."""
    rank = x.dim() - 2
    settings = (for_each_axis(each, rank) for each in (stride, padding, dilation, output_padding))
    margins: list[int] = []
    for axis, (step, pad, gap, extra) in enumerate(zip(*settings, strict=True), 2):
        if step > 1:
            zeros = [0, 0] * (x.dim() - 1 - axis) + [0, step - 1]
            x = aten.constant_pad_nd(x.unsqueeze(axis + 1), zeros).flatten(axis, axis + 1)
        before = gap * (weights.shape[axis] - 1) - pad
        margins = [before, before + extra - (step - 1), *margins]
    x = aten.constant_pad_nd(x, margins)
    kernel = weights.flip(list(range(2, 2 + rank)))
    return aten.convolution(
        x, kernel, bias, [1] * rank, [0] * rank, dilation, False, [0] * rank, groups
    )


def _is_depthwise_on_volumes(call: Call) -> bool:
    is_volume = len(call.arguments[_WEIGHTS].shape) == 5
    return is_volume and _is_depthwise(call) and not call.arguments[_TRANSPOSED]


@rewrites("convolution", _is_depthwise_on_volumes)
def depthwise_as_grouped(x: Value, weights: Value, bias: Value, *settings: Any) -> Value:
    """Give each group a second channel and drop that again. IREE has no depthwise form in 3-D."""

    def doubled(values: Value) -> Value:
        return torch.stack([values, values], 1).flatten(0, 1)

    bias = None if bias is None else doubled(bias)
    return aten.convolution(x, doubled(weights), bias, *settings)[:, ::2]
