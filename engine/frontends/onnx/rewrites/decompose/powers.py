"""Pow. IREE computes it from a logarithm, unless the exponent is a single constant."""

import math

import numpy as np

from passbench.engine.formulas.real_numbers import signed_power
from passbench.engine.frontends.onnx.rewrites.arrays import Terms
from passbench.engine.frontends.onnx.rewrites.builder import Builder
from passbench.engine.frontends.onnx.rewrites.rules import Results, rule
from passbench.engine.frontends.onnx.rewrites.terms import Term, require

# From here on, only the powers of 1, 0 and -1 fit an integer.
_LARGE = 64
# The relative error that a power in f32 may have when it comes from a logarithm.
_ERROR = 2e-6


@rule("Pow")
def integer_power(op: Builder, base: Term, exponent: Term) -> Results:
    """IREE raises integers to a power in floating point, so that becomes repeated squaring."""
    require(not base.is_float)
    if not exponent.is_float:
        return _whole_power(base, exponent.cast(np.int64).folded())
    exponent = exponent.widened().folded()
    is_whole = op.Floor(exponent).equals(exponent).folded()
    exact = _whole_power(base, exponent.clip(-(2**30), 2**30).cast(np.int64).folded())
    if is_whole.is_constant and is_whole.array.all():
        return exact
    real = op.Exp(op.Log(base.cast(exponent.dtype)) * exponent)
    # The square root of 9 must not be cut to 2.
    nearest = op.Round(real)
    real = (op.Abs(real - nearest) <= nearest * _ERROR).where(nearest, real)
    return is_whole.where(exact, real.cast(base.dtype))


@rule("Pow")
def float_power(op: Builder, base: Term, exponent: Term) -> Results:
    """IREE has no powers of negative numbers, so Pow works on the magnitude and sets the sign."""
    require(base.is_float)
    if exponent.will_fold and math.prod(exponent.static_shape) == 1:
        require(exponent.dtype.kind == "u")
        return op.Pow(base, exponent.cast(base.dtype))
    require(not (base.will_fold and exponent.will_fold))
    x = base.widened()
    p = exponent.cast(x.dtype)
    size = op.Abs(x)
    is_whole = op.Floor(p).equals(p)
    # Squaring keeps a power such as 2 ** 10 exact.
    squared = _by_squaring(size, op.Min(op.Abs(p), x.like(_LARGE)).cast(np.int32), _LARGE - 1)
    squared = (p < 0).where(1 / squared, squared)
    y = (is_whole & (op.Abs(p) < _LARGE)).where(squared, op.Exp(op.Log(size) * p))
    return signed_power(Terms(op), x, p, y).cast(base.dtype)


def _whole_power(base: Term, exponent: Term) -> Term:
    op = base.op
    largest = _LARGE - 1
    if exponent.is_constant:
        largest = min(int(np.abs(exponent.array).max(initial=1)), largest)
    count = op.Abs(exponent)
    # Of a large exponent, only the last bit matters.
    count = (count < _LARGE).where(count, op.Mod(count, count.like(2)) + (_LARGE - 2))
    return ((exponent < 0) & (op.Abs(base) > 1)).where(0, _by_squaring(base, count, largest))


def _by_squaring(base: Term, count: Term, largest: int) -> Term:
    result = base.like(1)
    for _ in range(largest.bit_length()):
        result = base.op.Mod(count, count.like(2)).equals(1).where(result * base, result)
        base = base * base
        count = count // 2
    return result
