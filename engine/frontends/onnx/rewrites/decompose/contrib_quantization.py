"""The ops that ONNX Runtime's quantizer puts into a model."""

import math
from typing import Any

import numpy as np
import onnx_ir as ir

from passbench.engine.frontends.onnx.conventions import MICROSOFT
from passbench.engine.frontends.onnx.rewrites.builder import Builder
from passbench.engine.frontends.onnx.rewrites.decompose.contrib import embed_layer_norm
from passbench.engine.frontends.onnx.rewrites.decompose.quantization import (
    dequantized,
    quantized,
    rounded,
    scaled_product,
)
from passbench.engine.frontends.onnx.rewrites.rules import Results, rule
from passbench.engine.frontends.onnx.rewrites.terms import Term, require

_UNARY = ("Sigmoid", "LeakyRelu", "GlobalAveragePool", "AveragePool", "ReduceMean")


@rule(f"{MICROSOFT}.MatMulIntegerToFloat")
def integer_matmul_to_float(
    op: Builder,
    a: Term,
    b: Term,
    a_scale: Term,
    b_scale: Term,
    a_zero: Term | None = None,
    b_zero: Term | None = None,
    bias: Term | None = None,
) -> Results:
    """MatMulIntegerToFloat becomes MatMulInteger, a scale and a bias."""
    y = scaled_product(a, b, a_scale, b_scale, a_zero, b_zero)
    return y + bias if bias else y


@rule(f"{MICROSOFT}.DynamicQuantizeMatMul")
def dynamic_quantize_matmul(
    op: Builder,
    x: Term,
    b: Term,
    b_scale: Term,
    b_zero: Term | None = None,
    bias: Term | None = None,
) -> Results:
    """DynamicQuantizeMatMul becomes DynamicQuantizeLinear, MatMulInteger, a scale and a bias."""
    a, a_scale, a_zero = op.several(3, "DynamicQuantizeLinear", x)
    y = scaled_product(a, b, a_scale, b_scale, a_zero, b_zero)
    return y + bias if bias else y


@rule(f"{MICROSOFT}.QGemm")
def quantized_gemm(
    op: Builder,
    a: Term,
    a_scale: Term,
    a_zero: Term,
    b: Term,
    b_scale: Term,
    b_zero: Term,
    bias: Term | None = None,
    scale: Term | None = None,
    zero: Term | None = None,
    *,
    alpha: float = 1.0,
    **flips: int,
) -> Results:
    """QGemm becomes MatMulInteger and a new scale."""
    a, b = (x.transpose([1, 0]) if flips.get(f"trans{n}") else x for x, n in ((a, "A"), (b, "B")))
    y = op.MatMulInteger(a, b, a_zero, b_zero)
    y, factor = (y + bias if bias else y).cast(np.float32), a_scale * b_scale * alpha
    return rounded(y * (factor / scale), zero) if scale and zero else y * factor


@rule(f"{MICROSOFT}.QLinearAdd", f"{MICROSOFT}.QLinearMul")
def quantized_binary(
    op: Builder,
    a: Term,
    a_scale: Term,
    a_zero: Term | None,
    b: Term,
    b_scale: Term,
    b_zero: Term | None,
    scale: Term,
    zero: Term | None = None,
) -> Results:
    """A quantized Add or Mul is done in floating point."""
    y = op.make(_plain(op), dequantized(a, a_scale, a_zero), dequantized(b, b_scale, b_zero))
    return quantized(y, scale, zero or a.like(0))


@rule(*(f"{MICROSOFT}.QLinear{kind}" for kind in (*_UNARY, "Softmax")))
def quantized_unary(
    op: Builder,
    x: Term,
    x_scale: Term,
    x_zero: Term | None,
    scale: Term,
    zero: Term | None = None,
    *,
    channels_last: int = 0,
    opset: int = 13,
    **attributes: Any,
) -> Results:
    """A quantized activation or pooling is done in floating point."""
    y = dequantized(x.move_axis(-1, 1) if channels_last else x, x_scale, x_zero)
    if opset < 13:
        y = op.Softmax(op.Flatten(y, **attributes), axis=1).reshape(x.extents)
    else:
        y = op.make(_plain(op), y, attributes.pop("axes", None), **attributes)
    return quantized(y.move_axis(1, -1) if channels_last else y, scale, zero or x.like(0))


@rule(f"{MICROSOFT}.QLinearConcat")
def quantized_concat(op: Builder, scale: Term, zero: Term, *triples: Term, axis: int) -> Results:
    """A quantized Concat is done in floating point."""
    parts = [dequantized(*triples[index : index + 3]) for index in range(0, len(triples), 3)]
    return quantized(op.concat(parts, axis), scale, zero)


