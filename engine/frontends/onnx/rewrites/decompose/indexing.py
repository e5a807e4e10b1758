"""Ops that pick or place elements by index."""

import numpy as np

from passbench.engine.frontends.onnx.rewrites.builder import Builder
from passbench.engine.frontends.onnx.rewrites.rules import Results, rule
from passbench.engine.frontends.onnx.rewrites.terms import END, Term, product, require


@rule("Slice")
def backward_slice(
    op: Builder, x: Term, starts: Term, ends: Term, axes: Term | None, steps: Term
) -> Results:
    """IREE reads outside the tensor when it slices backwards, so such a Slice becomes Gathers."""
    require(min(steps.ints, default=0) < 0)
    chosen = axes.ints if axes else range(len(steps.ints))
    for index, (axis, step) in enumerate(zip(chosen, steps.ints, strict=True)):
        start, end = (op.Gather(bounds, [index]).cast(np.int64) for bounds in (starts, ends))
        if step > 0:
            x = x.slice(axis, start, end, step)
            continue
        size = op.term(x.extent(axis))
        start, end = ((at < 0).where(at + size, at) for at in (start, end))
        start, end = start.clip(0, size - 1), end.clip(-1, size - 1)
        count = op.Max(start - end + (-step - 1), [0]) // -step
        known = op.result().shape[axis]
        x = op.Gather(
            x, op.count(known if isinstance(known, int) else count) * step + start, axis=axis
        )
    return x


@rule("Pad")
def pad_by_index(
    op: Builder,
    x: Term,
    pads: Term,
    fill: Term | None = None,
    axes: Term | None = None,
    *,
    mode: str,
) -> Results:
    """A Pad that repeats, reflects or wraps its operand becomes a Gather for each axis."""
    require(mode != "constant")
    chosen = axes.ints if axes else range(x.rank)
    for index, axis in enumerate(chosen):
        if pads.is_constant and not any(pads.ints[index :: len(chosen)]):
            continue
        before, after = (op.Gather(pads, [at]) for at in (index, index + len(chosen)))
        # Negative pads cut the operand first.
        first = op.Max(-before, [0])
        size = op.Min(after, [0]) - first + x.extent(axis)
        at = op.count(before + after + x.extent(axis)) - op.Max(before, [0])
        if mode == "edge":
            at = at.clip(0, size - 1)
        elif mode == "wrap":
            at = op.Mod(at, size)
        else:
            at = (size - 1) - op.Abs(op.Mod(at, op.Max((size - 1) * 2, [1])) - (size - 1))
        x = op.Gather(x, at + first, axis=axis)
    return x


@rule("Pad")
def negative_pad(
    op: Builder,
    x: Term,
    pads: Term,
    fill: Term | None = None,
    axes: Term | None = None,
    *,
    mode: str = "constant",
) -> Results:
    """IREE cannot pad by a negative amount, so that part becomes a Slice."""
    require(mode == "constant" and min(pads.ints, default=0) < 0)
    before, after = np.minimum(pads.array, 0).reshape(2, -1)
    padded = op.same(x, np.maximum(pads.array, 0), fill, axes)[0]
    return op.Slice(padded, -before, np.where(after, after, END), axes)


@rule("DepthToSpace")
def depth_to_space(op: Builder, x: Term, *, blocksize: int, mode: str = "DCR") -> Results:
    """IREE's DepthToSpace mixes up the channels, so it becomes reshapes and a transpose."""
    batch, channels, height, width = x.extents
    depth, block = channels // blocksize**2, [blocksize, blocksize]
    y = x.reshape([batch, *([*block, depth] if mode == "DCR" else [depth, *block]), height, width])
    y = y.transpose([0, 3, 4, 1, 5, 2] if mode == "DCR" else [0, 1, 4, 2, 5, 3])
    return y.reshape([batch, depth, height * blocksize, width * blocksize])


