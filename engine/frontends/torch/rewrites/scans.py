"""Running extremes and sums of exponentials, which IREE's scan lacks."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from passbench.engine.frontends.torch.rewrites.loops import repeated_while
from passbench.engine.frontends.torch.rewrites.rules import Value, is_real, rewrites, torch


def scanned(
    state: Sequence[Value], axis: int, combine: Callable[..., Sequence[Value]]
) -> Sequence[Value]:
    """Hillis and Steele's scan. `combine` takes an earlier state and a later one."""
    if not state[0].dim():
        return [each.clone() for each in state]
    length = state[0].shape[axis]
    places = torch.arange(length)

    def extend(step: Value, distance: Value, *later: Value) -> list[Value]:
        earlier = [x.index_select(-1, (places - distance).clamp(min=0)) for x in later]
        pairs = zip(combine(earlier, later), later, strict=True)
        return [distance * 2, *(torch.where(places >= distance, new, old) for new, old in pairs)]

    start = torch.full((), 1), *(each.movedim(axis, -1) for each in state)
    _, *results = repeated_while(lambda step, distance, *_: distance < length, extend, *start)
    return [each.movedim(-1, axis) for each in results]


@rewrites("cummax cummin", takes_operator=True)
def running_extreme(operator: Any, x: Value, axis: int) -> Value:
    """Compute a running extreme in steps that double their reach."""
    if not x.dim():
        return x.clone(), torch.zeros((), dtype=torch.long)
    is_as_good = torch.ge if "cummax" in str(operator) else torch.le

    def combine(earlier: list[Value], later: list[Value]) -> list[Value]:
        wins = is_as_good(later[0], earlier[0]) | (later[0] != later[0])
        return [torch.where(wins, b, a) for a, b in zip(earlier, later, strict=True)]

    places = torch.arange(x.shape[axis]).expand(x.movedim(axis, -1).shape).movedim(-1, axis)
    return scanned([x, places], axis, combine)


@rewrites("logcumsumexp _logcumsumexp", is_real)
def running_log_sum(x: Value, axis: int) -> Value:
    """Add exponentials in steps that double their reach, so that none overflows."""
    return scanned([x], axis, lambda earlier, later: [_log_sum(earlier[0], later[0])])


@rewrites("logaddexp logaddexp2", is_real, takes_operator=True)
def add_exponentials(operator: Any, a: Value, b: Value) -> Value:
    """Take the larger exponential out of the sum, so that none overflows."""
    dtype = torch.promote_types(torch.result_type(a, b), torch.float32)
    return _log_sum(a.to(dtype), b.to(dtype), 2 if "logaddexp2" in str(operator) else math.e)


def _log_sum(a: Value, b: Value, base: float = math.e) -> Value:
    top = torch.maximum(a, b)
    gap = (torch.minimum(a, b) - top) * math.log(base)
    return torch.where(top.abs() == math.inf, top, top + gap.exp().log1p() / math.log(base))