@rule(f"{MICROSOFT}.QLinearWhere")
def quantized_where(op: Builder, condition: Term, *others: Term) -> Results:
    """A quantized Where is done in floating point."""
    return quantized(
        condition.where(dequantized(*others[:3]), dequantized(*others[3:6])), *others[6:]
    )


@rule(f"{MICROSOFT}.QEmbedLayerNormalization")
def quantized_embed_layer_norm(
    op: Builder, *operands: Term | None, epsilon: float = 1e-12
) -> Results:
    """QEmbedLayerNormalization becomes EmbedLayerNormalization of dequantized tables."""
    triples = zip(operands[2:7], operands[8:13], operands[13:18], strict=True)
    tables = [dequantized(x, scale, zero) if x and scale else None for x, scale, zero in triples]
    return embed_layer_norm.function(op, *operands[:2], *tables, operands[7], epsilon=epsilon)


@rule(f"{MICROSOFT}.MatMulNBits")
def packed_matmul(
    op: Builder,
    x: Term,
    packed: Term,
    scales: Term,
    zeros: Term | None = None,
    groups: None = None,
    bias: Term | None = None,
    *,
    block_size: int,
    bits: int = 4,
    accuracy_level: int = 0,
    **sizes: int,
) -> Results:
    """MatMulNBits becomes a MatMul with weights that are unpacked to bytes and scaled by block."""
    require(bits in (2, 4, 8) and not groups and not sizes.get("weight_prepacked"))
    columns, blocks = sizes["N"], math.ceil(sizes["K"] / block_size)

    def unpacked(each: Term, count: int) -> Term:
        parts = each.array.reshape(columns, -1, 1) >> np.arange(0, 8, bits, dtype=np.uint8)
        numbers = (parts & (2**bits - 1)).reshape(columns, -1)[:, :count]
        return op.constant(
            numbers.reshape(columns, blocks, -1), np.uint8, each.value.name or "packed"
        )

    middle = x.like(2 ** (bits - 1))
    if zeros:
        middle = zeros.reshape([columns, blocks, 1]) if zeros.is_float else unpacked(zeros, blocks)
    weights = unpacked(packed, blocks * block_size).cast(x.dtype) - middle.cast(x.dtype)
    weights = (weights * scales.reshape([columns, blocks, 1])).reshape([columns, -1])
    y = x @ weights.slice(1, 0, sizes["K"]).transpose([1, 0])
    return y + bias if bias else y


@rule(f"{MICROSOFT}.GatherBlockQuantized")
def packed_gather(
    op: Builder,
    table: Term,
    indices: Term,
    scales: Term,
    zeros: Term | None = None,
    *,
    bits: int = 4,
    block_size: int = 128,
    gather_axis: int = 0,
    quantize_axis: int = 1,
) -> Results:
    """GatherBlockQuantized becomes Gathers, and only the rows that they pick are dequantized."""
    is_packed = table.dtype == np.uint8
    require(is_packed or table.type in (ir.DataType.INT4, ir.DataType.UINT4))
    axis = gather_axis % table.rank
    blocked = quantize_axis % table.rank
    rows = table.length(axis)
    at = indices.cast(np.int64)
    at = (at < 0).where(at + rows, at)
    within = at.clip(0, rows - 1)

    def numbers(x: Term, places: Term) -> Term:
        if not is_packed:
            return op.Gather(op.constant(x.array, np.int8), places, axis=axis).cast(np.float32)
        found = op.Gather(x, places, axis=axis).cast(np.int32)
        return _bit_fields(found, bits).cast(np.float32)

    y = numbers(table, within)
    blocks = within // block_size if blocked == axis else within

    def spread(by_block: Term) -> Term:
        if blocked == axis:
            return by_block
        place = blocked if blocked < axis else blocked + indices.rank - 1
        return op.Gather(by_block, np.arange(y.length(place)) // block_size, axis=place)

    if zeros:
        y = y - spread(numbers(zeros, blocks))
    elif is_packed:
        y = y - 2 ** (bits - 1)
    y = y * spread(op.Gather(scales, blocks, axis=axis).widened())
    # ONNX Runtime gives zeros for an index that is out of range.
    exists = at.equals(within).unsqueeze(*range(indices.rank, y.rank - axis))
    return exists.where(y, 0).cast(scales.dtype)


def _bit_fields(packed: Term, bits: int) -> Term:
    """Each byte along the last axis becomes its fields, the lowest first."""
    op = packed.op
    fields = op.Mod(packed.unsqueeze(-1) // 2 ** np.arange(0, 8, bits), packed.like(2**bits))
    return op.Reshape(fields, [*[0] * (packed.rank - 1), packed.length(-1) * 8 // bits])


def _plain(op: Builder) -> str:
    return op.node.op_type.removeprefix("QLinear")
