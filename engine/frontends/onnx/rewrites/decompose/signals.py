"""Fourier transforms, as products with a matrix of sines and cosines."""

import numpy as np

from passbench.engine.frontends.onnx.rewrites.builder import Builder
from passbench.engine.frontends.onnx.rewrites.rules import Results, rule
from passbench.engine.frontends.onnx.rewrites.terms import Term, require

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
    given = x.length(axis)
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


def _transform(x: Term, size: int, inverse: bool, onesided: bool) -> Term:
    """The last axis holds a real part and perhaps an imaginary one, and the one before it time."""
    require(size <= _LONGEST)
    given, parts, half = x.length(-2), x.length(-1), size // 2 + 1
    source, target = (
        np.arange(given)[:, None],
        np.arange(half if onesided and not inverse else size),
    )
    turns = source * target % size / size
    factors = np.exp((2j if inverse else -2j) * np.pi * turns) / (size if inverse else 1)
    factors *= source < (half if inverse and onesided else size)
    if inverse and onesided:
        # Each frequency but the first and the middle one stands for its mirror image too.
        factors *= np.where(2 * source % size, 2, 1)
    by_part = np.stack([factors, 1j * factors][:parts], 1)
    matrix = np.stack([by_part.real, by_part.imag][: 1 if inverse and onesided else 2], -1)
    matrix[np.abs(matrix) < 1e-15 / size] = 0
    wide = x.widened()
    rows = wide.reshape([-1, given * parts]) @ matrix.reshape(given * parts, -1)
    return rows.reshape([*x.extents[:-2], *matrix.shape[2:]]).cast(x.dtype)
