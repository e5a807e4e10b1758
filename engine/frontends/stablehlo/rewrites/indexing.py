"""Scatters, in the forms that IREE lowers, and with XLA's rules for bad indices."""

import math
from typing import Any

import numpy as np
from iree.compiler import ir

from passbench.engine.compiler.mlir.building import attributes_of
from passbench.engine.frontends.stablehlo.rewrites.terms import (
    Size,
    Term,
    as_term,
    dimension_numbers,
    integers,
    iota,
    made,
    operands_of,
    scalar,
    where,
)
from passbench.engine.passes.rewriting import Rules, require

RULES = Rules("stablehlo.")

_LARGEST_WINDOW = 64
_INTO_ROWS = (
    "#stablehlo.scatter<update_window_dims = {}, inserted_window_dims = [0], "
    "scatter_dims_to_operand_dims = [0], index_vector_dim = 1>"
)


@RULES("scatter", when=lambda op: len(op.results) == 1)
def scatter_into_rows(op: Any) -> list[Any]:
    """A scatter goes into the rows of a matrix, whose spare last row takes what is out of bounds.

    IREE lowers only some layouts, and writes wherever an index points.
    """
    x, indices, updates = operands_of(op)
    if 0 in (*x.shape, *updates.shape):
        return [x.value]
    require(math.prod(size or 1 for size in x.shape) < 2**31)
    numbers = dimension_numbers(op.attributes["scatter_dimension_numbers"])
    dropped = numbers["inserted_window_dims"] + numbers["input_batching_dims"]
    # For each axis of `x` along which a window extends, the axis of the updates that does.
    windows = dict(zip(_other_axes(x.rank, dropped), numbers["update_window_dims"], strict=True))
    whole = [
        axis
        for axis, window in windows.items()
        if x.shape[axis] is not None
        and x.shape[axis] == updates.shape[window]
        and axis not in numbers["scatter_dims_to_operand_dims"]
    ]
    placed, width = _other_axes(x.rank, whole), math.prod(x.static_size(axis) for axis in whole)
    # Each point of this grid has one row of updates.
    grid_axes = _other_axes(updates.rank, [windows[axis] for axis in whole])
    grid = [updates.size(axis) for axis in grid_axes]
    points = [grid_axes.index(axis) for axis in _other_axes(updates.rank, [*windows.values()])]
    starts = _starts(indices, numbers, grid, points)

    row, inside = scalar(0, "i32").broadcast(grid), scalar(1, "i1").broadcast(grid)
    for axis in placed:
        row = row * x.size(axis)
        if axis in starts:
            start, extent = starts[axis], updates.size(windows[axis]) if axis in windows else 1
            last = as_term(x.size(axis) - extent).to(start.element)
            inside = inside & (start >= 0) & (start <= last)
            row = row + start.to("i32")
        if axis in windows:
            row = row + iota(grid, grid_axes.index(windows[axis]))

    height, count = _product([x.size(axis) for axis in placed]), _product(grid)
    # IREE fails on some reshapes to 1x1, so rows of one element have no axis.
    columns = [width] if width > 1 else []
    matrix = x.transpose(placed + whole).reshape([height, *columns]).extended(0, 1)
    rows = where(inside, row, height).reshape([count, 1])
    updates = updates.transpose(grid_axes + [windows[axis] for axis in whole])
    operands = [matrix.value, rows.value, updates.reshape([count, *columns]).value]
    layout = _INTO_ROWS.format([1] if columns else [])
    attributes = {"scatter_dimension_numbers": ir.Attribute.parse(layout)}
    new = ir.Operation.create(op.name, [matrix.value.type], operands, attributes, regions=1)
    op.regions[0].blocks[0].append_to(new.regions[0])
    order = placed + whole
    result = Term(new.result).slice(0, 0, height).reshape([x.size(axis) for axis in order])
    return [result.transpose([order.index(axis) for axis in range(x.rank)]).value]


