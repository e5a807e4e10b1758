"""Functions of complex numbers, as formulas in their real and imaginary parts.

None squares a part before it has scaled it. On a branch cut, the sign of a zero picks the side.
"""

import math

from passbench.engine.formulas.arrays import A, Elementwise, absolute
from passbench.engine.formulas.complex_numbers import Complex, where
from passbench.engine.formulas.real_numbers import hypot, one_for_zero, times_sign_of


def divide(xp: Elementwise[A], a: Complex[A], b: Complex[A]) -> Complex[A]:
    return _quotient(xp, a.real, a.imag, b)


def reciprocal(xp: Elementwise[A], z: Complex[A]) -> Complex[A]:
    return _quotient(xp, 1, 0, z)


def _quotient(xp: Elementwise[A], real: A | float, imag: A | float, z: Complex[A]) -> Complex[A]:
    scale = xp.math("maximum", absolute(z.real), absolute(z.imag))
    x = z.real / scale
    y = z.imag / scale
    divisor = z.real * x + z.imag * y
    quotient = Complex((x * real + y * imag) / divisor, (x * imag - y * real) / divisor)
    infinity = 1 / scale
    return where(xp, xp.equal(scale, 0), Complex(infinity * real, infinity * imag), quotient)


def sign(xp: Elementwise[A], z: Complex[A]) -> Complex[A]:
    size = one_for_zero(xp, hypot(xp, *z))
    return z.map(lambda part: part / size)


def exp(xp: Elementwise[A], z: Complex[A]) -> Complex[A]:
    x, y = z
    size = xp.math("exp", x)
    # An infinite size must not turn a real number's 0 into NaN.
    imag = xp.where(xp.equal(y, 0), y, size * xp.math("sin", y))
    return Complex(size * xp.math("cos", y), imag)


def exp2(xp: Elementwise[A], z: Complex[A]) -> Complex[A]:
    return exp(xp, z.scaled(math.log(2)))


def expm1(xp: Elementwise[A], z: Complex[A]) -> Complex[A]:
    x, y = z
    half = xp.math("sin", y * 0.5)
    return Complex(xp.math("expm1", x) * xp.math("cos", y) - half * half * 2, exp(xp, z).imag)


def log(xp: Elementwise[A], z: Complex[A]) -> Complex[A]:
    x, y = z
    return Complex(xp.math("log", hypot(xp, x, y)), xp.math("atan2", y, x))


def log2(xp: Elementwise[A], z: Complex[A]) -> Complex[A]:
    return log(xp, z).scaled(1 / math.log(2))


def log10(xp: Elementwise[A], z: Complex[A]) -> Complex[A]:
    return log(xp, z).scaled(1 / math.log(10))


def log1p(xp: Elementwise[A], z: Complex[A]) -> Complex[A]:
    x, y = z
    plain = log(xp, Complex(x + 1, y))
    near_zero = xp.math("log1p", x * (x + 2) + y * y) * 0.5
    return Complex(xp.where(x * x + y * y < 0.25, near_zero, plain.real), plain.imag)


def logaddexp(xp: Elementwise[A], a: Complex[A], b: Complex[A]) -> Complex[A]:
    """It takes the larger exponential out of the sum."""
    is_larger = a.real > b.real
    larger = where(xp, is_larger, a, b)
    smaller = where(xp, is_larger, b, a)
    return larger + log1p(xp, exp(xp, smaller - larger))


def sigmoid(xp: Elementwise[A], z: Complex[A]) -> Complex[A]:
    x, y = exp(xp, Complex(-z.real, -z.imag))
    return reciprocal(xp, Complex(x + 1, y))


def sqrt(xp: Elementwise[A], z: Complex[A]) -> Complex[A]:
    x, y = z
    large = xp.math("sqrt", absolute(x) * 0.5 + hypot(xp, x * 0.5, y * 0.5))
    small = absolute(y) / one_for_zero(xp, large * 2)
    is_left = x < 0
    height = xp.where(is_left, large, small)
    return Complex(xp.where(is_left, small, large), times_sign_of(xp, height, y))


def rsqrt(xp: Elementwise[A], z: Complex[A]) -> Complex[A]:
    return reciprocal(xp, sqrt(xp, z))


