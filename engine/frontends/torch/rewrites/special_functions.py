"""The gamma, error and zeta functions. Those of f64 are computed in f64, and all others in f32."""

import math
from typing import Any

from passbench.engine.frontends.torch.rewrites.loops import repeated, repeated_while
from passbench.engine.frontends.torch.rewrites.rules import Value, rewrites, torch

# The asymptotic series below are exact once a recurrence has added this to the argument.
_SHIFT = 8
# The Bernoulli numbers B2, B4 and so on. f32 needs the first four.
_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510)
_NEWTON_STEPS = 6
# From this shape on, the gamma distribution is as good as normal in the cube root.
_NEARLY_NORMAL = 1e7


def as_floats(*operands: Any) -> list[Value]:
    """Tensors and numbers, as tensors of one shape in the type that they are computed in."""
    dtype = torch.result_type(operands[0], operands[-1])
    dtype = torch.float64 if dtype == torch.float64 else torch.float32
    tensors = (
        x.to(dtype) if isinstance(x, torch.Tensor) else torch.full((), x, dtype=dtype)
        for x in operands
    )
    return list(torch.broadcast_tensors(*tensors))


def is_double(x: Value) -> bool:
    return bool(x.dtype == torch.float64)


def _bernoulli(x: Value) -> list[tuple[int, float]]:
    """Each with its even index."""
    numbers = _BERNOULLI if is_double(x) else _BERNOULLI[:4]
    return [(2 * n, number) for n, number in enumerate(numbers, 1)]


def polynomial(coefficients: list[float], x: Any) -> Any:
    """The constant term is the first."""
    total = coefficients[-1]
    for coefficient in reversed(coefficients[:-1]):
        total = total * x + coefficient
    return total


def _shifts(x: Value) -> Value:
    """x, x + 1 and so on, along a new last axis."""
    return x[..., None] + torch.arange(_SHIFT)


def _fraction(x: Value) -> Value:
    """The distance from the nearest integer, with its sign."""
    return x - x.round()


def _stirling_series(z: Any, like: Value) -> Any:
    return polynomial([b / (n * (n - 1)) for n, b in _bernoulli(like)], 1 / (z * z)) / z


def _log_gamma_of_positive(x: Value, excess: Value) -> Value:
    """`excess` is x - 1. Each term is its difference from that at 1, so that little cancels."""
    z = x + _SHIFT
    base = 1 + _SHIFT
    stirling = (base - 0.5) * (excess / base).log1p() + excess * (z.log() - 1)
    series = _stirling_series(z, x) - _stirling_series(torch.full_like(z, base), x)
    shifts = (excess[..., None] / torch.arange(2, base)).log1p().sum(-1)
    first = torch.where(x < 0.5, x.log(), excess.log1p())
    return torch.where(x == 2, 0, stirling + series - shifts - first)


@rewrites("lgamma")
def log_gamma(x: Value) -> Value:
    """Compute the logarithm of the gamma function by Stirling's series."""
    (x,) = as_floats(x)
    result = _log_gamma_of_positive(torch.where(x < 0, 1 - x, x), torch.where(x < 0, -x, x - 1))
    reflected = math.log(math.pi) - (math.pi * _fraction(x)).sin().abs().log() - result
    return torch.where(x.abs() == math.inf, math.inf, torch.where(x < 0, reflected, result))


@rewrites("digamma")
def digamma(x: Value) -> Value:
    """Compute the digamma function by its asymptotic series."""
    (x,) = as_floats(x)
    positive = torch.where(x < 0, 1 - x, x)
    z = positive + _SHIFT
    series = polynomial([0, *(b / n for n, b in _bernoulli(x))], 1 / (z * z))
    result = z.log() - 0.5 / z - series - _shifts(positive).reciprocal().sum(-1)
    angle = math.pi * _fraction(x)
    reflected = torch.where(angle == 0, math.nan, result - math.pi * angle.cos() / angle.sin())
    return torch.where(x < 0, reflected, result)


