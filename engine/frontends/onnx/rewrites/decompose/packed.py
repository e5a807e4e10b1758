"""Ops that read numbers which are packed into fewer bits than a byte."""

from collections.abc import Callable, Sequence

import numpy as np
import onnx_ir as ir

from passbench.engine.frontends.onnx.rewrites.builder import Builder
from passbench.engine.frontends.onnx.rewrites.rules import Results, rule
from passbench.engine.frontends.onnx.rewrites.terms import Term, require
from passbench.engine.frontends.onnx.rewrites.values import Array

# What the sixteen codes of two formats stand for. The second is the four-bit float E2M1.
_IQ4_LEVELS = (-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113)
_FP4_LEVELS = np.outer([1, -1], [0, 0.5, 1, 1.5, 2, 3, 4, 6]).ravel()


@rule("Unpack")
def unpack(
    op: Builder,
    x: Term,
    count: Term,
    *,
    axis: int = -1,
    bits: int = 0,
    radix: int = 0,
    group_size: int = 1,
) -> Results:
    """Unpack becomes a Gather of each code's bits, and their weighted sum."""
    radix, word = radix or 1 << bits, 8 * x.dtype.itemsize
    width, known = (radix**group_size - 1).bit_length(), op.result().shape[axis]
    index = op.count(known if isinstance(known, int) else count.reshape([1]))
    at = (index // group_size * width).unsqueeze(1) + np.arange(width)
    words = op.Gather(x.move_axis(axis, -1).cast(np.int64), at // word, axis=x.rank - 1)
    single_bits = _digit(words, op.Gather(1 << np.arange(word), _remainder(at, word)), 2)
    groups = (single_bits * (1 << np.arange(width))).reduce("Sum", [-1])
    place = op.Gather(radix ** np.arange(group_size), _remainder(index, group_size))
    return _digit(groups, place, radix).cast(np.uint8).move_axis(-1, axis)


def _remainder(x: Term, divisor: int) -> Term:
    return x.op.Mod(x, x.like(divisor))


def _digit(x: Term, place: Term, radix: int) -> Term:
    return _remainder(x // place, radix)


@rule("DequantizePacked")
def dequantize_packed(
    op: Builder, x: Term, *, format: str, shape: Sequence[int], output_dtype: int = 1
) -> Results:
    """DequantizePacked becomes arithmetic on the bytes of each block of 32 numbers."""
    require(format in _FORMATS)
    size, decode = _FORMATS[format]
    values = decode(x.cast(np.int32).reshape([-1, size]))
    return values.reshape(shape).cast(ir.DataType(output_dtype).numpy())


def _look_up(table: Sequence[float] | Array, at: Term) -> Term:
    return at.op.Gather(at.op.constant(table, np.float32), at)


def _half(blocks: Term, start: int) -> Term:
    """The f16 in two bytes of each block. BitCast is too new for most graphs."""
    low, high = (blocks.slice(1, at, at + 1) for at in (start, start + 1))
    with np.errstate(invalid="ignore"):
        every_half = np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(np.float32)
    return _look_up(every_half, high * 256 + low)


def _four_bits(blocks: Term) -> Term:
    """The last 16 bytes hold the first 16 codes in their low halves, and the rest above those."""
    packed = blocks.slice(1, -16)
    return blocks.op.concat([_remainder(packed, 16), packed // 16], 1)


def _five_bits(blocks: Term) -> Term:
    """The four bytes before those hold the fifth bit of each code."""
    position = np.arange(32)
    bytes_ = blocks.op.Gather(blocks.slice(1, -20, -16), position // 8, axis=1)
    return _four_bits(blocks) + _digit(bytes_, blocks.like(1 << position % 8), 2) * 16


def _eight_bits(blocks: Term) -> Term:
    codes = blocks.slice(1, -32)
    return (codes < 128).where(codes, codes - 256)


def _scaled(blocks: Term, codes: Term) -> Term:
    return codes.cast(np.float32) * _half(blocks, 0)


def _mxfp4(blocks: Term) -> Term:
    """The first byte is an exponent. Its largest power fits an f32 only when it is halved."""
    halved = _look_up(2.0 ** (np.arange(256) - 128), blocks.slice(1, 0, 1))
    return _look_up(_FP4_LEVELS * 2, _four_bits(blocks)) * halved


# By format, the bytes in a block and what decodes them.
_FORMATS: dict[str, tuple[int, Callable[[Term], Term]]] = {
    "gguf:q4_0": (18, lambda b: _scaled(b, _four_bits(b) - 8)),
    "gguf:q4_1": (20, lambda b: _scaled(b, _four_bits(b)) + _half(b, 2)),
    "gguf:q5_0": (22, lambda b: _scaled(b, _five_bits(b) - 16)),
    "gguf:q5_1": (24, lambda b: _scaled(b, _five_bits(b)) + _half(b, 2)),
    "gguf:q8_0": (34, lambda b: _scaled(b, _eight_bits(b))),
    "gguf:q8_1": (36, lambda b: _scaled(b, _eight_bits(b))),
    "gguf:iq4_nl": (18, lambda b: _scaled(b, _look_up(_IQ4_LEVELS, _four_bits(b)))),
    "gguf:mxfp4": (17, _mxfp4),
}
