"""Order statistics, searches in sorted values, and running extremes."""

from typing import Any

from passbench.engine.frontends.torch.rewrites.building import constant_bool
from passbench.engine.frontends.torch.rewrites.calls import Call
from passbench.engine.frontends.torch.rewrites.indexing import set_positions
from passbench.engine.frontends.torch.rewrites.rules import Value, aten, edits, rewrites, torch
from passbench.engine.frontends.torch.rewrites.sizes import part_of


def _keys(x: Value) -> Value:
    """Integers that are in the order of the values, with NaN last, as PyTorch sorts them."""
    if not x.is_floating_point():
        return x.long() if x.dtype in (torch.bool, torch.uint8) else x
    wide = x.dtype == torch.float64
    integer = torch.int64 if wide else torch.int32
    largest = torch.iinfo(integer).max
    bits = (x if wide else x.float()).view(integer)
    return torch.where(x != x, largest, torch.where(bits < 0, -(bits & largest), bits))


def _sorted(x: Value, axis: int, descending: bool = False) -> tuple[Value, Value]:
    if not x.dim():
        return x.clone(), torch.zeros((), dtype=torch.long)
    order = aten.sort.default(_keys(x), axis % x.dim(), descending)[1]
    return x.gather(axis, order), order


@rewrites("sort.default", lambda call: call.arguments[0].is_float or not call.arguments[0].shape)
def sort_by_keys(x: Value, axis: int = -1, descending: bool = False) -> Value:
    """Sort floats by integer keys, since IREE's comparison has no place for NaN."""
    return _sorted(x, axis, descending)


@rewrites("sort.stable")
def stable_sort(x: Value, *, stable: bool, dim: int = -1, descending: bool = False) -> Value:
    """Use the plain sort, which is stable in IREE."""
    return _sorted(x, dim, descending)


def _picked(values: Value, order: Value, axis: int, rank: Value, keep_axis: bool) -> Value:
    """The value and its old place, for one rank in each sorted row."""
    both = values.gather(axis, rank), order.gather(axis, rank)
    return both if keep_axis else [each.squeeze(axis) for each in both]


def _scalar_with_index(x: Value) -> Value:
    return x.clone(), torch.zeros((), dtype=torch.long)


@rewrites("kthvalue")
def kth_value(x: Value, k: int, axis: int = -1, keep_axis: bool = False) -> Value:
    """Sort, and take one value."""
    if not x.dim():
        return _scalar_with_index(x)
    both = [part_of(each, axis, k - 1, 1) for each in _sorted(x, axis)]
    return both if keep_axis else [each.squeeze(axis) for each in both]


@rewrites("median nanmedian", takes_operator=True)
def median(operator: Any, x: Value, axis: int | None = None, keep_axis: bool = False) -> Value:
    """Sort, and take the middle value."""
    if axis is None:
        return median(operator, x.flatten(), 0)[0]
    if not x.dim():
        return _scalar_with_index(x)
    numbers = (x == x).sum(axis, keepdim=True)
    rank = ((numbers - 1) // 2).clamp(min=0)
    if "nanmedian" not in str(operator):
        rank = torch.where(numbers < x.shape[axis], numbers, rank)
    return _picked(*_sorted(x, axis), axis, rank, keep_axis)


@rewrites("mode")
def most_frequent(x: Value, axis: int = -1, keep_axis: bool = False) -> Value:
    """Sort, and take the value with the longest run."""
    if not x.dim():
        return _scalar_with_index(x)
    values, order = _sorted(x, axis)
    row, places = values.movedim(axis, -1), torch.arange(x.shape[axis])
    counts = ((row[..., :, None] == row[..., None, :]) & (places[:, None] >= places)).sum(-1)
    rank = counts.argmax(-1, keepdim=True).movedim(-1, axis)
    return _picked(values, order, axis, rank, keep_axis)


@rewrites("searchsorted")
def search_sorted(
    boundaries: Value,
    x: Value,
    *,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
    sorter: Value = None,
) -> Value:
    """Count the boundaries that lie below each value."""
    if not isinstance(x, torch.Tensor):
        x = torch.full((), x, dtype=torch.result_type(boundaries, x))
    boundaries = boundaries[..., None, :] if boundaries.dim() > 1 else boundaries
    column = x[..., None]
    above = boundaries > column if right or side == "right" else boundaries >= column
    return (~above).sum(-1)


@rewrites("bucketize")
def bucketize(
    x: Value, boundaries: Value, *, out_int32: bool = False, right: bool = False
) -> Value:
    """Count the boundaries that lie below each value."""
    return search_sorted(boundaries, x, right=right)


@rewrites("unique_consecutive")
def unique_consecutive(
    x: Value, with_inverse: bool = False, with_counts: bool = False, axis: int | None = None
) -> Value:
    """Keep each value that differs from the one before it."""
    rows = x.flatten() if axis is None else x.movedim(axis, 0)
    places = torch.arange(rows.shape[0])
    differs = (rows != rows[(places - 1).clamp(min=0)])[..., None].flatten(1).any(1)
    starts = differs | (places == 0)
    first, runs = set_positions(starts), starts.long().cumsum(0) - 1
    counts = torch.zeros_like(first).index_put((runs,), torch.ones_like(runs), True)
    if axis is None:
        nothing = runs.new_zeros((0,))
        inverse = runs.reshape(x.shape) if with_inverse else nothing
        return rows[first], inverse, counts if with_counts else nothing
    return rows[first].movedim(0, axis), runs, counts


@rewrites("unique_dim_consecutive")
def unique_consecutive_rows(x: Value, axis: int, *options: bool) -> Value:
    """Keep each row that differs from the one before it."""
    return unique_consecutive(x, axis=axis)


@rewrites("_unique2 _unique")
def unique(x: Value, *options: bool) -> Value:
    """Sort, and keep each value that differs from the one before it."""
    values, order = _sorted(x.flatten(), 0)
    distinct, runs, counts = unique_consecutive(values, True, True)
    return distinct, torch.zeros_like(runs).index_put((order,), runs).reshape(x.shape), counts


@rewrites("unique_dim")
def unique_rows(x: Value, axis: int, *options: bool) -> Value:
    """Sort the rows by counting those that come before each, and keep each that differs."""
    rows = x.movedim(axis, 0)[..., None].flatten(1)
    places, differs = torch.arange(rows.shape[0]), rows[:, None] != rows
    decides = differs & (differs.long().cumsum(-1) == 1)
    is_after = (decides & (rows[:, None] > rows)).any(-1)
    ranks = (is_after | (~differs.any(-1) & (places[:, None] > places))).sum(1)
    order = torch.zeros_like(places).index_put((ranks,), places)
    distinct, runs, counts = unique_consecutive(x.index_select(axis, order), axis=axis)
    return distinct, runs[ranks], counts


@edits("topk", lambda call: call.arguments[4] is False)
def sort_the_largest(op: Any, call: Call) -> None:
    """Sort them, where any order would do. IREE has no other form."""
    op.operands[4] = constant_bool(True)
