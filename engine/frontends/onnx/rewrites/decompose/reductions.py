"""Reductions and running totals."""

import math
from typing import Any

import numpy as np

from passbench.engine.frontends.onnx.rewrites.builder import Builder
from passbench.engine.frontends.onnx.rewrites.decompose.elementwise import log_of_1_plus
from passbench.engine.frontends.onnx.rewrites.rules import Results, rule
from passbench.engine.frontends.onnx.rewrites.terms import END, Term, require

_POWERS_OF_2 = 2 ** np.arange(40)


@rule("ReduceLogSumExp")
def log_sum_exp(op: Builder, x: Term, given: Term | None = None, **attributes: Any) -> Results:
    """ReduceLogSumExp subtracts the maximum first, so that Exp cannot overflow."""
    chosen, wide = axes_of(x, given, attributes), x.widened() if x.is_float else x.cast(np.float32)
    largest = wide.reduce("Max", chosen, keep=True)
    largest = (op.Abs(largest) < math.inf).where(largest, 0)
    total = op.Log(op.Exp(wide - largest).reduce("Sum", chosen, keep=True)) + largest
    return (total if attributes.get("keepdims", 1) else total.squeeze(*chosen)).cast(x.dtype)


@rule("ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceSumSquare")
def reduce_by_sum(op: Builder, x: Term, given: Term | None = None, **attributes: Any) -> Results:
    """A reduction that is built on a sum becomes ReduceSum."""
    kind, wide = op.node.op_type.removeprefix("Reduce"), x.widened()
    if kind == "L1":
        terms = op.Abs(wide)
    elif kind == "LogSum":
        terms = wide
    else:
        terms = wide * wide
    total = terms.reduce("Sum", axes_of(x, given, attributes), attributes.get("keepdims", 1))
    if kind in ("L2", "LogSum"):
        total = op.make(
            "Sqrt" if kind == "L2" else "Log", total if x.is_float else total.cast("f4")
        )
    return total.cast(x.dtype)


@rule("ReduceProd")
def dynamic_product(op: Builder, x: Term, given: Term | None = None, **attributes: Any) -> Results:
    """IREE multiplies along static axes only, so ReduceProd becomes a Scan."""
    axes = sorted(axis % x.rank for axis in axes_of(x, given, attributes))
    if not axes:
        return x
    require(not x.is_static)
    kept = [axis for axis in range(x.rank) if axis not in axes]
    rows = op.Flatten(x.transpose([*axes, *kept]), axis=len(axes))
    body = op.body([(x.type, rows.shape[1:])] * 2, lambda product, row: [product * row])
    y = op.Scan(x.like(1).expand(rows.extents[1:]), rows, body=body, num_scan_inputs=1)
    y = y.reshape([x.extent(axis) for axis in kept])
    return y.unsqueeze(*axes) if attributes.get("keepdims", 1) else y


@rule("ArgMax", "ArgMin")
def place_of_extreme(
    op: Builder, x: Term, *, axis: int = 0, keepdims: int = 1, select_last_index: int = 0
) -> Results:
    """With dynamic sizes, ArgMax and ArgMin find the extreme first, and then its place.

    IREE would keep the extremes on the stack, and miscounts the last of equal ones.
    """
    require(not x.is_static)
    is_extreme = x.equals(x.reduce(op.node.op_type.removeprefix("Arg"), [axis], keep=True))
    if x.is_float:
        is_extreme = is_extreme | op.IsNaN(x)
    places = op.count(x.extent(axis)).along(axis, x.rank)
    if select_last_index:
        return is_extreme.where(places, 0).reduce("Max", [axis], bool(keepdims))
    return is_extreme.where(places, END).reduce("Min", [axis], bool(keepdims))


@rule("TopK")
def sorted_top(op: Builder, x: Term, k: Term, *, sorted: int, **attributes: int) -> Results:
    """IREE has only a TopK that sorts, which also serves where any order will do."""
    require(not sorted)
    return op.same(x, k, sorted=1)


def axes_of(x: Term, axes: Term | None, attributes: dict[str, Any]) -> list[int]:
    chosen = axes.ints if axes else attributes.get("axes")
    return chosen or ([] if attributes.get("noop_with_empty_axes") else list(range(x.rank)))


@rule("LogSoftmax")
def log_softmax(op: Builder, x: Term, *, axis: int = -1) -> Results:
    """IREE rounds the log of a probability near 1 to 0, so LogSoftmax sums without the 1."""
    shifted = x.widened() - x.widened().reduce("Max", [axis], keep=True)
    largest = shifted.equals(0)
    ties = largest.cast(shifted.dtype).reduce("Sum", [axis], keep=True) - 1
    others = largest.where(0, op.Exp(shifted)).reduce("Sum", [axis], keep=True) + ties
    return (shifted - log_of_1_plus(others)).cast(x.dtype)


@rule("CumSum", "CumProd")
def exclusive_total(
    op: Builder, x: Term, chosen: Term, *, exclusive: int, reverse: int = 0
) -> Results:
    """IREE subtracts each element from its running total, which cancels, so it is shifted out."""
    require(exclusive)
    neutral = 1 if op.node.op_type == "CumProd" else 0
    return op.same(_shifted(x, chosen.ints[0], -1 if reverse else 1, neutral), chosen, exclusive=0)


@rule("CumProd")
def running_product(
    op: Builder, x: Term, chosen: Term, *, exclusive: int = 0, reverse: int = 0
) -> Results:
    """CumProd becomes products of shifted copies, each shifted twice as far as the last."""
    require(not exclusive)
    axis = chosen.ints[0]
    first = -1 if reverse else 1
    if isinstance(length := x.shape[axis], int):
        for power in range(max(length - 1, 0).bit_length()):
            x = x * _shifted(x, axis, first << power, 1)
        return x

    def double(trip: Term, going: Term, y: Term) -> list[Term]:
        return [going, y * _shifted(y, axis, op.Gather(first * _POWERS_OF_2, trip), 1)]

    trips = (op.term(x.extent(axis)) > _POWERS_OF_2).cast(np.int64).reduce("Sum", [0])
    operands = [trips, op.constant(True, bool), x]
    return op.Loop(*operands, body=op.body([(y.type, y.shape) for y in operands], double))


def _shifted(x: Term, axis: int, by: int | Term, fill: float) -> Term:
    """Towards the end of the axis. `fill` moves in."""
    op = x.op
    source = op.count(x.extent(axis)) - by
    within = source.clip(0, op.term(x.extent(axis)).reshape([]) - 1)
    return source.equals(within).along(axis, x.rank).where(op.Gather(x, within, axis=axis), fill)