@RULES("select_and_scatter")
def select_by_offset(op: Any) -> list[Any]:
    """The gradient of a max-pool becomes a comparison and a padding for each offset in a window."""
    x, source, start = operands_of(op)
    select, add = (_only_op(region) for region in op.regions)
    require(select.name == "stablehlo.compare" and add.name == "stablehlo.add")
    shape = [x.static_size(axis) for axis in range(x.rank)]
    counts = [source.static_size(axis) for axis in range(x.rank)]
    window, strides = (
        list(op.attributes[name]) if name in op.attributes else [1] * x.rank
        for name in ("window_dimensions", "window_strides")
    )
    lows = [0] * x.rank
    if "padding" in op.attributes:
        lows = np.broadcast_to(np.array(op.attributes["padding"]), (x.rank, 2))[:, 0].tolist()
    require(math.prod(window) <= _LARGEST_WINDOW and all(counts))
    # For each offset, the element of `x` that the first window has there.
    firsts = [[n - low for n, low in zip(at, lows, strict=True)] for at in np.ndindex(*window)]
    spans = [(count - 1) * stride + 1 for count, stride in zip(counts, strides, strict=True)]

    def in_each_window(array: Term, first: list[int]) -> Term:
        part = _placed(array, [-n for n in first], [0] * x.rank, spans)
        bounds = {"start_indices": integers([0] * x.rank), "limit_indices": integers(spans)}
        return made("slice", counts, array.element, part, **bounds, strides=integers(strides))

    best, chosen = source.filled(0).to(x.element), scalar(-1, "i32").broadcast(counts)
    for number, first in enumerate(firsts):
        candidate, is_inside = in_each_window(x, first), in_each_window(x.filled(1), first).ne(0)
        stays = made("compare", counts, "i1", best, candidate, **attributes_of(select))
        wins = is_inside & ((chosen < 0) | ~stays)
        best, chosen = where(wins, candidate, best), where(wins, number, chosen)
    # IREE cannot compile a kernel that both chooses and spreads out the results of several offsets.
    chosen, source = (made("optimization_barrier", counts, t.element, t) for t in (chosen, source))
    total, gaps = start, [stride - 1 for stride in strides]
    for number, first in enumerate(firsts):
        total = total + _placed(where(chosen.eq(number), source, 0), first, gaps, shape)
    return [total.value]


def _only_op(region: Any) -> Any:
    """Declines unless the region applies one op to its arguments, in their order."""
    block = region.blocks[0]
    require(len(block.operations) == 2)
    op = block.operations[0].operation
    require(list(op.operands) == list(block.arguments))
    return op


def _placed(x: Term, first: list[int], gaps: list[int], shape: list[int]) -> Term:
    """Zeros of that shape, with `x` spread out from `first` on, as far as it fits."""
    after = [
        size - first[axis] - (x.static_size(axis) - 1) * (gaps[axis] + 1) - 1
        for axis, size in enumerate(shape)
    ]
    return made(
        "pad",
        shape,
        x.element,
        x,
        scalar(0, x.element),
        edge_padding_low=integers(first),
        edge_padding_high=integers(after),
        interior_padding=integers(gaps),
    )


def _starts(
    indices: Term, numbers: dict[str, list[int]], grid: list[Size], points: list[int]
) -> dict[int, Term]:
    """For each indexed axis, where windows start. `points` are the indices' axes in the grid."""
    (vector_axis,) = numbers["index_vector_dim"] or [0]
    others = _other_axes(indices.rank, [vector_axis])
    indices = indices.as_indices
    starts = {}
    for number, axis in enumerate(numbers["scatter_dims_to_operand_dims"]):
        start = indices.slice(vector_axis, number, 1) if vector_axis < indices.rank else indices
        starts[axis] = start.reshape([indices.size(n) for n in others]).broadcast(grid, points)
    batches = zip(
        numbers["input_batching_dims"], numbers["scatter_indices_batching_dims"], strict=True
    )
    return starts | {axis: iota(grid, points[others.index(batch)]) for axis, batch in batches}


def _other_axes(rank: int, axes: list[int]) -> list[int]:
    return [axis for axis in range(rank) if axis not in axes]


def _product(sizes: list[Size]) -> Size:
    product: Size = 1
    for size in sizes:
        product = size if product == 1 else product * size
    return product
