"""Lowers the operators that read or place elements where other tensors say. For workers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from iree.compiler import ir

from passbench.engine.compiler.mlir.building import made, parsed_here, splice_here
from passbench.engine.compiler.mlir.by_index import with_slice
from passbench.engine.frontends.tflite.lowering.numbers import (
    Number,
    Size,
    equal,
    fold,
    index,
    maximum,
    minimum,
    product,
    unravel,
    where,
)
from passbench.engine.frontends.tflite.lowering.rules import ARITHMETIC, MOVES
from passbench.engine.frontends.tflite.lowering.tensors import (
    Layer,
    LiteTensor,
    axis_of,
    broadcast_sizes,
    computed,
    expect,
    replaced,
    static_sizes,
    widened,
)
from passbench.engine.frontends.tflite.withheld import Form
from passbench.engine.passes.rewriting import require
from passbench.engine.passes.tosa_ops import like

_INDICES = Form("int32")
# By the last word of an operator's name: what combines integers, and what combines floats.
_COMBINERS = {
    "SUM": ("addi", "addf"),
    "PROD": ("muli", "mulf"),
    "MAX": ("maxsi", "maximumf"),
    "MIN": ("minsi", "minimumf"),
}
_SCATTER = """
func.func @scatter(%updates: {updates}, %rows: {rows}, %start: {matrix}) -> {matrix} {{
  %all = iree_linalg_ext.scatter dimension_map = [0] unique_indices(false)
    ins(%updates, %rows : {updates}, {rows}) outs(%start : {matrix}) {{
  ^bb0(%update: {element}, %so_far: {element}):
    %more = arith.{step} %so_far, %update : {element}
    iree_linalg_ext.yield %more : {element}
  }} -> {matrix}
  return %all : {matrix}
}}"""


@MOVES("GATHER")
def gather_along_axis(layer: Layer) -> list[Any]:
    """A GATHER becomes TOSA's, with the axes before its own as a batch."""
    x = layer[0]
    ids = layer[1]
    axis = axis_of(layer.options.get("axis", 0), x.rank)
    shared = layer.options.get("batchDims", 0)
    return [_taken(x, ids, axis, shared + ids.rank if shared < 0 else shared).value]


@MOVES("EMBEDDING_LOOKUP")
def lookup_as_gather(layer: Layer) -> list[Any]:
    """An EMBEDDING_LOOKUP becomes a gather of rows."""
    require(layer[1].form.dtype == layer.results[0].dtype)
    return [_taken(layer[1], layer[0], axis=0, shared=0).value]


def _taken(x: LiteTensor, ids: LiteTensor, axis: int, shared: int) -> LiteTensor:
    """The table and the indices have their first `shared` axes in common."""
    for own, theirs in zip(ids.sizes[:shared], x.sizes, strict=False):
        expect(equal(own, theirs), "a gather's indices have another batch than its table")
    outer = x.sizes[:axis]
    listed = ids.sizes[shared:]

    def row(at: list[Number]) -> Any:
        wanted = ids.at([*unravel(at[0], outer)[:shared], *unravel(at[1], listed)])
        return _row_of([wanted], [x.sizes[axis]], -1)

    if ids.form == _INDICES and static_sizes(outer[shared:]) == [1] * (axis - shared):
        rows = ids.reshaped([product(outer), product(listed)])
    else:
        rows = computed(_INDICES, [product(outer), product(listed)], row)
    table = x.reshaped([product(outer), x.sizes[axis], product(x.sizes[axis + 1 :])])
    return _gathered(table, rows).reshaped(replaced(x.sizes, axis, *listed))


