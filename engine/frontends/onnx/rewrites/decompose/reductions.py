"""Reductions and running totals."""

import math
from typing import Any

import numpy as np

from passbench.engine.frontends.onnx.rewrites.builder import Builder
from passbench.engine.frontends.onnx.rewrites.decompose.elementwise import log_of_1_plus
from passbench.engine.frontends.onnx.rewrites.rules import Results, rule
from passbench.engine.frontends.onnx.rewrites.terms import Term, require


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
def last_extreme(
    op: Builder, x: Term, *, select_last_index: int, axis: int = 0, keepdims: int = 1
) -> Results:
    """IREE miscounts the last of equal extremes along a dynamic axis, so the axis is reversed."""
    require(select_last_index and not isinstance(x.shape[axis], int))
    last = op.term(x.extent(axis)) - 1
    return last.reshape([]) - op.same(x.reversed(axis), select_last_index=0)[0]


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


@rule("CumProd")
def running_product(
    op: Builder, x: Term, chosen: Term, *, exclusive: int = 0, reverse: int = 0
) -> Results:
    """CumProd becomes products of shifted copies, each shifted twice as far as the last."""
    axis = chosen.ints[0] % x.rank

    def shifted(y: Term, by: int) -> Term:
        ones = x.like(1).expand([*x.extents[:axis], by, *x.extents[axis + 1 :]])
        return op.concat(
            [y.slice(axis, by), ones] if reverse else [ones, y.slice(axis, 0, -by)], axis
        )

    y = shifted(x, 1) if exclusive else x
    for power in range(max(x.length(axis) - 1, 0).bit_length()):
        y = y * shifted(y, 1 << power)
    return y
