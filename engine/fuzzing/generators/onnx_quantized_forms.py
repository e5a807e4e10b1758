"""Calls of the ONNX ops on quantized tensors."""

import math
from typing import Any

import numpy as np
from onnx import helper

from passbench.engine.fuzzing.draft import Value
from passbench.engine.fuzzing.generators.onnx_calls import Guess, Length, NodeCall, contrib, form
from passbench.engine.fuzzing.generators.onnx_image_forms import filters, sliding
from passbench.engine.fuzzing.generators.onnx_sequence_forms import padding_mask

_SWITCH = (0, 1)
_BYTES = ("int8", "uint8")
_UNARY = ("Sigmoid", "LeakyRelu", "Softmax", "GlobalAveragePool", "AveragePool")


@form("QuantizeLinear", "DequantizeLinear", *contrib("QuantizeLinear", "DequantizeLinear"))
def conversion(g: Guess) -> NodeCall:
    quantizes = "Dequantize" not in g.op
    steps = g.pick(*_BYTES, *_BYTES, "int16") if quantizes else g.x.dtype
    real = g.x.dtype if quantizes else g.pick("float32", "float32", "float16")
    is_standard = "." not in g.op
    shape: list[Length] = []
    attributes = {}
    if g.x.rank and g.chance(0.5):
        axis = attributes["axis"] = g.axis()
        shape = [g.x.shape[axis]]
        if is_standard and g.chance(0.3):
            block = attributes["block_size"] = g.pick(2, 4, 16)
            shape = list(g.x.shape)
            shape[axis] = math.ceil(g.length(axis) / block)
    zero = g.maybe(_zero(g, *shape, dtype=steps), 0.8)
    if quantizes and is_standard and not zero:
        attributes["output_dtype"] = helper.np_dtype_to_tensor_dtype(np.dtype(steps))
    return NodeCall([g.x, _scale(g, *shape, dtype=real), zero], attributes)


@form("MatMulInteger", "QLinearMatMul", *contrib("MatMulIntegerToFloat", "DynamicQuantizeMatMul"))
def product(g: Guess) -> NodeCall:
    a = g.ranked(1, 2, 2, 3, 3, 4)
    columns = g.draft.size()
    b = _steps(g, *g.pick((), (), a.shape[:-2]), a.shape[-1], columns)
    by_column = g.pick((), (columns,)) if b.rank == 2 else ()
    b_scale = _scale(g, *by_column)
    b_zero = _zero(g, *by_column, dtype=b.dtype)
    bias = g.maybe(g.weights(columns, dtype="float32"))
    if g.op.endswith("DynamicQuantizeMatMul"):
        return NodeCall([a, b, b_scale, g.maybe(b_zero), bias])
    if g.op == "QLinearMatMul":
        return NodeCall([*_triple(g, a), b, b_scale, b_zero, _scale(g, times=20), _zero(g)])
    zeros = [g.maybe(_zero(g)), g.maybe(b_zero)]
    if g.op == "MatMulInteger":
        return NodeCall([a, b, *zeros])
    return NodeCall([a, b, _scale(g), b_scale, *zeros, bias])


@form(*contrib("QGemm"))
def gemm(g: Guess) -> NodeCall:
    a = g.ranked(2)
    flips = {"transA": g.pick(0, 0, 1), "transB": g.pick(*_SWITCH)}
    depth = a.shape[1 - flips["transA"]]
    columns = g.draft.size()
    b = _steps(g, *((columns, depth) if flips["transB"] else (depth, columns)))
    by_column = g.pick((), (columns,))
    operands = [*_triple(g, a), *_triple(g, b, *by_column), g.maybe(_bias(g, columns))]
    operands += g.pick([], [_scale(g, times=20), _zero(g)])
    return NodeCall(operands, flips | g.some(alpha=(0.5, 2.0)))


@form("ConvInteger", "QLinearConv")
def convolution(g: Guess) -> NodeCall:
    shape, attributes = filters(g)
    weights = _steps(g, *shape)
    zero = _zero(g, dtype=weights.dtype)
    if g.op == "ConvInteger":
        return NodeCall([g.x, weights, g.maybe(_zero(g)), g.maybe(zero)], attributes)
    operands = [*_triple(g, g.x), weights, _scale(g, *g.pick((), shape[:1])), zero]
    return NodeCall(
        [*operands, _scale(g, times=20), _zero(g), g.maybe(_bias(g, shape[0]))], attributes
    )


@form(*contrib(*(f"QLinear{name}" for name in _UNARY)))
def unary(g: Guess) -> NodeCall:
    attributes = {}
    if g.op.endswith("Pool"):
        g.ranked(3, 4, 4, 5)
    if g.op.endswith("GlobalAveragePool"):
        attributes = g.some(channels_last=_SWITCH)
    elif g.op.endswith("Pool"):
        attributes = sliding(g, dilates=False) | g.some(count_include_pad=_SWITCH)
    elif g.op.endswith("LeakyRelu"):
        attributes = g.some(alpha=(0.1, 0.3))
    elif g.op.endswith("Softmax"):
        attributes = {"axis": g.axis(), "opset": g.pick(11, 13, 13)}
        # ONNX Runtime's quantizer gives the results this form, and its kernel relies on that.
        zero = g.listed(np.iinfo(g.x.dtype).min, g.x.dtype)
        return NodeCall([*_triple(g, g.x), g.listed(1 / 256, "float32"), zero], attributes)
    return NodeCall([*_triple(g, g.x), _scale(g), _zero(g)], attributes)


