"""Quantized ops, as integer products and plain arithmetic."""

import functools
from typing import Any

import numpy as np
import onnx_ir as ir

from passbench.engine.frontends.onnx.conventions import MICROSOFT
from passbench.engine.frontends.onnx.rewrites.builder import Builder
from passbench.engine.frontends.onnx.rewrites.rules import Results, rule
from passbench.engine.frontends.onnx.rewrites.terms import Term, require
from passbench.engine.frontends.onnx.rewrites.windows import Window

_INTEGERS = ("int8", "uint8", "int16", "uint16", "int32")


@rule("DequantizeLinear", f"{MICROSOFT}.DequantizeLinear")
def dequantize(
    op: Builder,
    x: Term,
    scale: Term,
    zero: Term | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
) -> Results:
    """DequantizeLinear becomes a subtraction and a product."""
    if x.type in (ir.DataType.INT4, ir.DataType.UINT4):
        x, zero = op.constant(x.array, np.int8), zero and op.constant(zero.array, np.int8)
    require(x.dtype.name in _INTEGERS)
    spread = functools.partial(_spread, x, axis, block_size)
    y = dequantized(x, spread(scale), zero and spread(zero))
    return y.cast(ir.DataType(output_dtype or scale.type).numpy())


@rule("QuantizeLinear", f"{MICROSOFT}.QuantizeLinear")
def quantize(
    op: Builder,
    x: Term,
    scale: Term,
    zero: Term | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    saturate: int = 1,
    precision: int = 0,
) -> Results:
    """QuantizeLinear becomes a division, rounding and clipping."""
    zero = zero or op.constant(0, ir.DataType(output_dtype or ir.DataType.UINT8).numpy())
    require(zero.dtype.name in _INTEGERS)
    spread = functools.partial(_spread, x, axis, block_size)
    dtype = ir.DataType(precision or scale.type).numpy()
    return quantized(x.cast(dtype), spread(scale).cast(dtype), spread(zero))


@rule("DynamicQuantizeLinear")
def dynamic_quantize(op: Builder, x: Term) -> Results:
    """DynamicQuantizeLinear becomes its formula, which also holds for a tensor of zeros."""
    low, high = (op.make(kind, x.reduce(kind, range(x.rank)), x.like(0)) for kind in ("Min", "Max"))
    scale = high.equals(low).where(1, (high - low) / 255)
    zero = op.Round(-low / scale).clip(0, 255).cast(np.uint8)
    return quantized(x, scale, zero), scale, zero


@rule("MatMulInteger")
def integer_matmul(
    op: Builder, a: Term, b: Term, a_zero: Term | None = None, b_zero: Term | None = None
) -> Results:
    """MatMulInteger multiplies signed bytes, and corrects for the zero points afterwards."""
    if a.rank == 1:
        y = op.MatMulInteger(a.unsqueeze(0), b, a_zero, b_zero)
        return y.squeeze(-2 if b.rank > 1 else -1)
    if b.rank == 1:
        return op.MatMulInteger(a, b.unsqueeze(1), a_zero, b_zero).squeeze(-1)
    require(a_zero or b_zero or np.uint8 in (a.dtype, b.dtype))
    a_zero = a_zero and _by_row(a_zero)
    (a, a_zero), (b, b_zero) = _signed(a, a_zero), _signed(b, b_zero)
    y = op.MatMulInteger(a, b) - a_zero * b.cast(np.int32).reduce("Sum", [-2], keep=True)
    if b_zero.is_constant and not b_zero.array.any():
        return y
    depth = op.term(a.extent(-1)).cast(np.int32)
    return y - (a.cast(np.int32).reduce("Sum", [-1], keep=True) - a_zero * depth) * b_zero