@MOVES("GATHER_ND")
def gather_by_coordinates(layer: Layer) -> list[Any]:
    """A GATHER_ND becomes TOSA's gather, from the axes that it indexes as one."""
    x = layer[0]
    ids = layer[1]
    listed = ids.sizes[:-1]
    depth = ids.value.type.shape[-1]
    require(0 <= depth <= x.rank)

    def row(at: list[Number]) -> Any:
        place = unravel(at[1], listed)
        return _row_of([ids.at([*place, n]) for n in range(depth)], x.sizes[:depth], -1)

    rows = computed(_INDICES, [1, product(listed)], row)
    table = x.reshaped([1, product(x.sizes[:depth]), product(x.sizes[depth:])])
    return [_gathered(table, rows).reshaped([*listed, *x.sizes[depth:]]).value]


def _row_of(coordinates: Sequence[Number], sizes: Sequence[Size], outside: Size) -> Any:
    row = index(0)
    is_inside = row.equals(0)
    for coordinate, size in zip(coordinates, sizes, strict=True):
        row = row * size + index(coordinate)
        is_inside = is_inside & (coordinate >= 0) & (index(coordinate) < size)
    return where(is_inside, row, outside)


def _gathered(table: LiteTensor, rows: LiteTensor) -> LiteTensor:
    """TOSA's op gets a guard later, which refuses a row that is out of range."""
    batch, height, width = table.sizes
    parts = Form("float32") if table.form.is_complex else table.form
    stored = LiteTensor(table.value, parts)
    if table.form.is_complex:
        stored = stored.reshaped([batch, height, width * 2])
    shape = [*rows.value.type.shape, stored.value.type.shape[2]]
    found = LiteTensor(
        made("tosa.gather", like(stored.value, shape), stored.value, rows.value), parts
    )
    if table.form.is_complex:
        found = found.reshaped([*rows.sizes, width, 2])
    return LiteTensor(found.value, table.form)


@MOVES("SELECT", "SELECT_V2")
def select(layer: Layer) -> list[Any]:
    """A SELECT_V2 broadcasts. A SELECT may have a condition for each row."""
    mask, x, y = layer.operands()
    if layer.name == "SELECT" and mask.rank == 1:
        mask = mask.reshaped([*mask.sizes, *[1] * (x.rank - 1)])
    sizes = broadcast_sizes(mask.sizes, x.sizes, y.sizes)
    return [layer.result(sizes, lambda at: where(*(n.broadcast_at(at) for n in (mask, x, y))))]


@MOVES("ONE_HOT")
def compare_with_class(layer: Layer) -> list[Any]:
    """A ONE_HOT compares. The converter scatters, which fails on an index that is out of range."""
    ids, _, on, off = layer.operands()
    axis = axis_of(layer.options.get("axis", 0), ids.rank + 1)

    def element(at: list[Number]) -> Any:
        is_on = index(ids.at(replaced(at, axis))).equals(at[axis])
        return where(is_on, on.at([0] * on.rank), off.at([0] * off.rank))

    return [layer.result([*ids.sizes[:axis], *layer.integers(1), *ids.sizes[axis:]], element)]


@MOVES("MATRIX_DIAG", "MATRIX_SET_DIAG")
def select_diagonal(layer: Layer) -> list[Any]:
    """A MATRIX_DIAG or MATRIX_SET_DIAG takes its diagonal where row and column are equal."""
    *matrices, diagonal = layer.operands()
    sizes = matrices[0].sizes if matrices else [*diagonal.sizes, diagonal.sizes[-1]]

    def element(at: list[Number]) -> Any:
        *batch, row, column = at
        elsewhere = matrices[0].at(at) if matrices else 0
        return where(row.equals(column), diagonal.nearest([*batch, row]), elsewhere)

    return [layer.result(sizes, element)]


@MOVES("REVERSE_SEQUENCE")
def mirror_each_sequence(layer: Layer) -> list[Any]:
    """A REVERSE_SEQUENCE looks up each element, from the end of its own sequence."""
    x, lengths = layer.operands()
    batch = axis_of(layer.options.get("batchDim", 0), x.rank)
    time = axis_of(layer.options.get("seqDim", 0), x.rank)
    expect(equal(lengths.sizes[0], x.sizes[batch]), "not every sequence has a length")

    def element(at: list[Number]) -> Any:
        length = minimum(index(lengths.at([at[batch]])), x.sizes[time])
        return x.at(replaced(at, time, where(at[time] < length, length - 1 - at[time], at[time])))

    return [layer.result(x.sizes, element)]


