"""Lowers the operators that place elements by their indices, at any sizes. For workers."""

import math
from typing import Any

import numpy as np
from iree.compiler import ir
from iree.compiler.dialects import arith

from passbench.engine.compiler.mlir.building import made, parsed_here, splice_here
from passbench.engine.compiler.mlir.by_index import (
    as_index,
    element_at,
    size_of,
    sizes_of,
    tensor_by_index,
)
from passbench.engine.compiler.mlir.program import as_mlir
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.frontends.tflite.withheld import Withheld, rule_for
from passbench.engine.passes.rewriting import Rules, require
from passbench.engine.passes.tosa_ops import (
    array_of,
    constant_shape,
    element_of,
    like,
    reshape,
    static_shape,
)
from passbench.engine.pipeline.steps import Step

RULES = Rules("")

_IS = arith.CmpIPredicate
_F32, _I32 = np.finfo(np.float32), np.iinfo(np.int32)
# By the last word of an op's name and its type: what combines, and what an empty segment holds.
_COMBINERS: dict[str, dict[str, tuple[str, Any]]] = {
    "sum": {"f32": ("addf", 0), "i32": ("addi", 0)},
    "prod": {"f32": ("mulf", 1), "i32": ("muli", 1)},
    "max": {"f32": ("maximumf", _F32.min), "i32": ("maxsi", _I32.min)},
    "min": {"f32": ("minimumf", _F32.max), "i32": ("minsi", _I32.max)},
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


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    return RULES.apply(as_mlir(program), compiler)


@rule_for(RULES, "ONE_HOT", custom="tosa.custom")
def compare_with_class(op: Any) -> list[Any]:
    """A ONE_HOT compares. The converter scatters, which fails on an index that is out of range."""
    indices, depth, on, off = op.operands
    axis = Withheld.of(op).options.get("axis", 0) % (indices.type.rank + 1)
    sizes = sizes_of(indices)
    sizes.insert(axis, int(array_of(depth).item()))
    on, off = reshape(on, []), reshape(off, [])

    def element(at: list[Any]) -> Any:
        wanted = as_index(element_at(indices, at[:axis] + at[axis + 1 :]))
        is_on = arith.cmpi(_IS.eq, wanted, at[axis])
        return arith.select(is_on, element_at(on, []), element_at(off, []))

    return [tensor_by_index(sizes, on.type.element_type, element)]


@rule_for(RULES, "ZEROS_LIKE", custom="tosa.custom")
def fill_with_zeros(op: Any) -> list[Any]:
    """A ZEROS_LIKE fills a tensor. The converter makes a constant, which has no dynamic size."""
    (x,) = op.operands
    return [_filled(sizes_of(x), x, 0)]


@rule_for(RULES, "STRIDED_SLICE", custom="tosa.custom")
def slice_by_steps(op: Any) -> list[Any]:
    """A STRIDED_SLICE that counts from the end or goes backwards looks up each element."""
    x, *bounds = op.operands
    options = Withheld.of(op).options
    begins, ends, strides = (array_of(each).tolist() for each in bounds)
    starts, counts = [], {}
    for axis, size in enumerate(sizes_of(x)):
        masks = ("beginMask", "endMask", "shrinkAxisMask")
        from_first, to_last, is_dropped = (options[mask] >> axis & 1 for mask in masks)
        begin = None if from_first else begins[axis]
        end = None if to_last else ends[axis]
        start, count = _span(slice(begin, end, strides[axis]), size)
        starts.append(start)
        if not is_dropped:
            counts[axis] = count

    def element(places: list[Any]) -> Any:
        at = list(map(as_index, starts))
        for axis, place in zip(counts, places, strict=True):
            at[axis] = arith.addi(at[axis], arith.muli(place, as_index(strides[axis])))
        return element_at(x, at)

    return [tensor_by_index([*counts.values()], x.type.element_type, element)]


def _span(part: slice, size: Any) -> tuple[Any, Any]:
    """The first index and the length of a slice, as Python has them."""
    if isinstance(size, int):
        indices = range(size)[part]
        return indices.start, len(indices)
    is_forwards = part.step > 0
    low = as_index(0 if is_forwards else -1)
    high = arith.addi(size, low)

    def bound(number: int | None, default: Any) -> Any:
        if number is None:
            return default
        place = arith.addi(size, as_index(number)) if number < 0 else as_index(number)
        return arith.minsi(arith.maxsi(place, low), high)

    start = bound(part.start, low if is_forwards else high)
    stop = bound(part.stop, high if is_forwards else low)
    distance = arith.subi(stop, start) if is_forwards else arith.subi(start, stop)
    rounded_up = arith.addi(arith.maxsi(distance, as_index(0)), as_index(abs(part.step) - 1))
    return start, arith.divui(rounded_up, as_index(abs(part.step)))


@RULES("tfl.matrix_diag", "tfl.matrix_set_diag")
def select_diagonal(op: Any) -> list[Any]:
    """A MATRIX_DIAG or MATRIX_SET_DIAG takes its diagonal where row and column are equal."""
    *matrices, diagonal = op.operands
    require(element_of(diagonal) in ("f32", "i32", "i64"))
    length = size_of(diagonal, -1)
    x = matrices[0] if matrices else _filled([*sizes_of(diagonal), length], diagonal, 0)

    def element(at: list[Any]) -> Any:
        *batch, row, column = at
        on_diagonal = element_at(diagonal, [*batch, arith.minui(row, column)])
        return arith.select(arith.cmpi(_IS.eq, row, column), on_diagonal, element_at(x, at))

    return [tensor_by_index(sizes_of(x), x.type.element_type, element)]


@RULES("tfl.reverse_sequence")
def mirror_each_sequence(op: Any) -> list[Any]:
    """A REVERSE_SEQUENCE looks up each element, from the end of its own sequence."""
    x, lengths = op.operands
    require(not element_of(x).startswith("u"))
    batch, time = (op.attributes[name].value for name in ("batch_dim", "seq_dim"))
    steps = as_index(size_of(x, time))

    def element(at: list[Any]) -> Any:
        length = arith.minsi(as_index(element_at(lengths, [at[batch]])), steps)
        mirrored = arith.subi(arith.subi(length, as_index(1)), at[time])
        at[time] = arith.select(arith.cmpi(_IS.slt, at[time], length), mirrored, at[time])
        return element_at(x, at)

    return [tensor_by_index(sizes_of(x), x.type.element_type, element)]


@RULES("tfl.segment_sum", *(f"tfl.unsorted_segment_{kind}" for kind in _COMBINERS))
def scatter_segments(op: Any) -> list[Any]:
    """A reduction of a static number of segments becomes IREE's scatter."""
    x, ids, *_ = op.operands
    return [_scattered(op.name.rpartition("_")[2], x, ids, ids.type.rank, 1, op.result)]


@RULES("tfl.scatter_nd")
def scatter_into_zeros(op: Any) -> list[Any]:
    """A SCATTER_ND of a static shape becomes IREE's scatter, which adds the updates that meet."""
    indices, updates, _ = op.operands
    depth = indices.type.shape[-1]
    require(depth > 0)
    return [_scattered("sum", updates, indices, indices.type.rank - 1, depth, op.result)]


def _scattered(kind: str, updates: Any, indices: Any, leading: int, depth: int, result: Any) -> Any:
    """Each place on the updates' `leading` axes has `depth` indices. A spare row takes bad ones."""
    require(element_of(updates) in _COMBINERS[kind])
    step, neutral = _COMBINERS[kind][element_of(updates)]
    shape = static_shape(result)
    height, width = math.prod(shape[:depth]), math.prod(shape[depth:])
    places = updates.type.shape[:leading]
    count = math.prod(places) if min(places, default=0) >= 0 else ir.ShapedType.get_dynamic_size()
    indices, updates = reshape(indices, [count, depth]), reshape(updates, [count, width])
    i32 = ir.IntegerType.get_signless(32)

    def row_of(at: list[Any]) -> Any:
        row, is_inside = as_index(0), arith.constant(ir.IntegerType.get_signless(1), 1)
        for axis, size in enumerate(map(as_index, shape[:depth])):
            index = as_index(element_at(indices, [at[0], axis]))
            row = arith.addi(arith.muli(row, size), index)
            is_inside = arith.andi(is_inside, arith.cmpi(_IS.ult, index, size))
        return arith.index_cast(i32, arith.select(is_inside, row, as_index(height)))

    rows = tensor_by_index([size_of(indices, 0)], i32, row_of)
    start = _filled([height + 1, width], updates, neutral)
    text = _SCATTER.format(
        updates=updates.type,
        rows=rows.type,
        matrix=start.type,
        element=element_of(updates),
        step=step,
    )
    (matrix,) = splice_here(parsed_here(text), [updates, rows, start])
    bounds = constant_shape([0, 0]), constant_shape([height, width])
    return reshape(made("tosa.slice", like(matrix, [height, width]), matrix, *bounds), shape)


def _filled(sizes: list[Any], model: Any, number: float) -> Any:
    """With the element type of the model."""
    type = model.type.element_type
    value = float(number) if isinstance(type, ir.FloatType) else int(number)
    return tensor_by_index(sizes, type, lambda at: arith.constant(type, value))