@rule("ConvInteger")
def integer_conv(
    op: Builder,
    x: Term,
    weights: Term,
    x_zero: Term | None = None,
    weights_zero: Term | None = None,
    *,
    group: int = 1,
    **others: Any,
) -> Results:
    """ConvInteger becomes an integer matrix product with a copy of its windows."""
    features, depth, *_ = weights.static_shape
    window = Window.of_conv(x, weights, **others)
    taps = window.taps(window.padded(x, x_zero.reshape([]) if x_zero else 0))
    batch, _, *positions = taps[0].extents
    columns = op.stack(taps, 2).reshape([batch, group, depth * len(taps), -1])
    if weights_zero and weights_zero.rank:
        weights_zero = weights_zero.expand([features]).reshape([group, -1, 1])
    y = op.MatMulInteger(
        weights.reshape([group, features // group, -1]), columns, weights_zero, x_zero
    )
    return y.reshape([batch, features, *positions])


@rule("QLinearMatMul")
def quantized_matmul(
    op: Builder,
    a: Term,
    a_scale: Term,
    a_zero: Term,
    b: Term,
    b_scale: Term,
    b_zero: Term,
    scale: Term,
    zero: Term,
) -> Results:
    """QLinearMatMul becomes MatMulInteger and a new scale."""
    a_scale, b_scale, scale = a_scale.widened(), b_scale.widened(), scale.widened()
    factor = _by_row(a_scale) * _by_column(b_scale) / _by_column(scale)
    return rounded(
        op.MatMulInteger(a, b, a_zero, b_zero).cast(np.float32) * factor, _by_column(zero)
    )


@rule("QLinearConv")
def quantized_conv(
    op: Builder,
    x: Term,
    x_scale: Term,
    x_zero: Term,
    weights: Term,
    weights_scale: Term,
    weights_zero: Term,
    scale: Term,
    zero: Term,
    bias: Term | None = None,
    **attributes: Any,
) -> Results:
    """QLinearConv becomes ConvInteger and a new scale."""
    y = op.ConvInteger(x, weights, x_zero, weights_zero, **attributes)
    y = y + bias.along(1, x.rank) if bias else y
    factor = x_scale * weights_scale / scale
    return rounded(y.cast(np.float32) * (factor.along(1, x.rank) if factor.rank else factor), zero)


def dequantized(x: Term, scale: Term, zero: Term | None) -> Term:
    dtype = scale.widened().dtype
    return (x.cast(np.int32) - zero.cast(np.int32) if zero else x).cast(dtype) * scale.widened()


def quantized(x: Term, scale: Term, zero: Term) -> Term:
    return rounded((x / scale).widened(), zero)


def rounded(x: Term, zero: Term) -> Term:
    limits = np.iinfo(zero.dtype)
    return (x.op.Round(x) + zero.cast(x.dtype)).clip(limits.min, limits.max).cast(zero.dtype)


def scaled_product(
    a: Term, b: Term, a_scale: Term, b_scale: Term, a_zero: Term | None, b_zero: Term | None
) -> Term:
    return a.op.MatMulInteger(a, b, a_zero, b_zero).cast(a_scale.dtype) * (a_scale * b_scale)


def _by_row(parameter: Term) -> Term:
    parameter = _by_column(parameter)
    return parameter.unsqueeze(1) if parameter.rank == 1 else parameter


def _by_column(parameter: Term) -> Term:
    """A single one must not add an axis to the product of vectors."""
    return parameter.reshape([]).folded() if parameter.shape == (1,) else parameter


def _signed(x: Term, zero: Term | None) -> tuple[Term, Term]:
    """As int8, with the int32 zero point that keeps its meaning."""
    zero = zero.cast(np.int32).folded() if zero else x.op.constant(0, np.int32)
    if x.dtype == np.int8:
        return x, zero
    if x.is_constant:
        # Done here, since the copy in int32 would be more than constant propagation may add.
        signed = x.op.constant((x.array ^ 128).view(np.int8), np.int8, x.value.name or "weights")
        return signed, (zero - 128).folded()
    return (x.cast(np.int32) - 128).cast(np.int8), (zero - 128).folded()


def _spread(x: Term, axis: int, block: int, parameter: Term) -> Term:
    """A scale or zero point, shaped to broadcast over `x`."""
    if block and parameter.rank:
        return x.op.Gather(parameter, x.op.count(x.extent(axis)) // block, axis=axis)
    return parameter.reshape([]) if parameter.shape in ((), (1,)) else parameter.along(axis, x.rank)
