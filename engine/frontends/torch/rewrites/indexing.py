"""Reading and writing by indices and by masks."""

from typing import Any

from passbench.engine.compiler.mlir.building import made
from passbench.engine.frontends.torch.rewrites.building import list_of_ints, replace_op
from passbench.engine.frontends.torch.rewrites.calls import Call, TorchTensor
from passbench.engine.frontends.torch.rewrites.rules import (
    Value,
    edits,
    is_dynamic,
    is_real,
    rewrites,
    torch,
)

_SUM, _MEAN = 0, 1


def _has_mask(call: Call) -> bool:
    return any(isinstance(x, TorchTensor) and x.dtype in ("i1", "ui8") for x in call.arguments[1])


def _is_mask(index: Value) -> bool:
    return index is not None and index.dtype in (torch.bool, torch.uint8)


def _without_masks(indices: list[Value]) -> list[Value]:
    return [
        each
        for index in indices
        for each in (index.nonzero().unbind(1) if _is_mask(index) else (index,))
    ]


def wrapped(index: Value, size: Any) -> Value:
    """Counted from the start. One that is out of range stays inside, where PyTorch would raise."""
    index = index.long()
    return torch.where(index < 0, index + size, index).clamp(min=0).clamp(max=size - 1)


@rewrites("index.Tensor", _has_mask)
def index_by_mask(x: Value, indices: list[Value]) -> Value:
    """Index by the positions at which a mask is set."""
    return index_by_rows(x, _without_masks(indices))


@edits("index.Tensor", lambda call: not call.arguments[1] and call.is_static)
def index_by_nothing(op: Any, call: Call) -> None:
    """Broadcast a scalar that the importer has given no indices, on which IREE crashes."""
    shape = list_of_ints(map(int, call.tensors[-1].shape))
    replace_op(op, made("torch.aten.broadcast_to", op.result.type, op.operands[0], shape))


def _has_dynamic_indices(call: Call) -> bool:
    indices = [index for index in call.arguments[1] if index]
    return not _has_mask(call) and sum(not index.is_static for index in indices) > 1


@rewrites("index.Tensor _unsafe_index", _has_dynamic_indices)
def index_by_rows(x: Value, indices: list[Value]) -> Value:
    """Make one index of several, since IREE cannot broadcast those of dynamic size."""
    axes, others, rows = _as_rows(x, indices)
    table = x.permute(*axes, *others).flatten(0, len(axes) - 1)
    at, count = _place_of_indices(axes), rows.dim()
    return table[rows].movedim(list(range(count)), list(range(at, at + count)))


def _as_rows(x: Value, indices: list[Value]) -> tuple[list[int], list[int], Value]:
    """The indexed axes, the others, and the indices into the former once those are merged."""
    axes = [axis for axis, index in enumerate(indices) if index is not None]
    rows = wrapped(indices[axes[0]], x.shape[axes[0]])
    for axis in axes[1:]:
        rows = rows * x.shape[axis] + wrapped(indices[axis], x.shape[axis])
    return axes, [axis for axis in range(x.dim()) if axis not in axes], rows


def _place_of_indices(axes: list[int]) -> int:
    """Their axes stand where the indexed ones were if those are neighbours, and else first."""
    return axes[0] if axes[-1] - axes[0] == len(axes) - 1 else 0


@rewrites("masked_select")
def select_by_mask(x: Value, mask: Value) -> Value:
    """Gather from the positions at which a mask is set."""
    x, mask = torch.broadcast_tensors(x, mask)
    return x.flatten()[set_positions(mask.flatten())]


@rewrites("nonzero")
def nonzero(x: Value) -> Value:
    """Find the elements that are not zero by a running count and a scatter."""
    flat = set_positions(x.flatten() != 0)
    if not x.dim():
        return flat.new_zeros((flat.shape[0], 0))
    return _coordinates(flat, x.shape)


@rewrites("nonzero_static")
def nonzero_of_fixed_size(x: Value, *, size: int, fill_value: int = -1) -> Value:
    """Find the first elements that are not zero by a running count and a scatter."""
    flat = first_set_positions(x.flatten() != 0, size)
    return torch.where(flat[:, None] < 0, fill_value, _coordinates(flat, x.shape))


def _coordinates(flat: Value, shape: Any) -> Value:
    columns = []
    for size in reversed(shape):
        columns.append(flat % size)
        flat = flat // size
    return torch.stack(columns[::-1], 1)


def set_positions(mask: Value) -> Value:
    count = mask.sum().item()
    return first_set_positions(mask, mask.shape[0])[torch.arange(count)]


def first_set_positions(mask: Value, count: Any) -> Value:
    """-1 where the mask has fewer. The others all go to one more slot, which is cut off."""
    slots = torch.where(mask, mask.long().cumsum(0) - 1, count).clamp(max=count)
    positions = torch.full((count + 1,), -1).index_put((slots,), torch.arange(mask.shape[0]))
    return positions[:count]