@form(*contrib("QLinearAdd", "QLinearMul"))
def binary(g: Guess) -> NodeCall:
    other = g.tensor(*g.x.shape[g.pick(0, 0, -1, g.x.rank) :])
    return NodeCall([*_triple(g, g.x), *_triple(g, other), _scale(g, times=2), _zero(g)])


@form(*contrib("QLinearWhere"))
def where(g: Guess) -> NodeCall:
    choices = [each for _ in range(2) for each in _triple(g, _steps(g, *g.x.shape, dtype="uint8"))]
    return NodeCall([g.x, *choices, _scale(g), _zero(g, dtype="uint8")])


@form(*contrib("QLinearConcat"))
def concatenation(g: Guess) -> NodeCall:
    dtype = g.pick(*_BYTES)
    axis = g.axis()
    operands = [_scale(g), _zero(g, dtype=dtype)]
    for _ in range(g.pick(2, 3)):
        shape = list(g.x.shape)
        shape[axis] = g.draft.size()
        operands += _triple(g, g.tensor(*shape, dtype=dtype))
    return NodeCall(operands, {"axis": axis})


@form(*contrib("QAttention"))
def attention(g: Guess) -> NodeCall:
    x = g.ranked(3, multiple={2: 1})
    heads = g.pick(1, 2, 3)
    columns = 3 * heads * g.pick(2, 5, 16)
    weights = _steps(g, g.length(2), columns)
    operands = [x, weights, g.weights(columns, dtype="float32"), _scale(g), _scale(g, times=0.05)]
    operands += [g.maybe(padding_mask(g, *x.shape[:2])), _zero(g), _zero(g, dtype=weights.dtype)]
    return NodeCall(operands, {"num_heads": heads, **g.some(unidirectional=_SWITCH)})


@form(*contrib("MatMulNBits"))
def packed_product(g: Guess) -> NodeCall:
    x = g.ranked(2, 3, multiple={-1: g.pick(1, 16, 32)})
    columns = g.pick(1, 5, 16, 33)
    bits = g.pick(4, 4, 8, 2)
    block = g.pick(16, 32, 64)
    blocks = math.ceil(g.length(-1) / block)
    operands: list[Any] = [x, _packed(g, columns, blocks, block * bits // 8)]
    operands.append(g.uniform(0.01, 0.05, columns, blocks, constant=True))
    operands.append(g.maybe(_packed(g, columns, math.ceil(blocks * bits / 8))))
    operands += [None, g.maybe(g.weights(columns))]
    return NodeCall(operands, {"K": g.length(-1), "N": columns, "bits": bits, "block_size": block})


@form(*contrib("GatherBlockQuantized"))
def packed_lookup(g: Guess) -> NodeCall:
    rows = g.pick(3, 11, 40)
    bits = g.pick(4, 8)
    block = g.pick(16, 32)
    blocks = g.pick(1, 2, 4)
    table = _packed(g, rows, blocks * block * bits // 8)
    scales = g.uniform(0.01, 0.05, rows, blocks, dtype=g.pick("float32", "float16"), constant=True)
    zeros = g.maybe(_packed(g, rows, math.ceil(blocks * bits / 8)))
    indices = g.integers(-rows, rows, *g.draft.shape(g.pick(1, 2)))
    return NodeCall([table, indices, scales, zeros], {"bits": bits, "block_size": block})


def _steps(g: Guess, *lengths: Length, dtype: str | None = None) -> Value:
    """Signed ones have 7 bits: without VNNI, ONNX Runtime's sums of two products saturate."""
    dtype = dtype or g.pick(*_BYTES)
    low, end = (-64, 64) if dtype == "int8" else (0, 256)
    return g.integers(low, end, *lengths, dtype=dtype, constant=g.chance(0.8))


def _triple(g: Guess, x: Value, *lengths: Length) -> list[Value]:
    return [x, _scale(g, *lengths), _zero(g, *lengths, dtype=x.dtype)]


def _scale(g: Guess, *lengths: Length, times: float = 1, dtype: str = "float32") -> Value:
    return g.uniform(0.01 * times, 0.06 * times, *lengths, dtype=dtype, constant=True)


def _zero(g: Guess, *lengths: Length, dtype: str | None = None) -> Value:
    dtype = dtype or g.x.dtype
    low, end = {"uint8": (100, 150), "int32": (0, 1)}.get(dtype, (-20, 20))
    return g.integers(low, end, *lengths, dtype=dtype, constant=True)


def _bias(g: Guess, length: Length) -> Value:
    return g.integers(-3000, 3000, length, dtype="int32", constant=True)


def _packed(g: Guess, *lengths: int) -> Value:
    return g.integers(0, 256, *lengths, dtype="uint8", constant=True)
