"""Fourier transforms of any length, rank and type, as products with constant matrices."""

import math
from typing import Any

import numpy as np

from passbench.engine.frontends.stablehlo.rewrites.terms import (
    Term,
    complex_of,
    contract,
    enum_of,
    scalar,
    table,
)
from passbench.engine.passes.rewriting import Rules, require

RULES = Rules("stablehlo.")

# Up to this length, a transform is one product. A longer one is split into shorter ones.
_LONGEST_PRODUCT = 512


def iree_lacks(op: Any) -> bool:
    """IREE has only the real transform of one axis whose length is a power of two, in f32."""
    x, lengths = Term(op.operands[0]), list(op.attributes["fft_length"])
    is_plain = enum_of(op, "fft_type") == "RFFT" and x.element == "f32" and None not in x.shape
    return not (is_plain and len(lengths) == 1 and lengths[0] > 1 and lengths[0].bit_count() == 1)


@RULES("fft", when=lambda op: 0 in op.operands[0].type.shape or 0 in op.result.type.shape)
def fft_of_nothing(op: Any) -> list[Any]:
    """An FFT of an empty tensor is zeros, or is empty itself."""
    x = Term(op.operands[0])
    result = Term(op.result)
    sizes = [x.size(axis) if size is None else size for axis, size in enumerate(result.shape)]
    return [scalar(0, result.element).broadcast(sizes).value]


@RULES("fft", when=iree_lacks)
def fft_as_products(op: Any) -> list[Any]:
    """An FFT becomes products with DFT matrices, after Cooley and Tukey's split if it is long."""
    x, kind = Term(op.operands[0]), enum_of(op, "fft_type")
    lengths = list(op.attributes["fft_length"])
    require(x.part in ("f32", "f64"))
    sign = 1 if kind.startswith("I") else -1
    # Each transform moves its axis to the end, so after the last they are all in order again.
    axis = x.rank - len(lengths)
    for _ in lengths[:-1]:
        x = _transform(x, axis, x.static_size(axis), sign)
    length, half = lengths[-1], lengths[-1] // 2 + 1
    if kind == "IRFFT":
        # Each frequency stands for its mirror image too, unless it is its own.
        weights = np.where(2 * np.arange(half) % length == 0, 1, 2)
        x = _transform(_to_end(x, axis) * table(weights, x.part), -1, length, sign).real
    else:
        x = _transform(x, axis, length, sign, half if kind == "RFFT" else length)
    return [(x * (1 / math.prod(lengths)) if sign > 0 else x).value]


def _transform(x: Term, axis: int, length: int, sign: int, kept: int = 0) -> Term:
    """The first `kept` frequencies, as the last axis. A short axis counts as padded with zeros."""
    given, kept = x.static_size(axis), kept or length
    if length <= _LONGEST_PRODUCT:
        roots = _roots(np.outer(np.arange(given), np.arange(kept)), length, sign)
        if x.is_complex:
            return contract(x, axis, table(roots, x.part))
        real, imaginary = (contract(x, axis, table(m, x.part)) for m in (roots.real, roots.imag))
        return complex_of(real, imaginary)
    x = _to_end(x, axis)
    if given < length:
        x = x.extended(-1, length - given)
    factor = max(n for n in range(1, math.isqrt(length) + 1) if length % n == 0)
    x = _cooley_tukey(x, factor, length // factor, sign) if factor > 1 else _bluestein(x, sign)
    return x.slice(-1, 0, kept) if kept < length else x


def _cooley_tukey(x: Term, rows: int, columns: int, sign: int) -> Term:
    batch, length = x.sizes()[:-1], rows * columns
    x = _transform(x.reshape([*batch, rows, columns]), -2, rows, sign)
    x = x * table(_roots(np.outer(np.arange(columns), np.arange(rows)), length, sign), x.part)
    return _transform(x, -2, columns, sign).transposed.reshape([*batch, length])


def _bluestein(x: Term, sign: int) -> Term:
    """For a prime length: a convolution with a chirp, through transforms of a power of two."""
    length = x.static_size(-1)
    padded = 1 << (2 * length).bit_length()
    chirp = _roots(np.arange(length) ** 2, 2 * length, sign)
    kernel = np.zeros(padded, complex)
    kernel[:length], kernel[-length + 1 :] = chirp.conj(), chirp.conj()[:0:-1]
    spectrum = _transform(x * table(chirp, x.part), -1, padded, -1)
    spectrum = spectrum * table(np.fft.fft(kernel) / padded, x.part)
    return _transform(spectrum, -1, padded, 1, length) * table(chirp, x.part)


def _roots(powers: Any, order: int, sign: int) -> Any:
    # Rounding makes the zeros exact.
    return np.exp(sign * 2j * np.pi * (powers % order) / order).round(15)


def _to_end(x: Term, axis: int) -> Term:
    axis %= x.rank
    return x.transpose([*range(axis), *range(axis + 1, x.rank), axis])
