"""What rules do with sizes that may be dynamic, where PyTorch's own functions would branch."""

from typing import Any

from passbench.engine.frontends.torch.rewrites.rules import Value, torch


def is_known(condition: Any) -> bool:
    """Whether a condition on sizes holds for all of their values."""
    return bool(torch.fx.experimental.symbolic_shapes.statically_known_true(condition))


def part_of(x: Value, axis: int, start: Any, length: Any) -> Value:
    """As `narrow`, for a part that lies inside."""
    if all(isinstance(each, int) for each in (start, length, x.shape[axis])):
        return x.narrow(axis, start, length)
    if is_known(start == 0) and is_known(length == x.shape[axis]):
        return x
    return x.index_select(axis, torch.arange(length) + start)