def power(xp: Elementwise[A], base: Complex[A], exponent: Complex[A]) -> Complex[A]:
    x, y = exp(xp, log(xp, base) * exponent)
    gives_one = _is_zero(xp, exponent)
    gives_zero = _is_zero(xp, base) & (exponent.real > 0)
    real = xp.where(gives_one, 1, xp.where(gives_zero, 0, x))
    return Complex(real, xp.where(gives_one | gives_zero, 0, y))


def _is_zero(xp: Elementwise[A], z: Complex[A]) -> A:
    return xp.equal(z.real, 0) & xp.equal(z.imag, 0)


def sinh(xp: Elementwise[A], z: Complex[A]) -> Complex[A]:
    x, y = z
    return Complex(_sinh(xp, x) * xp.math("cos", y), _cosh(xp, x) * xp.math("sin", y))


def cosh(xp: Elementwise[A], z: Complex[A]) -> Complex[A]:
    x, y = z
    return Complex(_cosh(xp, x) * xp.math("cos", y), _sinh(xp, x) * xp.math("sin", y))


def _sinh(xp: Elementwise[A], x: A) -> A:
    return (xp.math("expm1", x) - xp.math("expm1", -x)) / 2


def _cosh(xp: Elementwise[A], x: A) -> A:
    return (xp.math("exp", x) + xp.math("exp", -x)) / 2


def tanh(xp: Elementwise[A], z: Complex[A]) -> Complex[A]:
    """(tanh x + i tan y) / (1 + i tanh x tan y). No float is near enough to a pole to overflow."""
    x = xp.math("tanh", z.real)
    y = xp.math("sin", z.imag) / xp.math("cos", z.imag)
    divisor = (x * y) * (x * y) + 1
    return Complex(x * (y * y + 1) / divisor, y * (1 - x * x) / divisor)


def sin(xp: Elementwise[A], z: Complex[A]) -> Complex[A]:
    return sinh(xp, z.swapped()).swapped()


def cos(xp: Elementwise[A], z: Complex[A]) -> Complex[A]:
    return cosh(xp, z.swapped()).conj()


def tan(xp: Elementwise[A], z: Complex[A]) -> Complex[A]:
    return tanh(xp, z.swapped()).swapped()


def _roots_beside_one(xp: Elementwise[A], z: Complex[A]) -> tuple[Complex[A], Complex[A]]:
    """Those of 1 - z and 1 + z, from which Kahan's formulas get the inverse functions."""
    x, y = z
    return sqrt(xp, Complex(1 - x, -y)), sqrt(xp, Complex(x + 1, y))


def asin(xp: Elementwise[A], z: Complex[A]) -> Complex[A]:
    a, b = _roots_beside_one(xp, z)
    angle = xp.math("atan2", z.real, a.real * b.real - a.imag * b.imag)
    return Complex(angle, xp.math("asinh", a.real * b.imag - a.imag * b.real))


def acos(xp: Elementwise[A], z: Complex[A]) -> Complex[A]:
    a, b = _roots_beside_one(xp, z)
    angle = xp.math("atan2", a.real, b.real) * 2
    return Complex(angle, xp.math("asinh", b.real * a.imag - b.imag * a.real))


def atanh(xp: Elementwise[A], z: Complex[A]) -> Complex[A]:
    x, y = z
    width = absolute(x)
    distance = hypot(xp, 1 - width, y)
    real = xp.math("log1p", width * 4 / distance / distance) / 4
    size = hypot(xp, x, y)
    scale = xp.where(size < 1, 1, size)
    across = (1 - width) / scale * (width + 1) - y / scale * y
    return Complex(xp.where(x < 0, -real, real), xp.math("atan2", y * 2 / scale, across) / 2)


def asinh(xp: Elementwise[A], z: Complex[A]) -> Complex[A]:
    return asin(xp, z.swapped()).swapped()


def acosh(xp: Elementwise[A], z: Complex[A]) -> Complex[A]:
    angle, growth = acos(xp, z)
    return Complex(absolute(growth), times_sign_of(xp, angle, z.imag))


def atan(xp: Elementwise[A], z: Complex[A]) -> Complex[A]:
    return atanh(xp, z.swapped()).swapped()
