"""Functions of complex numbers, as formulas in their real and imaginary parts.

None squares a part before it has scaled it, so a result that fits its type comes out right.
"""

import math
from collections.abc import Callable
from typing import Any

from passbench.engine.frontends.torch.rewrites.complex_numbers import Parts, joined, parts, times
from passbench.engine.frontends.torch.rewrites.elementwise import sign_bit
from passbench.engine.frontends.torch.rewrites.loops import repeated, slice_at
from passbench.engine.frontends.torch.rewrites.powers import as_tensor, whole_power
from passbench.engine.frontends.torch.rewrites.rules import Value, is_complex, rewrites, torch
from passbench.engine.frontends.torch.rewrites.scans import scanned
from passbench.engine.frontends.torch.rewrites.sizes import part_of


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


def _roots_beside_one(x: Value, y: Value) -> tuple[Parts, Parts]:
    """Those of 1 - z and 1 + z, from which Kahan's formulas get the inverse functions."""
    return _sqrt(1 - x, -y), _sqrt(1 + x, y)


def _asin(x: Value, y: Value) -> Parts:
    a, b = _roots_beside_one(x, y)
    return torch.atan2(x, a[0] * b[0] - a[1] * b[1]), (a[0] * b[1] - a[1] * b[0]).asinh()


def _acos(x: Value, y: Value) -> Parts:
    a, b = _roots_beside_one(x, y)
    return 2 * torch.atan2(a[0], b[0]), (b[0] * a[1] - b[1] * a[0]).asinh()


def _acosh(x: Value, y: Value) -> Parts:
    angle, growth = _acos(x, y)
    return growth.abs(), torch.where(sign_bit(y), -angle, angle)


def _atanh(x: Value, y: Value) -> Parts:
    size = x.abs()
    distance = torch.hypot(1 - size, y)
    real = (4 * size / distance / distance).log1p() / 4
    scale = torch.hypot(x, y).clamp(min=1)
    across = (1 - size) / scale * (1 + size) - y / scale * y
    return torch.where(x < 0, -real, real), torch.atan2(2 * y / scale, across) / 2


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
    "exp2": lambda x, y: _exp(x * math.log(2), y * math.log(2)),
    "asin": _asin,
    "acos": _acos,
    "atan": lambda x, y: _atanh(y, x)[::-1],
    "asinh": lambda x, y: _asin(y, x)[::-1],
    "acosh": _acosh,
    "atanh": _atanh,
    "sgn": lambda x, y: _divide((x, y), parts(torch.hypot(x, y) + ((x == 0) & (y == 0)))),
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
        x = z.to(torch.promote_types(z.dtype, torch.float32))
        return torch.where(x != x, x, (x < 0).to(x.dtype) * math.pi)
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
    dtype = torch.result_type(base, exponent)
    a, b = (parts(as_tensor(each, dtype)) for each in (base, exponent))
    real, imaginary = _exp(*times(_log(*a), b))
    is_one = (b[0] == 0) & (b[1] == 0)
    is_zero = (a[0] == 0) & (a[1] == 0) & (b[0] > 0)
    real = torch.where(is_one, 1, torch.where(is_zero, 0, real))
    return joined(real, torch.where(is_one | is_zero, 0, imaginary))


@rewrites("linalg_vector_norm", is_complex)
def complex_norm(z: Value, *arguments: Any, dtype: Any = None) -> Value:
    """Take the norm of the magnitudes."""
    return torch.linalg.vector_norm(magnitude(z.to(dtype or z.dtype)), *arguments)


@rewrites("cumprod", is_complex)
def running_complex_product(z: Value, axis: int, *, dtype: Any) -> Value:
    """Multiply in steps that double their reach."""
    z = z.to(dtype or z.dtype)
    if not z.is_complex():
        return z.cumprod(axis)
    return joined(*scanned(list(parts(z)), axis, times))


@rewrites("prod", is_complex)
def complex_product(
    z: Value, axis: int | None = None, keeps_axis: bool = False, *, dtype: Any
) -> Value:
    """Take the last of the running products."""
    if axis is None or not z.dim():
        z, axis, keeps_axis = z.reshape(z.numel()), 0, False
    products = running_complex_product(z, axis, dtype=dtype)
    last = part_of(products, axis, z.shape[axis] - 1, 1)
    return last if keeps_axis else last.squeeze(axis)


def _log_of_sum(a: Parts, b: Parts) -> Parts:
    is_larger = a[0] > b[0]
    top, low = (
        [torch.where(is_larger, *pair) for pair in zip(*order, strict=True)]
        for order in ((a, b), (b, a))
    )
    real, angle = _log1p(*_exp(low[0] - top[0], low[1] - top[1]))
    return top[0] + real, top[1] + angle


@rewrites("logaddexp", is_complex)
def complex_log_sum(a: Value, b: Value) -> Value:
    """Take the larger exponential out of the sum."""
    return joined(*_log_of_sum(parts(a), parts(b)))


@rewrites("logcumsumexp _logcumsumexp", is_complex)
def running_complex_log_sum(z: Value, axis: int) -> Value:
    """Add exponentials one by one, since each angle depends on the sum before it."""
    rows = torch.atleast_1d(z).movedim(axis, -1)
    places = torch.arange(rows.shape[-1])

    def add_next(k: Value, *sums: Value) -> list[Value]:
        earlier, own = ([slice_at(x, -1, at) for x in sums] for at in (k, k + 1))
        pairs = zip(_log_of_sum((own[0], own[1]), (earlier[0], earlier[1])), sums, strict=True)
        return [torch.where(places == k + 1, new, old) for new, old in pairs]

    sums = repeated(rows.shape[-1] - 1, add_next, *parts(rows))
    return joined(*sums).movedim(-1, axis).reshape(z.shape)
