"""Fourier transforms of any length, rank and type, as products with constant matrices."""

import math
from typing import Any

from passbench.engine.formulas import fourier
from passbench.engine.formulas.complex_numbers import Complex
from passbench.engine.frontends.stablehlo.rewrites.arrays import split, xp
from passbench.engine.frontends.stablehlo.rewrites.terms import (
    Term,
    complex_of,
    enum_of,
    scalar,
)
from passbench.engine.passes.rewriting import Rules, require

RULES = Rules("stablehlo.")


def iree_lacks(op: Any) -> bool:
    """IREE has only the real transform of one axis whose length is a power of two, in f32."""
    x = Term(op.operands[0])
    lengths = list(op.attributes["fft_length"])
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
    x = Term(op.operands[0])
    require(x.part in ("f32", "f64"))
    kind = enum_of(op, "fft_type")
    *others, length = op.attributes["fft_length"]
    sign = fourier.INVERSE if kind.startswith("I") else fourier.FORWARD
    # Each transform moves its axis to the end, so after the last they are all in order again.
    axis = x.rank - len(others) - 1
    for other in others:
        x = complex_of(*fourier.transform(xp, _signal_along(x, axis), other, sign))
    signal = _signal_along(x, axis)
    scale = 1 / math.prod([*others, length])
    if kind == "IRFFT":
        return [(fourier.real_signal(xp, signal, length) * scale).value]
    kept = length // 2 + 1 if kind == "RFFT" else length
    spectrum = fourier.transform(xp, signal, length, sign, kept)
    return [complex_of(*(spectrum.scaled(scale) if kind == "IFFT" else spectrum)).value]


def _signal_along(x: Term, axis: int) -> Term | Complex[Term]:
    """With that axis last."""
    order = [*range(axis), *range(axis + 1, x.rank), axis]
    return split(x).map(lambda part: part.transpose(order)) if x.is_complex else x.transpose(order)
