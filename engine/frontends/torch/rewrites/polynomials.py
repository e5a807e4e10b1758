"""Chebyshev's polynomials of the four kinds, for degrees that are known only at run time."""

from typing import Any

from passbench.engine.frontends.torch.rewrites.rules import Value, rewrites, torch
from passbench.engine.frontends.torch.rewrites.special_functions import as_floats, fits_f32

_OPERATORS = " ".join(
    f"special_{shifted}chebyshev_polynomial_{kind}"
    for shifted in ("", "shifted_")
    for kind in "tuvw"
)


def _second_kind(x: Value, degree: Value) -> Value:
    """By its closed forms. It is 0 for the degree -1."""
    size, count = x.abs(), degree + 1
    root = ((1 - size) * (1 + size)).abs().sqrt()
    waving = (count * torch.atan2(root, size)).sin() / root
    growth = (count * (size + root).log()).exp()
    result = torch.where(size < 1, waving, (growth - 1 / growth) / (2 * root))
    return torch.where(size == 1, count, result) * torch.where((x < 0) & (degree % 2 == 1), -1, 1)


@rewrites(_OPERATORS, fits_f32, takes_operator=True)
def chebyshev(operator: Any, x: Value, degree: Value) -> Value:
    """Combine two polynomials of the second kind, which has a closed form."""
    name, x, degree = operator.overloadpacket.__name__, as_floats(x), as_floats(degree).trunc()
    x = 2 * x - 1 if "shifted" in name else x
    factor = {"t": -x, "u": 0, "v": -1, "w": 1}[name[-1]]
    result = _second_kind(x, degree) + factor * _second_kind(x, degree - 1)
    return torch.where(degree < 0, 0, result)
