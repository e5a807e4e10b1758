"""Fourier transforms along the last axis, as products with real matrices. None is normalized.

A short axis counts as filled up with zeros, and a long one is cut off. If the length of the
transform is dynamic, the axis must not be longer.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from passbench.engine.formulas.arrays import A, Signals, Size
from passbench.engine.formulas.complex_numbers import Complex

# The sign of the exponent.
FORWARD = -1
INVERSE = 1
# Up to this length, a transform is one product. A longer one is split, unless it is dynamic.
_LONGEST_PRODUCT = 512


def transform(
    xp: Signals[A], x: A | Complex[A], length: Size, sign: int, kept: Size | None = None
) -> Complex[A]:
    """Of a real or a complex signal: the first `kept` frequencies, or all."""
    kept = length if kept is None else kept
    x = _cut(xp, x, length)
    if not _are_static(length) or length <= _LONGEST_PRODUCT:
        like = _real_part(x)
        given = xp.size(like, -1)
        roots = _root_matrix(xp, given, kept, length, sign, like)
        if isinstance(x, Complex) and not _are_static(given):
            return _block_product(xp, x, roots)
        return _product(x, roots, xp.matmul)
    x = _each_part(x, lambda part: xp.resized(part, length))
    rows = max(n for n in range(1, math.isqrt(length) + 1) if length % n == 0)
    if rows > 1:
        spectrum = _cooley_tukey(xp, x, rows, length // rows, sign)
    else:
        spectrum = _bluestein(xp, x, length, sign)
    return spectrum.map(lambda part: xp.resized(part, kept))


def real_signal(xp: Signals[A], half: A | Complex[A], length: Size) -> A:
    """The inverse transform of a real signal's first `length // 2 + 1` frequencies."""
    half = _cut(xp, half, length // 2 + 1)
    like = _real_part(half)
    frequencies = xp.column_numbers(xp.size(like, -1))
    # Each frequency stands for its mirror image too, unless it is its own.
    weights = xp.cast((frequencies > 0) & (frequencies * 2 < length), like) + 1
    return transform(xp, _each_part(half, lambda part: part * weights), length, INVERSE).real


def _cut(xp: Signals[A], x: A | Complex[A], length: Size) -> A | Complex[A]:
    """A dynamic axis gets a static length too, which makes the matrices static."""
    given = xp.size(_real_part(x), -1)
    if not _are_static(length) or (_are_static(given) and given <= length):
        return x
    return _each_part(x, lambda part: xp.resized(part, length))


def _cooley_tukey(
    xp: Signals[A], x: A | Complex[A], rows: int, columns: int, sign: int
) -> Complex[A]:
    """It lays the samples out as a matrix, and transforms along both axes."""
    length = rows * columns
    x = _each_part(x, lambda part: xp.transposed(xp.reshape_last(part, 1, [rows, columns])))
    z = transform(xp, x, rows, sign)
    z = z * _root_matrix(xp, columns, rows, length, sign, z.real)
    z = transform(xp, z.map(xp.transposed), columns, sign)
    return z.map(lambda part: xp.reshape_last(xp.transposed(part), 2, [length]))


def _bluestein(xp: Signals[A], x: A | Complex[A], length: int, sign: int) -> Complex[A]:
    """For a prime length: a convolution with a chirp, through transforms of a power of two."""
    like = _real_part(x)
    padded = 1 << (2 * length).bit_length()
    roots = _roots(np.arange(length) ** 2, 2 * length, sign)
    kernel = np.zeros(padded, complex)
    kernel[:length] = roots.conj()
    kernel[1 - length :] = roots.conj()[:0:-1]
    chirp = _constant(xp, roots, like)
    spectrum = transform(xp, _product(x, chirp, lambda a, b: a * b), padded, FORWARD)
    spectrum = spectrum * _constant(xp, np.fft.fft(kernel) / padded, like)
    return transform(xp, spectrum, padded, INVERSE, length) * chirp


def _root_matrix(
    xp: Signals[A], rows: Size, columns: Size, order: Size, sign: int, like: A
) -> Complex[A]:
    """The root of unity of that order, to the power of row times column."""
    if xp.tabulates and _are_static(rows, columns, order):
        powers = np.outer(np.arange(rows), np.arange(columns))
        return _constant(xp, _roots(powers, order, sign), like)
    # Whole turns are dropped in integers, which keeps the angles small and exact.
    steps = xp.row_numbers(rows) * xp.column_numbers(columns) % order

    def roots_at(steps: A) -> Complex[A]:
        angles = xp.cast(steps, like) * (2 * math.pi * sign) / xp.cast(order, like)
        return Complex(xp.math("cos", angles), xp.math("sin", angles))

    if _are_static(order):
        return roots_at(steps)
    # These are computed in each run, so each sine is computed once.
    return roots_at(xp.column_numbers(order)).map(lambda part: xp.gather(part, steps))


def _roots(powers: NDArray[Any], order: int, sign: int) -> NDArray[Any]:
    roots: NDArray[Any] = np.exp(sign * 2j * np.pi * (powers % order / order))
    # Rounding makes the zeros exact.
    return roots.round(15)


def _constant(xp: Signals[A], data: NDArray[Any], like: A) -> Complex[A]:
    return Complex(xp.constant(data.real, like), xp.constant(data.imag, like))


def _product(x: A | Complex[A], z: Complex[A], multiply: Callable[[A, A], A]) -> Complex[A]:
    if isinstance(x, Complex):
        return x.product(z, multiply)
    return Complex(multiply(x, z.real), multiply(x, z.imag))


def _block_product(xp: Signals[A], x: Complex[A], matrix: Complex[A]) -> Complex[A]:
    """IREE cannot compile a sum of two products whose sizes are all dynamic."""
    both = xp.concatenate([x.real, x.imag], -1)
    real = xp.matmul(both, xp.concatenate([matrix.real, -matrix.imag], 0))
    imag = xp.matmul(both, xp.concatenate([matrix.imag, matrix.real], 0))
    return Complex(real, imag)


def _each_part(x: A | Complex[A], function: Callable[[A], A]) -> A | Complex[A]:
    return x.map(function) if isinstance(x, Complex) else function(x)


def _real_part(x: A | Complex[A]) -> A:
    return x.real if isinstance(x, Complex) else x


def _are_static(*sizes: Size) -> bool:
    return all(isinstance(size, int) for size in sizes)
