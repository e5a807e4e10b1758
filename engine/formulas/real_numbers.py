"""Functions of real numbers, with the special cases that IREE's own get wrong."""

import math

from passbench.engine.formulas.arrays import A, Elementwise, absolute


def sign_bit(x: A) -> A:
    """The sign of a zero shows in its reciprocal."""
    return (x < 0) | (1 / x < 0)


def times_sign_of(xp: Elementwise[A], x: A, other: A) -> A:
    return xp.where(sign_bit(other), -x, x)


def one_for_zero(xp: Elementwise[A], x: A) -> A:
    """A divisor that leaves a zero as it is."""
    return xp.where(xp.equal(x, 0), 1, x)


def hypot(xp: Elementwise[A], x: A, y: A) -> A:
    """It divides by the longer side first, so that no square overflows or vanishes."""
    width = absolute(x)
    height = absolute(y)
    longer = xp.math("maximum", width, height)
    ratio = xp.math("minimum", width, height) / one_for_zero(xp, longer)
    length = longer * xp.math("sqrt", ratio * ratio + 1)
    return xp.where(xp.equal(width, math.inf) | xp.equal(height, math.inf), math.inf, length)


def mended_atan2(xp: Elementwise[A], y: A, x: A, angle: A) -> A:
    """`angle` is IREE's atan2, which is NaN at the origin and ignores the sign of a zero."""
    on_axis = xp.where(sign_bit(x), math.pi, absolute(y))
    return xp.where(xp.equal(y, 0) & xp.equal(x, x), times_sign_of(xp, on_axis, y), angle)


def signed_power(xp: Elementwise[A], x: A, y: A, of_magnitude: A) -> A:
    """x ** y from |x| ** y, which may have come from a logarithm."""
    size = xp.where(xp.equal(y, 0) | xp.equal(absolute(x), 1), 1, of_magnitude)
    is_odd = xp.equal(y - xp.math("floor", y * 0.5) * 2, 1)
    power = xp.where(is_odd & sign_bit(x), -size, size)
    has_no_root = (x < 0) & (x > -math.inf) & ~xp.equal(xp.math("floor", y), y)
    return xp.where(has_no_root, math.nan, power)