@rewrites("polygamma")
def polygamma(order: int, x: Value) -> Value:
    """Compute a derivative of the digamma function from the zeta function."""
    if not order:
        return digamma(x)
    return hurwitz_zeta(order + 1, x) * float((-1) ** (order + 1) * math.factorial(order))


@rewrites("special_zeta")
def hurwitz_zeta(power: Value, start: Value) -> Value:
    """Compute the zeta function by Euler and Maclaurin's sum."""
    s, q = as_floats(power, start)
    # For a negative start, the terms before zero are a difference of two sums with positive ones.
    fraction, sign = q - q.floor(), 1 - 2 * (s % 2)
    starts = torch.stack([torch.where(q < 0, fraction, q), q.floor() + 1 - q, 1 - q.clamp(max=0)])
    after, from_zero, beyond = _zeta_of_positive(s, starts)
    negative = torch.where(s == s.floor(), after + sign * (from_zero - beyond), math.nan)
    result = torch.where(q > 0, after, torch.where(fraction == 0, math.inf, negative))
    return torch.where(s > 1, result, torch.where(s == 1, math.inf, math.nan))


def _zeta_of_positive(s: Value, q: Value) -> Value:
    z = q + _SHIFT
    tail, factor = z / (s - 1) + 0.5, s / z
    for n, bernoulli in _bernoulli(s):
        tail = tail + factor * (bernoulli / math.factorial(n))
        factor = factor * (s + n - 1) / z * (s + n) / z
    last = (-s * z.log()).exp()
    return (-s[..., None] * _shifts(q).log()).exp().sum(-1) + torch.where(last > 0, last * tail, 0)


def _gamma_density(a: Value, x: Value) -> Value:
    """x^a exp(-x) / gamma(a). For a large a, the large terms of its logarithm are cancelled."""
    plain = a * x.log() - x - _log_gamma_of_positive(a, a - 1)
    excess = (x - a) / a
    # log(1 + e) - e is 2 atanh(t) - e, whose first term is t times -e.
    t = excess / (2 + excess)
    rest = polynomial([2 / (2 * n + 3) for n in range(12)], t * t)
    loss = torch.where(t.abs() < 0.2, t * (t * t * rest - excess), (x / a).log() - excess)
    cancelled = a * loss + 0.5 * (a / (2 * math.pi)).log() - _stirling_series(a, a)
    return torch.where(a < _SHIFT, plain, cancelled).exp()


def _gamma_ratio(a: Value, x: Value, is_lower: Value, is_wanted: Value) -> Value:
    """The lower share over the density by its series, or the upper by its continued fraction."""
    epsilon = torch.finfo(a.dtype).eps
    first = x - a + 1

    def add_term(step: Value, total: Value, term: Value, d: Value) -> list[Value]:
        """The fraction is summed in Steed's way, in which `d` is a ratio of two denominators."""
        n = (step + 1).to(a.dtype)
        numerator = n * (a - n)
        following = 1 / (first + 2 * n + numerator * d)
        term = term * torch.where(is_lower, x / (a + n), -numerator * d * following)
        return [total + term, term, following]

    def goes_on(step: Value, total: Value, term: Value, d: Value) -> Value:
        return is_wanted & (term.abs() > total * (epsilon / 8))

    start = 1 / torch.where(is_lower, a, first)
    return repeated_while(goes_on, add_term, start, start, 1 / first)[0]


def _upper_share_of_small(a: Value, x: Value) -> Value:
    """For an `a` below 1 and an x below 2, where the lower share may be too near to 1."""
    logarithm = a * x.log() - _log_gamma_of_positive(1 + a, a)
    series: Value = 0
    for n in range(22 if is_double(x) else 14, 0, -1):
        series = (series + 1 / (a + n)) * x * (-1 / n)
    return -logarithm.expm1() - logarithm.exp() * a * series


