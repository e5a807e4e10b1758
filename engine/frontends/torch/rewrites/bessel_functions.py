"""Bessel's and Airy's functions: an integral for small arguments, and a series for large."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from numpy.polynomial.legendre import leggauss

from passbench.engine.frontends.torch.rewrites.rules import Value, rewrites, torch
from passbench.engine.frontends.torch.rewrites.special_functions import (
    as_floats,
    is_double,
    polynomial,
)


@dataclass(frozen=True)
class _Precision:
    """An integral has so many `nodes`, and ends where its integrand has fallen to exp(-decay).

    From `large` on, so many `terms` of the asymptotic series are exact.
    """

    nodes: int
    decay: int
    large: int
    terms: int


def _precision_of(x: Value) -> _Precision:
    if is_double(x):
        return _Precision(nodes=128, decay=40, large=25, terms=16)
    return _Precision(nodes=48, decay=20, large=12, terms=6)


def _is_small(x: Value) -> Value:
    return x.abs() < _precision_of(x).large


def _integral(integrand: Callable[[Value], Value], end: Value, like: Value) -> Value:
    """From 0, by Gauss and Legendre's rule. The integrand gets the nodes along a last axis."""
    rule = leggauss(_precision_of(like).nodes)
    nodes, weights = (torch.tensor(each.tolist(), dtype=like.dtype) for each in rule)
    return (integrand((nodes + 1) / 2 * end) * (weights / 2 * end)).sum(-1)


def _hankel_terms(order: float, x: Value) -> list[Value]:
    """Those of the asymptotic series, which the four kinds add up with different signs."""
    terms = [torch.ones_like(x)]
    for k in range(1, _precision_of(x).terms + 1):
        terms.append(terms[-1] * ((4 * order**2 - (2 * k - 1) ** 2) / (8 * k)) / x)
    return terms


def _order_of(operator: Any) -> int:
    return int("1" in str(operator))


def _waves(order: float, x: Value) -> tuple[Value, Value]:
    """J and Y for a large x."""
    terms, phase = _hankel_terms(order, x), (2 * order + 1) * math.pi / 4
    p, q = (sum(t * (-1) ** k for k, t in enumerate(terms[first::2])) for first in (0, 1))
    # Subtracting the phase from x would round it.
    cos = x.cos() * math.cos(phase) + x.sin() * math.sin(phase)
    sin = x.sin() * math.cos(phase) - x.cos() * math.sin(phase)
    amplitude = (2 / math.pi / x).sqrt()
    return amplitude * (p * cos - q * sin), amplitude * (p * sin + q * cos)


@rewrites("special_bessel_j0 special_bessel_j1", takes_operator=True)
def bessel_j(operator: Any, x: Value) -> Value:
    """Compute a Bessel function of the first kind by quadrature."""
    order = _order_of(operator)
    (x,) = as_floats(x)

    def integrand(t: Value) -> Value:
        angle = x[..., None] * t.sin()
        return t.sin() * angle.sin() if order else angle.cos()

    large = _waves(order, x.abs())[0] * (x.sign() if order else 1)
    return torch.where(_is_small(x), _integral(integrand, math.pi, x) / math.pi, large)


@rewrites("special_bessel_y0 special_bessel_y1", takes_operator=True)
def bessel_y(operator: Any, x: Value) -> Value:
    """Compute a Bessel function of the second kind by quadrature."""
    order = _order_of(operator)
    (x,) = as_floats(x)
    column = x[..., None]

    def decaying(t: Value) -> Value:
        sinh = (t.exp() - (-t).exp()) / 2
        return 2 * (sinh if order else 1) * (-column * sinh).exp()

    waving = _integral(lambda t: (column * t.sin() - order * t).sin(), math.pi, x)
    end = (1 + 2 * _precision_of(x).decay / column).log()
    small = (waving - _integral(decaying, end, x)) / math.pi
    result = torch.where(_is_small(x), small, _waves(order, x)[1])
    return _on_positive(x, result, -math.inf)


def _on_positive(x: Value, result: Value, at_zero: float) -> Value:
    return torch.where(x > 0, result, torch.where(x == 0, at_zero, math.nan))


