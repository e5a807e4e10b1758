"""Bessel functions of order 0 and 1: an integral for small arguments, and a series for large."""

import math
from collections.abc import Callable
from typing import Any

from numpy.polynomial.legendre import leggauss

from passbench.engine.frontends.torch.rewrites.rules import Value, rewrites, torch
from passbench.engine.frontends.torch.rewrites.special_functions import fits_f32

_NODES = 32
# From here on, the asymptotic series is exact in f32.
_LARGE = 12
# An integrand that has fallen to exp(-_DECAY) counts as 0.
_DECAY = 20


def _integral(integrand: Callable[[Value], Value], end: Value) -> Value:
    """From 0, by Gauss and Legendre's rule. The integrand gets the nodes along a last axis."""
    nodes, weights = (torch.tensor(each.tolist()) for each in leggauss(_NODES))
    return (integrand((nodes + 1) / 2 * end) * (weights / 2 * end)).sum(-1)


def _hankel_terms(order: int, x: Value) -> list[Value]:
    """Those of the asymptotic series, which the four kinds add up with different signs."""
    terms = [torch.ones_like(x)]
    for k in range(1, 7):
        terms.append(terms[-1] * ((4 * order**2 - (2 * k - 1) ** 2) / (8 * k)) / x)
    return terms


def _order_of(operator: Any) -> int:
    return int("1" in str(operator))


def _waves(order: int, x: Value) -> tuple[Value, Value]:
    """J and Y for a large x."""
    terms, phase = _hankel_terms(order, x), (2 * order + 1) * math.pi / 4
    p, q = (sum(t * (-1) ** k for k, t in enumerate(terms[first::2])) for first in (0, 1))
    # Subtracting the phase from x would round it.
    cos = x.cos() * math.cos(phase) + x.sin() * math.sin(phase)
    sin = x.sin() * math.cos(phase) - x.cos() * math.sin(phase)
    amplitude = (2 / math.pi / x).sqrt()
    return amplitude * (p * cos - q * sin), amplitude * (p * sin + q * cos)


@rewrites("special_bessel_j0 special_bessel_j1", fits_f32, takes_operator=True)
def bessel_j(operator: Any, x: Value) -> Value:
    """Compute a Bessel function of the first kind by quadrature."""
    order, x = _order_of(operator), x.float()

    def integrand(t: Value) -> Value:
        angle = x[..., None] * t.sin()
        return t.sin() * angle.sin() if order else angle.cos()

    large = _waves(order, x.abs())[0] * (x.sign() if order else 1)
    return torch.where(x.abs() < _LARGE, _integral(integrand, math.pi) / math.pi, large)


@rewrites("special_bessel_y0 special_bessel_y1", fits_f32, takes_operator=True)
def bessel_y(operator: Any, x: Value) -> Value:
    """Compute a Bessel function of the second kind by quadrature."""
    order, x = _order_of(operator), x.float()
    column = x[..., None]

    def decaying(t: Value) -> Value:
        sinh = (t.exp() - (-t).exp()) / 2
        return 2 * (sinh if order else 1) * (-column * sinh).exp()

    waving = _integral(lambda t: (column * t.sin() - order * t).sin(), math.pi)
    small = (waving - _integral(decaying, (1 + 2 * _DECAY / column).log())) / math.pi
    result = torch.where(x < _LARGE, small, _waves(order, x)[1])
    return _on_positive(x, result, -math.inf)


def _on_positive(x: Value, result: Value, at_zero: float) -> Value:
    return torch.where(x > 0, result, torch.where(x == 0, at_zero, math.nan))


@rewrites(
    "i0 special_i0e special_i1 special_i1e special_modified_bessel_i0 special_modified_bessel_i1",
    fits_f32,
    takes_operator=True,
)
def bessel_i(operator: Any, x: Value) -> Value:
    """Compute a modified Bessel function of the first kind by quadrature."""
    order, size = _order_of(operator), x.float().abs()
    column = size[..., None]

    def integrand(t: Value) -> Value:
        return (column * (t.cos() - 1)).exp() * (column * t.sin() ** 2 if order else 1)

    series = sum(term * (-1) ** k for k, term in enumerate(_hankel_terms(order, size)))
    large = series / (2 * math.pi * size).sqrt()
    scaled = torch.where(size < _LARGE, _integral(integrand, math.pi) / math.pi, large)
    scaled = scaled * x.sign() if order else scaled
    return scaled if f"i{order}e" in str(operator) else scaled * size.exp()


@rewrites(
    """special_modified_bessel_k0 special_scaled_modified_bessel_k0
    special_modified_bessel_k1 special_scaled_modified_bessel_k1""",
    fits_f32,
    takes_operator=True,
)
def bessel_k(operator: Any, x: Value) -> Value:
    """Compute a modified Bessel function of the second kind by quadrature."""
    order, x = _order_of(operator), x.float()
    column = x[..., None]

    def integrand(t: Value) -> Value:
        cosh = (t.exp() + (-t).exp()) / 2
        return (column * (1 - cosh)).exp() * (cosh if order else 1)

    large = sum(_hankel_terms(order, x)) * (math.pi / 2 / x).sqrt()
    small = _integral(integrand, (2 + 2 * _DECAY / column).log())
    scaled = _on_positive(x, torch.where(x < _LARGE, small, large), math.inf)
    return scaled if "scaled" in str(operator) else scaled * (-x).exp()


@rewrites("special_spherical_bessel_j0")
def spherical_bessel(x: Value) -> Value:
    """Divide the sine by its argument."""
    return torch.where(x == 0, 1, torch.where(x.abs() == math.inf, 0, x.sin() / x))
