"""Scatters that combine their updates with what is there."""

from typing import Any

from passbench.engine.frontends.torch.rewrites.building import constant_int
from passbench.engine.frontends.torch.rewrites.calls import Call
from passbench.engine.frontends.torch.rewrites.indexing import wrapped
from passbench.engine.frontends.torch.rewrites.rules import Value, edits, is_real, rewrites, torch

_OLD_NAMES = {"add": "sum", "multiply": "prod"}


def _like_index(source: Any, index: Value, x: Value) -> Value:
    """A number is repeated, and a tensor that is larger than the index is cut."""
    if not isinstance(source, torch.Tensor):
        return x.new_full(index.shape, source)
    return source[tuple(slice(size) for size in index.shape)]


@rewrites("scatter.reduce scatter.value_reduce")
def scatter_with_old_names(x: Value, axis: int, index: Value, source: Any, *, reduce: str) -> Value:
    """Use `scatter_reduce`, which has other names for the same ways to combine."""
    return x.scatter_reduce(axis, index, _like_index(source, index, x), _OLD_NAMES[reduce])


def _has_scalar(call: Call) -> bool:
    return not all(tensor.shape for tensor in call.tensors)


@rewrites("scatter.src scatter.value scatter_add scatter_reduce", _has_scalar, takes_operator=True)
def scatter_of_scalars(operator: Any, x: Value, *arguments: Any, **keywords: Any) -> Value:
    """Give each scalar an axis, which IREE's scatter needs."""
    given = (torch.atleast_1d(a) if isinstance(a, torch.Tensor) else a for a in (x, *arguments))
    return operator(*given, **keywords).reshape(x.shape)


@rewrites("index_reduce")
def reduce_rows(
    x: Value, axis: int, index: Value, source: Value, reduce: str, *, include_self: bool = True
) -> Value:
    """Repeat the index along the other axes, and scatter by it."""
    rows, source = torch.atleast_1d(x).movedim(axis, -1), torch.atleast_1d(source).movedim(axis, -1)
    places = index.long().expand(source.shape)
    result = rows.scatter_reduce(rows.dim() - 1, places, source, reduce, include_self=include_self)
    return result.movedim(-1, axis).reshape(x.shape)


@rewrites("put", is_real)
def put_flat(x: Value, index: Value, source: Value, accumulate: bool = False) -> Value:
    """Write into the flattened tensor."""
    places = wrapped(index.flatten(), x.numel())
    return x.flatten().index_put((places,), source.flatten(), accumulate).reshape(x.shape)


def _counts_axis_from_end(call: Call) -> bool:
    x, axis = call.arguments[:2]
    return isinstance(axis, int) and axis < 0 and bool(x.shape)


@edits("scatter scatter_add scatter_reduce", _counts_axis_from_end)
def count_axis_from_start(op: Any, call: Call) -> None:
    """Count the axis from the start. With a negative one, IREE's pass writes out of bounds."""
    op.operands[1] = constant_int(call.arguments[1] + len(call.arguments[0].shape))


@rewrites("scatter_reduce", lambda call: call.arguments[4] == "mean" or call.is_complex)
def scatter_by_sums(
    x: Value, axis: int, index: Value, source: Value, reduce: str, *, include_self: bool
) -> Value:
    """Scatter sums, and for a mean counts too. IREE rounds a mean of integers towards zero."""
    if reduce not in ("sum", "mean"):
        return NotImplemented
    sums = (x if include_self else x.scatter(axis, index, 0)).scatter_add(axis, index, source)
    if reduce == "sum":
        return sums
    ones = torch.ones_like(index)
    counts = torch.full(x.shape, int(include_self)).scatter_add(axis, index, ones).clamp(min=1)
    return sums / counts if x.is_floating_point() or x.is_complex() else sums // counts