@MOVES("DYNAMIC_UPDATE_SLICE")
def insert_slice(layer: Layer) -> list[Any]:
    """A DYNAMIC_UPDATE_SLICE becomes an insertion whose start is clamped."""
    x, update, _ = layer.operands()
    starts = [*layer.integers(2), *[0] * x.form.is_complex]
    return [with_slice(x.value, update.value, [index(start).value for start in starts])]


@ARITHMETIC("SEGMENT_SUM", *(f"UNSORTED_SEGMENT_{kind}" for kind in _COMBINERS))
def scatter_segments(layer: Layer) -> list[Any]:
    """A reduction of segments becomes IREE's scatter."""
    x, ids, *_ = layer.operands()
    (count,) = layer.integers(2) if 2 in layer else [_count_of_sorted(layer)]
    sizes = layer.known_sizes([count, *x.sizes[ids.rank :]])
    coordinates = ids.reshaped([*ids.sizes, 1])
    return [_scattered(layer, layer.name.rpartition("_")[2], x, coordinates, sizes)]


def _count_of_sorted(layer: Layer) -> Size:
    ids = layer[1]
    if layer.is_constant(1):
        return max(layer.constants(1), default=-1) + 1

    def count(_: list[Number]) -> Number:
        return fold(ids.sizes, lambda at, most: [maximum(most, index(ids.at(at)) + 1)], index(0))[0]

    return index(computed(_INDICES, [], count).at([]))


@ARITHMETIC("SCATTER_ND")
def scatter_into_zeros(layer: Layer) -> list[Any]:
    """A SCATTER_ND becomes IREE's scatter, which adds the updates that meet."""
    return [_scattered(layer, "SUM", layer[1], layer[0], layer.known_sizes(layer.integers(2)))]


def _scattered(
    layer: Layer, kind: str, updates: LiteTensor, ids: LiteTensor, sizes: list[Size]
) -> Any:
    """The last axis of `ids` has coordinates. A spare row takes those that are out of range."""
    require(not updates.form.is_complex)
    listed = ids.sizes[:-1]
    depth = ids.value.type.shape[-1]
    require(0 < depth <= len(sizes))
    for own, theirs in zip(listed, updates.sizes, strict=False):
        expect(equal(own, theirs), "a scatter has not as many indices as updates")
    height = product(sizes[:depth])
    width = product(sizes[depth:])
    form = _INDICES if updates.form.dtype == "bool" else widened(updates.form)

    def row(at: list[Number]) -> Any:
        place = unravel(at[0], listed)
        return _row_of([ids.at([*place, n]) for n in range(depth)], sizes[:depth], height)

    rows = computed(_INDICES, [product(listed)], row)
    flat = updates.reshaped([product(listed), width])
    if form != flat.form:
        flat = computed(form, flat.sizes, flat.at)
    start = computed(form, [height + 1, width], lambda _: _neutral(kind, form))
    element = start.value.type.element_type
    text = _SCATTER.format(
        updates=flat.value.type,
        rows=rows.value.type,
        matrix=start.value.type,
        element=element,
        step=_COMBINERS[kind][isinstance(element, ir.FloatType)],
    )
    (matrix,) = splice_here(parsed_here(text), [flat.value, rows.value, start.value])
    whole = LiteTensor(matrix, form).part([0, 0], [height, width]).reshaped(sizes)
    return whole.value if form == layer.results[0] else layer.result(sizes, whole.at)


def _neutral(kind: str, form: Form) -> Any:
    limits = np.finfo(form.dtype) if "float" in form.dtype else np.iinfo(form.dtype)
    return {"SUM": 0, "PROD": 1, "MAX": limits.min, "MIN": limits.max}[kind]
