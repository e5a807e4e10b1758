"""Copies, splits and strides: ops that speak of how a tensor lies in memory."""

import itertools
import math
from typing import Any

from passbench.engine.frontends.torch.rewrites.calls import Call
from passbench.engine.frontends.torch.rewrites.rules import Value, aten, is_real, rewrites, torch

_VIEWS = """
    alias as_strided detach diagonal expand narrow permute select slice split split_with_sizes
    squeeze t transpose unbind unfold unsqueeze view
"""


@rewrites(" ".join(f"{name}_copy" for name in _VIEWS.split()), takes_operator=True)
def view_for_copy(operator: Any, *arguments: Any, **keywords: Any) -> Value:
    """Use the view itself, since nothing writes to a tensor here."""
    name, _, overload = operator.__name__.partition(".")
    return getattr(getattr(aten, name.removesuffix("_copy")), overload)(*arguments, **keywords)


@rewrites("expand", lambda call: call.arguments[2])
def explicit_expand(x: Value, sizes: list[Any], *, implicit: bool) -> Value:
    """Drop the flag `implicit`, which changes no value and which IREE does not lower."""
    return x.expand(sizes)


def _has_own_layout(call: Call) -> bool:
    sizes, strides = call.arguments[:2]
    if call.operator == "aten.empty_strided" and all(isinstance(size, int) for size in sizes):
        plain = tuple(math.prod(sizes[axis + 1 :]) for axis in range(len(sizes)))
        return strides != plain and is_real(call)
    return is_real(call)


@rewrites("empty_strided empty_permuted", _has_own_layout)
def without_strides(sizes: list[Any], order: list[Any], **placement: Any) -> Value:
    """Allocate in the plain layout, which is the only one that IREE has."""
    return torch.empty(sizes, dtype=placement["dtype"])


def _has_dynamic_parts(call: Call) -> bool:
    x, sizes, axis = call.arguments
    return not all(isinstance(size, int) for size in (x.shape[axis], *sizes))


@rewrites("split_with_sizes unsafe_split_with_sizes", _has_dynamic_parts)
def split_by_index(x: Value, sizes: list[Any], axis: int = 0) -> Value:
    """Gather each part, since IREE splits only at places that it knows."""
    starts = itertools.accumulate(sizes, initial=0)
    return [
        x.index_select(axis, torch.arange(n) + at) for n, at in zip(sizes, starts, strict=False)
    ]