@rewrites("index_put _unsafe_index_put _index_put_impl", is_real)
def index_put(
    x: Value, indices: list[Value], values: Value, accumulate: bool = False, unsafe: bool = False
) -> Value:
    """Write by indices that are counted from the start, since IREE takes no negative ones."""
    given = [axis for axis, index in enumerate(indices) if index is not None]
    first = indices[0]
    values = values.to(x.dtype)
    if accumulate and x.dtype == torch.bool:
        return index_put(x.int(), indices, values, accumulate) != 0
    if given == [0] and _is_mask(first) and not values.dim():
        mask = first.bool().reshape(*first.shape, *[1] * (x.dim() - first.dim()))
        return torch.where(mask, x + values if accumulate else values, x)
    axes, others, rows = _as_rows(x, _without_masks(indices))
    rest, at = [x.shape[axis] for axis in others], _place_of_indices(axes)
    values = _expanded(values, [*rest[:at], *rows.shape, *rest[at:]])
    values = values.movedim(list(range(at, at + rows.dim())), list(range(rows.dim())))
    moved = x.permute(*axes, *others)
    table = moved.flatten(0, len(axes) - 1)
    table = table.index_put((rows.flatten(),), values.reshape(rows.numel(), *rest), accumulate)
    return table.reshape(moved.shape).movedim(list(range(x.dim())), [*axes, *others])


def _expanded(values: Value, shape: list[Any]) -> Value:
    while values.dim() > len(shape):
        values = values[0]
    return values.expand(shape)


@rewrites("embedding_bag _embedding_bag _embedding_bag_forward_only")
def embedding_bag(
    table: Value,
    indices: Value,
    offsets: Value,
    scale_grad_by_freq: bool = False,
    mode: int = _SUM,
    sparse: bool = False,
    per_sample_weights: Value = None,
    include_last_offset: bool = False,
    padding_idx: int | None = None,
) -> Value:
    """Gather each bag's rows and combine them. IREE ignores the weights, and has only sums."""
    positions = torch.arange(indices.shape[0])
    starts = offsets[:-1] if include_last_offset else offsets
    bags = (positions[:, None] >= starts).sum(1) - 1
    counts = positions < (offsets[-1] if include_last_offset else indices.shape[0])
    if padding_idx is not None and padding_idx >= 0:
        counts = counts & (indices != padding_idx)
    rows = table[indices]
    if per_sample_weights is not None:
        rows = rows * per_sample_weights[:, None]
    empty = table.new_zeros((starts.shape[0], table.shape[1]))
    sizes = empty[:, 0].index_put((bags,), counts.to(table.dtype), True)[:, None]
    if mode in (_SUM, _MEAN):
        sums = empty.index_put((bags,), torch.where(counts[:, None], rows, 0), True)
        return sums if mode == _SUM else sums / sizes.clamp(min=1)
    members = (bags == torch.arange(starts.shape[0])[:, None]) & counts
    largest = torch.where(members[:, :, None], rows, -torch.inf).amax(1)
    return torch.where(sizes > 0, largest, 0)


@rewrites("masked_scatter")
def fill_by_mask(x: Value, mask: Value, source: Value) -> Value:
    """Gather from the source by a running count of the mask."""
    x, mask = torch.broadcast_tensors(x, mask)
    places = (mask.flatten().long().cumsum(0) - 1).clamp(min=0).clamp(max=source.numel() - 1)
    return torch.where(mask, source.flatten()[places].reshape(x.shape), x)


@rewrites("diagonal_scatter")
def write_diagonal(x: Value, source: Value, offset: int, first: int, second: int) -> Value:
    """Choose between the tensor and the source by each element's row and column."""
    if source.shape[-1] == 0:
        return x.clone()
    moved = x.movedim((first, second), (-2, -1))
    rows, columns = torch.arange(moved.shape[-2])[:, None], torch.arange(moved.shape[-1])
    spread = source[..., (columns - max(offset, 0)).clamp(min=0).clamp(max=source.shape[-1] - 1)]
    chosen = torch.where(columns - rows == offset, spread[..., None, :], moved)
    return chosen.movedim((-2, -1), (first, second))


@rewrites("roll", is_dynamic)
def roll_by_index(x: Value, shifts: list[Any], axes: list[int]) -> Value:
    """Gather from shifted places. IREE's own is wrong for a shift beyond the size, or below 0."""
    if not axes:
        return roll_by_index(x.flatten(), shifts, [0]).reshape(x.shape)
    for shift, axis in zip(shifts, axes, strict=True):
        x = x.index_select(axis, (torch.arange(x.shape[axis]) - shift) % x.shape[axis])
    return x


@rewrites("repeat_interleave.Tensor")
def repeated_places(counts: Value, *, output_size: Any = None) -> Value:
    """Mark where each run ends, and count the marks."""
    ends = counts.long().cumsum(0)
    total = counts.sum().item() if output_size is None else output_size
    marks = ends.new_zeros((total + 1,)).index_put((ends,), torch.ones_like(ends), True)
    return marks.cumsum(0)[torch.arange(total)]


@rewrites("embedding_renorm")
def shorten_rows(table: Value, indices: Value, longest: float, power: float) -> Value:
    """Scale down each row that is used and is too long."""
    lengths = torch.linalg.vector_norm(table, power, 1, keepdim=True)
    is_used = (torch.arange(table.shape[0])[:, None] == indices.flatten()).any(1, keepdim=True)
    return torch.where(is_used & (lengths > longest), table * (longest / (lengths + 1e-7)), table)


@rewrites("fft_fftshift fft_ifftshift", takes_operator=True)
def roll_by_half(operator: Any, x: Value, axes: list[int] | None) -> Value:
    """Roll each axis by half of its size."""
    axes = list(range(x.dim())) if axes is None else axes
    sign = -1 if "ifftshift" in str(operator) else 1
    return (
        roll_by_index(x, [sign * (x.shape[axis] // 2) for axis in axes], axes)
        if axes
        else x.clone()
    )