@rewrites(
    "i0 special_i0e special_i1 special_i1e special_modified_bessel_i0 special_modified_bessel_i1",
    takes_operator=True,
)
def bessel_i(operator: Any, x: Value) -> Value:
    """Compute a modified Bessel function of the first kind by quadrature."""
    order = _order_of(operator)
    (x,) = as_floats(x)
    size = x.abs()
    column = size[..., None]

    def integrand(t: Value) -> Value:
        return (column * (t.cos() - 1)).exp() * (column * t.sin() ** 2 if order else 1)

    series = sum(term * (-1) ** k for k, term in enumerate(_hankel_terms(order, size)))
    large = series / (2 * math.pi * size).sqrt()
    scaled = torch.where(_is_small(x), _integral(integrand, math.pi, x) / math.pi, large)
    scaled = scaled * x.sign() if order else scaled
    return scaled if f"i{order}e" in str(operator) else scaled * size.exp()


@rewrites(
    """special_modified_bessel_k0 special_scaled_modified_bessel_k0
    special_modified_bessel_k1 special_scaled_modified_bessel_k1""",
    takes_operator=True,
)
def bessel_k(operator: Any, x: Value) -> Value:
    """Compute a modified Bessel function of the second kind by quadrature."""
    order = _order_of(operator)
    (x,) = as_floats(x)
    scaled = _on_positive(x, _scaled_k(order, x), math.inf)
    return scaled if "scaled" in str(operator) else scaled * (-x).exp()


def _scaled_k(order: float, x: Value) -> Value:
    column = x[..., None]

    def cosh(t: Value) -> Value:
        return (t.exp() + (-t).exp()) / 2

    def integrand(t: Value) -> Value:
        return (column * (1 - cosh(t))).exp() * (cosh(order * t) if order else 1)

    large = sum(_hankel_terms(order, x)) * (math.pi / 2 / x).sqrt()
    small = _integral(integrand, (2 + 2 * _precision_of(x).decay / column).log(), x)
    return torch.where(_is_small(x), small, large)


def _airy_near_zero(x: Value) -> Value:
    """Its power series."""
    value = 3 ** (-2 / 3) / math.gamma(2 / 3)
    slope = -(3 ** (-1 / 3)) / math.gamma(1 / 3)
    even, odd = [value], [slope]
    for n in range(3, 30, 3):
        even.append(even[-1] / (n * (n - 1)))
        odd.append(odd[-1] / (n * (n + 1)))
    cube = x * x * x
    return polynomial(even, cube) + x * polynomial(odd, cube)


def _thirds(x: Value) -> Value:
    """The sum of J at the orders 1/3 and -1/3, by Schlaefli's integral for a small x."""
    column = x[..., None]

    def decaying(t: Value) -> Value:
        return (-column * (t.exp() - (-t).exp()) / 2).exp() * ((t / 3).exp() - (-t / 3).exp())

    waving = _integral(lambda t: 2 * (t / 3).cos() * (column * t.sin()).cos(), math.pi, x)
    end = (1 + 2 * _precision_of(x).decay / column).log()
    small = (waving + math.sqrt(0.75) * _integral(decaying, end, x)) / math.pi
    first_kind, second_kind = _waves(1 / 3, x)
    return torch.where(_is_small(x), small, 1.5 * first_kind - math.sqrt(0.75) * second_kind)


@rewrites("special_airy_ai")
def airy(x: Value) -> Value:
    """Compute Airy's function from Bessel functions of the order 1/3."""
    (x,) = as_floats(x)
    root = x.abs().sqrt()
    argument = x.abs() * root * 2 / 3
    falling = root / (math.pi * math.sqrt(3)) * _scaled_k(1 / 3, argument) * (-argument).exp()
    far = torch.where(x > 0, falling, root / 3 * _thirds(argument))
    far = torch.where((argument == math.inf) & (x > 0) & (x < math.inf), 0, far)
    return torch.where(x.abs() < 1, _airy_near_zero(x), far)


@rewrites("special_spherical_bessel_j0")
def spherical_bessel(x: Value) -> Value:
    """Divide the sine by its argument."""
    (x,) = as_floats(x)
    return torch.where(x == 0, 1, torch.where(x.abs() == math.inf, 0, x.sin() / x))
