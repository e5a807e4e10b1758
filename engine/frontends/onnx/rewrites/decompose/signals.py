"""Fourier transforms, as products with a matrix of sines and cosines."""

import numpy as np

from passbench.engine.frontends.onnx.rewrites.builder import Builder
from passbench.engine.frontends.onnx.rewrites.rules import Results, rule
from passbench.engine.frontends.onnx.rewrites.terms import Extent, Term, product, require
from passbench.engine.frontends.onnx.rewrites.values import Array

# The matrix has the square of this many elements, four times over.
_LONGEST = 4096


@rule("DFT")
def dft(
    op: Builder,
    x: Term,
    length: Term | None = None,
    chosen: Term | None = None,
    *,
    axis: int | None = None,
    inverse: int = 0,
    onesided: int = 0,
) -> Results:
    """DFT becomes a matrix product."""
    if axis is None:
        default_axis = -2 if op.graph.opset >= 20 else 1
        axis = chosen.ints[0] if chosen else default_axis
    given = x.extent(axis)
    default_size = 2 * (given - 1) if inverse and onesided else given
    size = length.ints[0] if length else default_size
    y = _transform(x.move_axis(axis, -2), size, bool(inverse), bool(onesided))
    return y.move_axis(-2, axis)


@rule("STFT")
def stft(
    op: Builder,
    x: Term,
    step: Term,
    window: Term | None = None,
    length: Term | None = None,
    *,
    onesided: int = 1,
) -> Results:
    """STFT becomes a Gather of its frames and a matrix product."""
    if length:
        size = length.ints[0]
    elif window:
        size = window.length(0)
    else:
        size = x.length(1)
    step = step.cast(np.int64).reshape([1])
    frames = (op.term(x.extent(1)) - size) // step + 1
    at = (op.count(frames) * step).unsqueeze(1) + np.arange(size)
    framed = op.Gather(x if x.rank == 3 else x.unsqueeze(2), at, axis=1)
    return _transform(
        framed * window.unsqueeze(1) if window else framed, size, False, bool(onesided)
    )


def _transform(x: Term, size: Extent, inverse: bool, onesided: bool) -> Term:
    """The last axis holds a real part and perhaps an imaginary one, and the one before it time."""
    wide = x.widened()
    given = x.extent(-2)
    parts = x.length(-1)
    results = 1 if inverse and onesided else 2
    bins = size // 2 + 1 if onesided and not inverse else size
    if isinstance(given, int) and isinstance(size, int):
        factors = _matrix(given, size, inverse, onesided)[:, :parts, :, :results]
        matrix = wide.like(factors.reshape(given * parts, -1))
    else:
        cos, sin = _waves(wide, given, bins, size, inverse, onesided)
        by_part = [[cos, sin], [-sin, cos]][:parts]
        matrix = x.op.stack([x.op.stack(each[:results], 2) for each in by_part], 1)
        matrix = matrix.reshape([given * parts, bins * results])
    rows = wide.reshape([product(x.extents[:-2]), given * parts])
    y = rows @ matrix
    return y.reshape([*x.extents[:-2], bins, results]).cast(x.dtype)


def _matrix(given: int, size: int, inverse: bool, onesided: bool) -> Array:
    """Its axes are the operand's position and part, and the result's."""
    require(size <= _LONGEST)
    half = size // 2 + 1
    source = np.arange(given)[:, None]
    target = np.arange(half if onesided and not inverse else size)
    turns = source * target % size / size
    factors = np.exp((2j if inverse else -2j) * np.pi * turns) / (size if inverse else 1)
    factors *= source < (half if inverse and onesided else size)
    if inverse and onesided:
        # Each frequency but the first and the middle one stands for its mirror image too.
        factors *= np.where(2 * source % size, 2, 1)
    by_part = np.stack([factors, 1j * factors], 1)
    matrix = np.stack([by_part.real, by_part.imag], -1)
    matrix[np.abs(matrix) < 1e-15 / size] = 0
    return matrix


def _waves(
    like: Term, given: Extent, bins: Extent, size: Extent, inverse: bool, onesided: bool
) -> tuple[Term, Term]:
    """The real and the imaginary part of the factors in `_matrix`, computed at run time."""
    op = like.op
    points = op.Max(op.term(size), [1])
    source = op.count(given).unsqueeze(1)
    weights = (source < (points // 2 + 1 if inverse and onesided else points)).cast(like.dtype)
    if inverse:
        weights = weights / points.cast(like.dtype)
    if inverse and onesided:
        weights = op.Mod(source * 2, points).equals(0).where(weights, weights * 2)
    turns = op.count(points).cast(like.dtype) / points.cast(like.dtype)
    angles = turns * (2 * np.pi if inverse else -2 * np.pi)
    at = op.Mod(source * op.count(bins), points)
    return op.Gather(op.Cos(angles), at) * weights, op.Gather(op.Sin(angles), at) * weights
