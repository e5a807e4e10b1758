"""The gamma, error and zeta functions, to about the precision of f32. f64 is left alone."""

import math

from passbench.engine.frontends.torch.rewrites.calls import Call
from passbench.engine.frontends.torch.rewrites.rules import Value, rewrites, torch

# The asymptotic series below are exact in f32 once a recurrence has added this to the argument.
_SHIFT = 7
# The Bernoulli numbers B2, B4 and so on.
_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66)
_NEWTON_STEPS = 5


def fits_f32(call: Call) -> bool:
    """Real numbers, in float32 or a narrower type."""
    return not call.is_complex and all(tensor.dtype != "f64" for tensor in call.tensors)


def _shifts(x: Value) -> Value:
    """x, x + 1 and so on, along a new last axis."""
    return x[..., None] + torch.arange(_SHIFT)


def _fraction(x: Value) -> Value:
    """The distance from the nearest integer, with its sign."""
    return x - (x + 0.5).floor()


@rewrites("lgamma", fits_f32)
def log_gamma(x: Value) -> Value:
    """Compute the logarithm of the gamma function by Stirling's series."""
    x = x.float()
    positive = torch.where(x < 0, 1 - x, x)
    z = positive + _SHIFT
    series = (1 / 12 - (1 / 360 - 1 / 1260 / (z * z)) / (z * z)) / z
    stirling = (z - 0.5) * z.log() - z + math.log(2 * math.pi) / 2 + series
    result = stirling - _shifts(positive).log().sum(-1)
    reflected = math.log(math.pi) - (math.pi * _fraction(x)).sin().abs().log() - result
    return torch.where(x.abs() == math.inf, math.inf, torch.where(x < 0, reflected, result))


@rewrites("digamma", fits_f32)
def digamma(x: Value) -> Value:
    """Compute the digamma function by its asymptotic series."""
    x = x.float()
    positive = torch.where(x < 0, 1 - x, x)
    z = positive + _SHIFT
    series = (1 / 12 - (1 / 120 - 1 / 252 / (z * z)) / (z * z)) / (z * z)
    result = z.log() - 0.5 / z - series - _shifts(positive).reciprocal().sum(-1)
    angle = math.pi * _fraction(x)
    reflected = torch.where(angle == 0, math.nan, result - math.pi * angle.cos() / angle.sin())
    return torch.where(x < 0, reflected, result)


@rewrites("polygamma", fits_f32)
def polygamma(order: int, x: Value) -> Value:
    """Compute a derivative of the digamma function from the zeta function."""
    if not order:
        return digamma(x)
    return hurwitz_zeta(order + 1, x) * float((-1) ** (order + 1) * math.factorial(order))


@rewrites("special_zeta", fits_f32)
def hurwitz_zeta(power: Value, start: Value) -> Value:
    """Compute the zeta function by Euler and Maclaurin's sum."""
    s, q = torch.broadcast_tensors(as_floats(power), as_floats(start))
    # For a negative start, the terms before zero are a difference of two sums with positive ones.
    fraction, sign = q - q.floor(), 1 - 2 * (s % 2)
    starts = torch.stack([torch.where(q < 0, fraction, q), 1 - fraction, 1 - q.clamp(max=0)])
    after, from_zero, beyond = _zeta_of_positive(s, starts)
    negative = torch.where(s == s.floor(), after + sign * (from_zero - beyond), math.nan)
    result = torch.where(q > 0, after, torch.where(fraction == 0, math.inf, negative))
    return torch.where(s > 1, result, torch.where(s == 1, math.inf, math.nan))


def as_floats(value: Value) -> Value:
    return value.float() if isinstance(value, torch.Tensor) else torch.full((), float(value))


def _zeta_of_positive(s: Value, q: Value) -> Value:
    z = q + _SHIFT
    tail, factor = z / (s - 1) + 0.5, s / z
    for n, bernoulli in enumerate(_BERNOULLI, 1):
        tail = tail + factor * (bernoulli / math.factorial(2 * n))
        factor = factor * (s + 2 * n - 1) * (s + 2 * n) / (z * z)
    return (-s[..., None] * _shifts(q).log()).exp().sum(-1) + (-s * z.log()).exp() * tail


def _scaled_erfc_of_positive(x: Value) -> Value:
    """From 1 on, this is the trapezoidal rule on 2x/pi times exp(-t^2) / (t^2 + x^2)."""
    step = 0.35
    squares, column = (torch.arange(1, 13) * step) ** 2, x[..., None]
    total = 1 / x + 2 * ((-squares).exp() / (squares / column + column)).sum(-1)
    return torch.where(x < 1, (x * x).exp() * (1 - x.erf()), total * (step / math.pi))


@rewrites("special_erfcx", fits_f32)
def scaled_erfc(x: Value) -> Value:
    """Compute the scaled complementary error function by quadrature."""
    x = x.float()
    result = _scaled_erfc_of_positive(x.abs())
    return torch.where(x < 0, 2 * (x * x).exp() - result, result)


@rewrites("erfc", fits_f32)
def erfc(x: Value) -> Value:
    """Compute the complementary error function by quadrature, which keeps its small values."""
    x = x.float()
    result = (-x * x).exp() * _scaled_erfc_of_positive(x.abs())
    return torch.where(x < 0, 2 - result, result)


def _inverse_of_positive(erf: Value, erfc: Value) -> Value:
    """The x that has these two values, by Newton's method on the logarithm of erfc."""
    target, slope = erfc.log(), math.sqrt(math.pi) / 2
    x = (-target).sqrt()
    for _ in range(_NEWTON_STEPS):
        scaled = _scaled_erfc_of_positive(x)
        x = x + (scaled.log() - x * x - target) * scaled * slope
    # Near zero, only erf has the digits.
    x = torch.where(erf < 0.5, x - (x.erf() - erf) * (x * x).exp() * slope, x)
    return torch.where(erfc == 0, math.inf, torch.where(erf < 1e-4, erf * slope, x))


@rewrites("erfinv", fits_f32)
def inverse_erf(y: Value) -> Value:
    """Invert the error function by Newton's method."""
    y = y.float()
    x = _inverse_of_positive(y.abs(), 1 - y.abs())
    return torch.where(y < 0, -x, x)


@rewrites("special_ndtri", fits_f32)
def normal_quantile(p: Value) -> Value:
    """Invert the normal distribution by Newton's method."""
    p = p.float()
    x = _inverse_of_positive((2 * p - 1).abs(), 2 * torch.minimum(p, 1 - p)) * math.sqrt(2)
    return torch.where(p < 0.5, -x, x)
