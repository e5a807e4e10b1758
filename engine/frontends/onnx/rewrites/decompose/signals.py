"""Fourier transforms, as products with matrices of sines and cosines."""

import numpy as np

from passbench.engine.formulas import fourier
from passbench.engine.formulas.complex_numbers import Complex
from passbench.engine.frontends.onnx.rewrites.arrays import Terms
from passbench.engine.frontends.onnx.rewrites.builder import Builder
from passbench.engine.frontends.onnx.rewrites.rules import Results, rule
from passbench.engine.frontends.onnx.rewrites.terms import Extent, Term, product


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
    """DFT becomes matrix products."""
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
    """STFT becomes a Gather of its frames and matrix products."""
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
    xp = Terms(x.op)
    signal = _signal(x.widened())
    bins = size // 2 + 1 if onesided and not inverse else size
    if inverse and onesided:
        parts = [fourier.real_signal(xp, signal, size)]
    else:
        sign = fourier.INVERSE if inverse else fourier.FORWARD
        parts = [*fourier.transform(xp, signal, size, sign, bins)]
    y = x.op.stack(parts, 2)
    if inverse:
        y = y / xp.cast(size, y)
    return y.reshape([*x.extents[:-2], bins, len(parts)]).cast(x.dtype)


def _signal(x: Term) -> Term | Complex[Term]:
    """With one row for each transform."""
    rows = x.reshape([product(x.extents[:-2]), *x.extents[-2:]])
    if x.length(-1) == 1:
        return rows.squeeze(2)
    return Complex(rows.slice(2, 0, 1).squeeze(2), rows.slice(2, 1, 2).squeeze(2))
