"""Functions of complex numbers, as formulas in their real and imaginary parts.

None squares a part before it has scaled it, so a result that fits its type comes out right.
"""

import math
from collections.abc import Callable
from typing import Any

from passbench.engine.frontends.torch.rewrites.complex_numbers import Parts, joined, parts, times
from passbench.engine.frontends.torch.rewrites.elementwise import sign_bit
from passbench.engine.frontends.torch.rewrites.powers import whole_power
from passbench.engine.frontends.torch.rewrites.rules import Value, is_complex, rewrites, torch


def _divide(a: Parts, b: Parts) -> Parts:
    scale = torch.maximum(b[0].abs(), b[1].abs())
    x, y = b[0] / scale, b[1] / scale
    divisor = b[0] * x + b[1] * y
    real = torch.where(scale == 0, a[0] / scale, (a[0] * x + a[1] * y) / divisor)
    imaginary = torch.where(scale == 0, a[1] / scale, (a[1] * x - a[0] * y) / divisor)
    return real, imaginary


def _inverse(x: Value, y: Value) -> Parts:
    return _divide((torch.ones_like(x), torch.zeros_like(y)), (x, y))


def _exp(x: Value, y: Value) -> Parts:
    return x.exp() * y.cos(), torch.where(y == 0, y, x.exp() * y.sin())


def _expm1(x: Value, y: Value) -> Parts:
    half = (y * 0.5).sin()
    return x.expm1() * y.cos() - 2 * half * half, _exp(x, y)[1]


def _log(x: Value, y: Value, base: float = math.e) -> Parts:
    return torch.hypot(x, y).log() / math.log(base), torch.atan2(y, x) / math.log(base)


def _log1p(x: Value, y: Value) -> Parts:
    real, angle = _log(x + 1, y)
    near_zero = 0.5 * (x * (x + 2) + y * y).log1p()
    return torch.where(torch.hypot(x, y) < 0.5, near_zero, real), angle


def _sqrt(x: Value, y: Value) -> Parts:
    large = (x.abs() * 0.5 + torch.hypot(x * 0.5, y * 0.5)).sqrt()
    small = torch.where(large == 0, 0, y.abs() / (2 * large))
    imaginary = torch.where(x < 0, large, small)
    return torch.where(x < 0, small, large), torch.where(sign_bit(y), -imaginary, imaginary)


def _tanh(x: Value, y: Value) -> Parts:
    real, imaginary = x.tanh(), y.sin() / y.cos()
    return _divide((real, imaginary), (torch.ones_like(x), real * imaginary))


def _sigmoid(x: Value, y: Value) -> Parts:
    real, imaginary = _exp(-x, -y)
    return _inverse(real + 1, imaginary)


def _sinh(x: Value) -> Value:
    return (x.expm1() - (-x).expm1()) / 2


def _cosh(x: Value) -> Value:
    return (x.exp() + (-x).exp()) / 2


# From the real and the imaginary part of the operand, those of the result.
_FORMULAS: dict[str, Callable[[Value, Value], Parts]] = {
    "reciprocal": _inverse,
    "exp": _exp,
    "expm1": _expm1,
    "log": _log,
    "log2": lambda x, y: _log(x, y, 2),
    "log10": lambda x, y: _log(x, y, 10),
    "log1p": _log1p,
    "sqrt": _sqrt,
    "rsqrt": lambda x, y: _inverse(*_sqrt(x, y)),
    "sin": lambda x, y: (x.sin() * _cosh(y), x.cos() * _sinh(y)),
    "cos": lambda x, y: (x.cos() * _cosh(y), -x.sin() * _sinh(y)),
    "tan": lambda x, y: _tanh(y, x)[::-1],
    "sinh": lambda x, y: (_sinh(x) * y.cos(), _cosh(x) * y.sin()),
    "cosh": lambda x, y: (_cosh(x) * y.cos(), _sinh(x) * y.sin()),
    "tanh": _tanh,
    "sigmoid": _sigmoid,
}


@rewrites(" ".join(_FORMULAS), is_complex, takes_operator=True)
def function_of_parts(operator: Any, z: Value) -> Value:
    """Compute a function of a complex number by its formula in real ones."""
    return joined(*_FORMULAS[operator.overloadpacket.__name__](*parts(z)))


@rewrites("abs", is_complex)
def magnitude(z: Value) -> Value:
    """Compute a complex number's magnitude from its parts."""
    return torch.hypot(*parts(z))


@rewrites("angle")
def angle(z: Value) -> Value:
    """Compute a number's angle from its parts."""
    if not z.is_complex():
        return torch.where(z != z, z, torch.where(z < 0, math.pi, 0.0))
    real, imaginary = parts(z)
    return torch.atan2(imaginary, real)


@rewrites("div.Tensor div.Scalar", is_complex)
def divide_complex(a: Value, b: Value) -> Value:
    """Divide complex numbers by their parts."""
    if not (isinstance(b, torch.Tensor) and b.is_complex()):
        return joined(*(part / b for part in parts(a)))
    return joined(*_divide(parts(a), parts(b)))


@rewrites("pow", is_complex)
def complex_power(base: Any, exponent: Any) -> Value:
    """Multiply for a whole exponent, and else go by way of the logarithm."""
    if isinstance(exponent, int | float) and exponent % 1 == 0:
        one = parts(torch.ones_like(parts(base)[0]))
        power = whole_power(parts(base), abs(int(exponent)), times, one)
        return joined(*(_inverse(*power) if exponent < 0 else power))
    if isinstance(exponent, float) and abs(exponent) == 0.5:
        return base.sqrt() if exponent > 0 else base.rsqrt()
    a, b = (
        parts(each if isinstance(each, torch.Tensor) else torch.full((), float(each)))
        for each in (base, exponent)
    )
    real, imaginary = _exp(*times(_log(*a), b))
    is_one = (b[0] == 0) & (b[1] == 0)
    is_zero = (a[0] == 0) & (a[1] == 0) & (b[0] > 0)
    real = torch.where(is_one, 1, torch.where(is_zero, 0, real))
    return joined(real, torch.where(is_one | is_zero, 0, imaginary))


@rewrites("linalg_vector_norm", is_complex)
def complex_norm(z: Value, *arguments: Any, dtype: Any = None) -> Value:
    """Take the norm of the magnitudes."""
    return torch.linalg.vector_norm(magnitude(z), *arguments)