@rewrites("igamma igammac", takes_operator=True)
def incomplete_gamma(operator: Any, a: Value, x: Value) -> Value:
    """Compute the smaller share of the gamma distribution by a continued fraction."""
    a, x = as_floats(a, x)
    is_lower = x < a + 1
    density = _gamma_density(a, x)
    is_wanted = (density > 0) & (a < _NEARLY_NORMAL)
    share = torch.where(is_wanted, density * _gamma_ratio(a, x, is_lower, is_wanted), 0)
    deviation = (((x - a) / a).log1p() / 3).expm1() + 1 / (9 * a)
    normal = erfc(torch.where(is_lower, -deviation, deviation) * (4.5 * a).sqrt()) / 2
    share = torch.where((a >= _NEARLY_NORMAL) & (density > 0), normal, share)
    if "igammac" in str(operator):
        result = torch.where(is_lower, 1 - share, share)
        result = torch.where(is_lower & (a < 1), _upper_share_of_small(a, x), result)
    else:
        # With the shape 0, all of the distribution lies at 0.
        result = torch.where(is_lower & (a > 0), share, 1 - share)
    is_defined = (a >= 0) & (x >= 0) & (a + x > 0) & (torch.minimum(a, x) < math.inf)
    return torch.where(is_defined, result, math.nan)


def _scaled_erfc_of_positive(x: Value) -> Value:
    """From 1 on, this is the trapezoidal rule on 2x/pi times exp(-t^2) / (t^2 + x^2)."""
    step, count = (0.17, 36) if is_double(x) else (0.35, 12)
    squares = (torch.arange(1, count + 1).to(x.dtype) * step) ** 2
    column = x[..., None]
    total = 1 / x + 2 * ((-squares).exp() / (squares / column + column)).sum(-1)
    return torch.where(x < 1, (x * x).exp() * (1 - x.erf()), total * (step / math.pi))


@rewrites("special_erfcx")
def scaled_erfc(x: Value) -> Value:
    """Compute the scaled complementary error function by quadrature."""
    (x,) = as_floats(x)
    result = _scaled_erfc_of_positive(x.abs())
    return torch.where(x < 0, 2 * (x * x).exp() - result, result)


@rewrites("erfc")
def erfc(x: Value) -> Value:
    """Compute the complementary error function by quadrature, which keeps its small values."""
    (x,) = as_floats(x)
    result = (-x * x).exp() * _scaled_erfc_of_positive(x.abs())
    return torch.where(x < 0, 2 - result, result)


def _inverse_of_positive(erf: Value, erfc: Value) -> Value:
    """The x that has these two values, by Newton's method on the logarithm of erfc."""
    target = erfc.log()
    slope = math.sqrt(math.pi) / 2

    def improve(step: Value, x: Value) -> list[Value]:
        scaled = _scaled_erfc_of_positive(x)
        return [x + (scaled.log() - x * x - target) * scaled * slope]

    (x,) = repeated(_NEWTON_STEPS, improve, (-target).sqrt())
    # Near zero, only erf has the digits.
    x = torch.where(erf < 0.5, x - (x.erf() - erf) * (x * x).exp() * slope, x)
    tiny = erf * slope * (1 + math.pi / 12 * erf * erf)
    return torch.where(erfc == 0, math.inf, torch.where(erf < 1e-4, tiny, x))


@rewrites("erfinv")
def inverse_erf(y: Value) -> Value:
    """Invert the error function by Newton's method."""
    (y,) = as_floats(y)
    x = _inverse_of_positive(y.abs(), 1 - y.abs())
    return torch.where(y < 0, -x, x)


@rewrites("special_ndtri")
def normal_quantile(p: Value) -> Value:
    """Invert the normal distribution by Newton's method."""
    (p,) = as_floats(p)
    x = _inverse_of_positive((2 * p - 1).abs(), 2 * torch.minimum(p, 1 - p)) * math.sqrt(2)
    return torch.where(p < 0.5, -x, x)
