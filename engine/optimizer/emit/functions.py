"""Functions of vectors, in fewer instructions than IREE's."""

import math
from collections.abc import Sequence

from passbench.engine.optimizer.emit.code import Value

# A minimax fit of erf(x) / x as a ratio of polynomials in x squared. In f32 it is off by 4e-7.
_ERF_LIMIT = 3.92
_ERF_NUMERATOR = (
    2.05008463e-6,
    2.84883705e-4,
    3.76564965e-3,
    0.0527488235,
    0.190407196,
    1.12837915,
)
_ERF_DENOMINATOR = (3.80917394e-5, 1.16254392e-3, 0.0149692814, 0.114109417, 0.502076724, 1.0)
# At the least exponent, the power of two is -127, whose bits are those of zero.
_LEAST_EXPONENT = -88.0
_ROUNDER = 1.5 * 2**23 + 127
_LN2_HIGH, _LN2_LOW = -0.693359375, 2.12194440e-4
_EXP = [1 / math.factorial(n) for n in range(6, -1, -1)]


def clip(x: Value, low: Value | float, high: Value | float) -> Value:
    return x.at_least(low).at_most(high)


def erf(x: Value) -> Value:
    x = clip(x, -_ERF_LIMIT, _ERF_LIMIT)
    square = x * x
    numerator = _polynomial(_ERF_NUMERATOR, square)
    denominator = _polynomial(_ERF_DENOMINATOR, square)
    return clip(x * numerator / denominator, -1, 1)


def capped(scores: Value, softcap: float) -> Value:
    return (scores / softcap).apply("math.tanh") * softcap if softcap else scores


def exp_up_to_zero(x: Value) -> Value:
    """It is off by 2e-7, and 0 below -87."""
    bounded = x.at_least(_LEAST_EXPONENT)
    # Adding this leaves the nearest whole number in the last bits.
    shifted = bounded.fma(math.log2(math.e), _ROUNDER)
    power = shifted - _ROUNDER
    rest = power.fma(_LN2_LOW, power.fma(_LN2_HIGH, bounded))
    bits = shifted.convert("arith.bitcast", "i32").apply("arith.shli", 23)
    return _polynomial(_EXP, rest) * bits.convert("arith.bitcast", "f32")


def _polynomial(coefficients: Sequence[float], x: Value) -> Value:
    """By Horner's rule. The coefficient of the highest power comes first."""
    total = x.like(coefficients[0])
    for coefficient in coefficients[1:]:
        total = total.fma(x, coefficient)
    return total
