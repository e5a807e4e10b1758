"""A size times a scale factor, rounded down as Python does it, but in integers.

IREE would multiply in f32, where 5 * 0.6 is less than 3. In Python's f64 it is 3, and yet 90 * 0.7
is less than 63.
"""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

import torch

aten, prim = torch.ops.aten, torch.ops.prim

_LARGEST_DENOMINATOR = 10_000
_SIZE_BITS, _F64_BITS, _FRACTION_BITS = 24, 53, 32


def scaled_size(make: Callable[..., Any], size: Any, factor: float) -> Any:
    """`make` adds a node to the graph. None if the factor is no simple fraction."""
    fraction = Fraction(factor).limit_denominator(_LARGEST_DENOMINATOR)
    if factor <= 0 or float(fraction) != factor:
        return None

    def call(operator: Any, a: Any, b: Any) -> Any:
        return make(operator.int, int, a, b)

    def at_most_one(count: Any) -> Any:
        return call(prim.max, call(prim.min, count, 1), 0)

    product = call(aten.mul, size, fraction.numerator)
    whole = call(aten.floordiv, product, fraction.denominator)
    # A whole product falls short if the factor's error, times the product, is over half a step of
    # f64. That is: if the largest power of two below the product is less than this share of it.
    share = (1 - Fraction(factor) / fraction) * 2**_F64_BITS
    if share <= 0.5:
        return whole
    power, below = 0, call(aten.sub, whole, 1)
    for step in (2**bit for bit in range(_SIZE_BITS)):
        fits = at_most_one(call(aten.floordiv, below, step))
        power = call(prim.max, power, call(aten.mul, fits, step << _FRACTION_BITS))
    is_short = at_most_one(
        call(aten.sub, call(aten.mul, whole, int(share * 2**_FRACTION_BITS)), power)
    )
    has_rest = at_most_one(call(aten.remainder, product, fraction.denominator))
    return call(aten.sub, whole, at_most_one(call(aten.sub, is_short, has_rest)))