@rule("SpaceToDepth")
def space_to_depth(op: Builder, x: Term, *, blocksize: int, mode: str = "DCR") -> Results:
    """IREE's SpaceToDepth needs a static shape, so it becomes reshapes and a transpose."""
    batch, channels, height, width = x.extents
    rows = height // blocksize
    columns = width // blocksize
    y = x.reshape([batch, channels, rows, blocksize, columns, blocksize])
    y = y.transpose([0, 3, 5, 1, 2, 4] if mode == "DCR" else [0, 1, 3, 5, 2, 4])
    return y.reshape([batch, channels * blocksize**2, rows, columns])


@rule("Expand")
def expand_every_axis(op: Builder, x: Term, shape: Term) -> Results:
    """IREE's Expand needs a size for each axis, so those that stay are added."""
    missing = x.rank - shape.length(0)
    require(missing > 0)
    return op.Expand(x, op.concat([op.vector(x.extents[:missing]), shape], 0).folded())


@rule("Squeeze")
def squeeze_dynamic_axis(op: Builder, x: Term, chosen: Term) -> Results:
    """IREE fails to squeeze a dynamic axis next to a static one, so that becomes a Reshape."""
    axes = [axis % x.rank for axis in chosen.ints]
    require(any(not isinstance(x.shape[axis], int) for axis in axes))
    return x.reshape([x.extent(axis) for axis in range(x.rank) if axis not in axes])


@rule("Reshape")
def resolve_sizes(op: Builder, x: Term, shape: Term, *, allowzero: int = 0) -> Results:
    """IREE works out a size of -1 only if it is a constant, so one from an input is done here."""
    require(not op.result().is_static and _reads_an_input(shape))
    if not allowzero:
        same = [*x.extents, *[0] * shape.length(0)][: shape.length(0)]
        shape = shape.equals(0).where(op.vector(same), shape)
    others = (shape < 0).where(1, shape).reduce("Prod", [0], keep=True)
    rest = op.Shape(x).reduce("Prod", [0], keep=True) // op.Max(others, [1])
    return op.Reshape(x, (shape < 0).where(rest, shape), allowzero=1)


def _reads_an_input(x: Term) -> bool:
    if x.kind in ("Cast", "Concat", "Gather", "Slice", "Unsqueeze"):
        return any(map(_reads_an_input, x.producer(x.kind)[0]))
    return x.value.is_graph_input()


@rule("NonZero")
def find_non_zeros(op: Builder, x: Term) -> Results:
    """NonZero becomes a running count, and a scatter of each position to its place."""
    require(not x.will_fold)
    if not x.rank:
        # ONNX gives the result no row, where ONNX Runtime gives it one.
        return op.NonZero(x.reshape([1])).slice(0, 0, 0)
    if 0 in x.shape:
        return op.constant(np.empty((x.rank, 0)))
    is_set = x if x.dtype == bool else ~x.equals(0)
    size = product(x.extents)
    flags = is_set.cast(np.int64).reshape([size])
    places = op.Max(op.CumSum(flags, 0) - 1, 0)
    zeros = flags.like(0).expand([size])
    found = op.ScatterElements(zeros, places, op.count(size) * flags, reduction="add")
    rest = found.slice(0, 0, flags.reduce("Sum", [0], keep=True))
    indices = []
    for extent in reversed(x.extents[1:]):
        indices.append(op.Mod(rest, op.term(extent)))
        rest = rest // op.term(extent)
    return op.stack([rest, *reversed(indices)], 0)


@rule("Compress")
def compress(op: Builder, x: Term, condition: Term, *, axis: int | None = None) -> Results:
    """Compress becomes a Gather of where the condition holds."""
    source = x.reshape([-1]) if axis is None else x
    return op.Gather(source, op.NonZero(condition).squeeze(0), axis=axis or 0)


@rule("ReverseSequence")
def reverse_sequence(
    op: Builder, x: Term, lengths: Term, *, batch_axis: int = 1, time_axis: int = 0
) -> Results:
    """ReverseSequence becomes GatherElements."""
    time = op.count(x.extent(time_axis)).along(time_axis, x.rank)
    lengths = lengths.along(batch_axis, x.rank)
    at = (time < lengths).where(lengths - 1 - time, time)
    return op.GatherElements(x, at.expand(x.extents), axis=time_axis)


