"""Reductions, running totals, and the normalizations that are built on them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx_ir as ir

from passbench.engine.rewrites.builder import Builder
from passbench.engine.rewrites.decompose.elementwise import log_of_1_plus
from passbench.engine.rewrites.rules import Results, rule
from passbench.engine.rewrites.terms import END, Term, require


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
    each = op.Abs(wide) if kind == "L1" else wide if kind == "LogSum" else wide * wide
    total = each.reduce("Sum", axes_of(x, given, attributes), attributes.get("keepdims", 1))
    if kind in ("L2", "LogSum"):
        total = op.make(
            "Sqrt" if kind == "L2" else "Log", total if x.is_float else total.cast("f4")
        )
    return total.cast(x.dtype)


@rule("ReduceProd")
def dynamic_product(op: Builder, x: Term, given: Term | None = None, **attributes: Any) -> Results:
    """IREE multiplies along static axes only, so ReduceProd becomes a Scan."""
    axes = sorted(axis % x.rank for axis in axes_of(x, given, attributes))
    require(axes and not x.is_static)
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
    backwards = op.Gather(x, last - op.count(x.extent(axis)), axis=axis)
    return last.reshape([]) - op.same(backwards, select_last_index=0)[0]


def axes_of(x: Term, axes: Term | None, attributes: dict[str, Any]) -> list[int]:
    chosen = axes.ints if axes else attributes.get("axes")
    return chosen or ([] if attributes.get("noop_with_empty_axes") else list(range(x.rank)))


@rule("LogSoftmax")
def log_softmax(op: Builder, x: Term, *, axis: int = -1) -> Results:
    """IREE's LogSoftmax rounds the log of a probability near 1 to 0, so the sum leaves out the 1."""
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


@rule("InstanceNormalization")
def instance_norm(
    op: Builder, x: Term, scale: Term, bias: Term, *, epsilon: float = 1e-5
) -> Results:
    """IREE takes a dynamic size for -1 when it averages, so the means become ReduceMean."""
    y = _standardized(x, range(2, x.rank), epsilon)[0].cast(x.dtype)
    return y * scale.along(1, x.rank) + bias.along(1, x.rank)


@rule("LayerNormalization")
def layer_norm(
    op: Builder,
    x: Term,
    scale: Term,
    bias: Term | None = None,
    *,
    axis: int = -1,
    epsilon: float = 1e-5,
    stash_type: int = 1,
) -> Results:
    """LayerNormalization of dynamic sizes, or with a scale that broadcasts, becomes its formula."""
    sizes = x.shape[axis:]
    plain = all(isinstance(size, int) for size in sizes) and x.dtype == np.float32
    require(not plain or any(each.shape != sizes for each in (scale, bias) if each))
    y, mean, inverse = _standardized(x, range(axis % x.rank, x.rank), epsilon)
    y, stash = y.cast(x.dtype) * scale, ir.DataType(stash_type).numpy()
    return y + bias if bias else y, mean.cast(stash), inverse.cast(stash)


@rule("GroupNormalization")
def group_norm(
    op: Builder,
    x: Term,
    scale: Term,
    bias: Term,
    *,
    num_groups: int,
    epsilon: float = 1e-5,
    stash_type: int = 1,
) -> Results:
    """GroupNormalization becomes its formula."""
    grouped = x.reshape([x.extent(0), num_groups, x.length(1) // num_groups, *x.extents[2:]])
    y = _standardized(grouped, range(2, grouped.rank), epsilon)[0].cast(x.dtype)
    # Before opset 21, there was one scale for each group.
    shape = [num_groups, -1, *[1] * (x.rank - 2)]
    return (y * scale.reshape(shape) + bias.reshape(shape)).reshape(x.extents)


def _standardized(x: Term, axes: Sequence[int], epsilon: float) -> tuple[Term, Term, Term]:
    mean = x.widened().reduce("Mean", axes, keep=True)
    centred = x.widened() - mean
    inverse = 1 / x.op.Sqrt((centred * centred).reduce("Mean", axes, keep=True) + epsilon)
    return centred * inverse, mean, inverse


@rule("LpNormalization")
def lp_norm(op: Builder, x: Term, *, axis: int = -1, p: int = 2) -> Results:
    """LpNormalization becomes its formula, with 0 where IREE would divide 0 by 0."""
    norm = x.widened().reduce(f"L{p}", [axis], keep=True)
    return norm.equals(0).where(0, x.widened() / norm).cast(x.dtype)


@rule("LRN")
def response_norm(
    op: Builder, x: Term, *, size: int, alpha: float = 1e-4, beta: float = 0.75, bias: float = 1.0
) -> Results:
    """LRN becomes a sum of shifted squares, wide enough not to overflow."""
    wide, none = x.widened(), [0] * (x.rank - 2)
    squares = (wide * wide).pad([(size - 1) // 2, *none], [size // 2, *none])
    total = op.Sum(*(squares.slice(1, n, n + 1 - size or END) for n in range(size)))
    return (wide / op.Pow(total * (alpha / size) + bias, wide.like(beta))).cast(x.dtype)
