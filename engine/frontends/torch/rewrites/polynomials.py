"""Orthogonal polynomials, for degrees that are known only at run time."""

from collections.abc import Callable
from typing import Any

from passbench.engine.frontends.torch.rewrites.loops import repeated_while
from passbench.engine.frontends.torch.rewrites.rules import Value, rewrites, torch
from passbench.engine.frontends.torch.rewrites.special_functions import as_floats

_CHEBYSHEV = " ".join(
    f"special_{shifted}chebyshev_polynomial_{kind}"
    for shifted in ("", "shifted_")
    for kind in "tuvw"
)
_HIGHEST_RECURRED = 8
# From x, the degree n, and the polynomials of the degrees n and n - 1, that of the degree n + 1.
Recurrence = Callable[[Value, Value, Value, Value], Value]
_RECURRENCES: dict[str, Recurrence] = {
    "special_hermite_polynomial_h": lambda x, n, q, p: 2 * x * q - 2 * n * p,
    "special_hermite_polynomial_he": lambda x, n, q, p: x * q - n * p,
    "special_laguerre_polynomial_l": lambda x, n, q, p: ((2 * n + (1 - x)) * q - n * p) / (n + 1),
    "special_legendre_polynomial_p": lambda x, n, q, p: ((2 * n + 1) * x * q - n * p) / (n + 1),
}


def _recurred(recurrence: Recurrence, x: Value, degree: Value, before: Any = 0.0) -> Value:
    """From the constant 1, and the value `before` it at the degree -1."""

    def raise_degree(n: Value, q: Value, p: Value) -> list[Value]:
        return [torch.where(n < degree, recurrence(x, n.to(x.dtype), q, p), q), q]

    def goes_on(n: Value, q: Value, p: Value) -> Value:
        return (n + 1 < degree) & (q == q)

    start = torch.ones_like(x), torch.zeros_like(x) + before
    return torch.where(degree < 0, 0, repeated_while(goes_on, raise_degree, *start)[0])


def _at_ends(x: Value, degree: Value) -> Value:
    """x to the degree, for an x of 1 or -1."""
    return torch.where((x < 0) & ((degree * 0.5).floor() * 2 != degree), -1, 1)


@rewrites(" ".join(_RECURRENCES), takes_operator=True)
def by_recurrence(operator: Any, x: Value, degree: Value) -> Value:
    """Raise the degree step by step, with the polynomials' recurrence."""
    name = operator.overloadpacket.__name__
    x, degree = as_floats(x, degree)
    degree = degree.trunc()
    # Where the value never grows, a huge degree would not end in an overflow.
    is_steady = x == 0 if "laguerre" in name else (x.abs() == 1) & ("legendre" in name)
    is_steady = is_steady & (degree >= 0)
    result = _recurred(_RECURRENCES[name], x, torch.where(is_steady, 0, degree))
    return torch.where(is_steady, _at_ends(x, degree), result)


@rewrites(_CHEBYSHEV, takes_operator=True)
def chebyshev(operator: Any, x: Value, degree: Value) -> Value:
    """Use the recurrence, or between -1 and 1 and for a high degree the closed form."""
    name = operator.overloadpacket.__name__
    x, degree = as_floats(x, degree)
    degree = degree.trunc()
    x = 2 * x - 1 if "shifted" in name else x
    before = {"t": x, "u": 0.0, "v": 1.0, "w": -1.0}[name[-1]]
    is_closed = (x.abs() <= 1) & (degree > _HIGHEST_RECURRED)
    low = _recurred(lambda x, n, q, p: 2 * x * q - p, x, torch.where(is_closed, 0, degree), before)
    return torch.where(is_closed, _closed_form(name[-1], x, degree), low)


def _closed_form(kind: str, x: Value, degree: Value) -> Value:
    """A negative x is mirrored, which exchanges the third kind and the fourth."""
    size = x.abs()
    angle = torch.atan2(((1 - size) * (1 + size)).sqrt(), size)
    if kind == "t":
        result = (degree * angle).cos()
    elif kind == "u":
        result = torch.where(size == 1, degree + 1, ((degree + 1) * angle).sin() / angle.sin())
    else:
        phase = (degree + 0.5) * angle
        third = phase.cos() / (angle / 2).cos()
        fourth = torch.where(size == 1, 2 * degree + 1, phase.sin() / (angle / 2).sin())
        result = torch.where((x < 0) == (kind == "w"), third, fourth)
    return result * _at_ends(x, degree)