@rule("TensorScatter")
def tensor_scatter(
    op: Builder,
    cache: Term,
    update: Term,
    starts: Term | None = None,
    *,
    axis: int = -2,
    mode: str = "linear",
) -> Results:
    """TensorScatter becomes a choice, for each place in the cache, between it and the update."""
    at = op.count(cache.extent(axis)).along(axis, cache.rank)
    at = at - starts.along(0, cache.rank) if starts else at
    at = op.Mod(at, op.term(cache.extent(axis))) if mode == "circular" else at
    within = at.clip(0, op.term(update.extent(axis)) - 1)
    written = op.GatherElements(update, within.expand(cache.extents), axis=axis)
    return at.equals(within).where(written, cache)


@rule("ScatterElements", "ScatterND")
def scatter_mean(
    op: Builder, x: Term, indices: Term, updates: Term, *, reduction: str, **others: int
) -> Results:
    """A scatter that averages becomes two that add."""
    require(reduction == "mean")
    wide = x.widened() if x.is_float else x.cast(np.int64)
    total = op.same(wide, indices, updates.cast(wide.dtype), reduction="add")[0]
    ones = (wide.like(1).expand(each.extents) for each in (x, updates))
    count = op.same(next(ones), indices, next(ones), reduction="add")[0]
    return ((total if x.is_float else total - op.Mod(total, count)) / count).cast(x.dtype)


@rule("ScatterElements", "ScatterND")
def scatter_in_signed_type(
    op: Builder, x: Term, indices: Term, updates: Term, *, reduction: str, **others: int
) -> Results:
    """IREE compares all integers with a sign, and adds booleans as bits, so they are widened."""
    is_unsigned = x.dtype.kind == "u" and x.dtype.itemsize < 8 and reduction in ("max", "min")
    require(is_unsigned or (x.dtype == bool and reduction != "none"))
    wide = np.int64 if x.dtype.itemsize == 4 else np.int32
    return op.same(x.cast(wide), indices, updates.cast(wide))[0].cast(x.dtype)


@rule("ScatterElements")
def scatter_extremes(
    op: Builder, x: Term, indices: Term, updates: Term, *, reduction: str, axis: int = 0
) -> Results:
    """IREE keeps the largest or smallest update only in ScatterND."""
    require(reduction in ("max", "min"))
    places = [op.count(size).along(n, x.rank) for n, size in enumerate(indices.extents)]
    places[axis] = indices.cast(np.int64)
    at = op.stack([place.expand(indices.extents) for place in places], -1)
    return op.ScatterND(x, at.reshape([-1, x.rank]), updates.reshape([-1]), reduction=reduction)


@rule("Unique")
def unique(op: Builder, x: Term, *, axis: int | None = None, sorted: int = 1) -> Results:
    """IREE crashes on Unique, so it becomes a comparison of every item with every other."""
    items = x.reshape([-1]) if axis is None else x
    rows = op.Flatten(items.move_axis(axis or 0, 0), axis=1)
    rows = rows.cast(np.int32) if rows.dtype == bool else rows
    a, b = rows.unsqueeze(1), rows.unsqueeze(0)
    column, index = op.count(rows.extent(1)), op.count(rows.extent(0))

    def first(holds: Term, among: Term) -> Term:
        return holds.where(among, END).reduce("Min", [-1])

    def below(p: Term, q: Term) -> Term:
        return (p < q) | (op.IsNaN(q) & ~op.IsNaN(p)) if x.is_float else p < q

    # Of two items, the one that is first to have a lower element comes first.
    lower, higher = first(below(a, b), column), first(below(b, a), column)
    equal = lower.equals(higher)
    original = first(equal, index)
    ahead = higher < lower if sorted else index < original.unsqueeze(1)
    is_original = original.equals(index)
    place = (ahead & is_original).cast(np.int64).reduce("Sum", [1])
    count = is_original.cast(np.int64).reduce("Sum", [0], keep=True)
    chosen = first(op.count(count).unsqueeze(1).equals(place), index)
    counts = op.Gather(equal.cast(np.int64).reduce("Sum", [1]), chosen)
    return op.Gather(items, chosen, axis=axis or 0), chosen, place, counts
