"""Ops whose result follows from the position of each element."""

import math

import numpy as np
import onnx_ir as ir

from passbench.engine.frontends.onnx.rewrites.builder import Builder
from passbench.engine.frontends.onnx.rewrites.rules import Results, rule
from passbench.engine.frontends.onnx.rewrites.terms import Term, require
from passbench.engine.frontends.onnx.rewrites.values import bodies_of, kind_of


@rule("OneHot")
def one_hot(op: Builder, indices: Term, depth: Term, values: Term, *, axis: int = -1) -> Results:
    """OneHot becomes a comparison of each index with each class."""
    classes = depth.cast(np.int64).reshape([1]).folded()
    at = indices.cast(np.int64)
    at = (at < 0).where(at + classes.reshape([]), at)
    is_hot = at.unsqueeze(axis).equals(op.count(classes).along(axis, indices.rank + 1))
    return is_hot.where(op.Gather(values, 1), op.Gather(values, 0))


@rule("Hardmax")
def hardmax(op: Builder, x: Term, *, axis: int = -1) -> Results:
    """Hardmax becomes a comparison of each position with that of the maximum."""
    positions = op.count(x.extent(axis)).along(axis, x.rank)
    return positions.equals(op.ArgMax(x, axis=axis)).cast(x.dtype)


@rule("EyeLike")
def diagonal_of_ones(op: Builder, x: Term, *, dtype: int = 0, k: int = 0) -> Results:
    """EyeLike becomes a comparison of rows with columns."""
    rows = op.count(x.extent(0)).unsqueeze(1)
    return (rows + k).equals(op.count(x.extent(1))).cast(ir.DataType(dtype or x.type).numpy())


@rule("Range")
def counted_range(op: Builder, start: Term, limit: Term, step: Term) -> Results:
    """IREE gives an empty Range a negative length, so one that data decides is counted first."""
    require(limit.kind != "Max" and any(_depends_on_data(x.value) for x in (start, limit, step)))
    start, limit, step = (x.reshape([]) if x.rank else x for x in (start, limit, step))
    if start.is_float:
        count = op.Ceil((limit - start) / step).cast(np.int64)
    else:
        wide = step.cast(np.int64)
        count = (limit.cast(np.int64) - start.cast(np.int64) + wide - op.Sign(wide)) / wide
    return op.Range(0, op.Max(count, 0), 1).cast(start.dtype) * step + start


def _depends_on_data(value: ir.Value) -> bool:
    """On the elements of an input, and not only on sizes."""
    pending = [value]
    seen = {value}
    while pending:
        value = pending.pop()
        node = value.producer()
        if node is None:
            if value.const_value is None:
                return True
        elif bodies_of(node):
            return True
        elif kind_of(node) not in ("Shape", "Size"):
            operands = {x for x in node.inputs if x} - seen
            seen |= operands
            pending += operands
    return False


@rule("HannWindow", "HammingWindow", "BlackmanWindow")
def cosine_window(
    op: Builder, size: Term, *, output_datatype: int = 1, periodic: int = 1
) -> Results:
    """A window becomes its sum of cosines."""
    weights = {
        "HannWindow": (0.5, -0.5),
        "HammingWindow": (25 / 46, -21 / 46),
        "BlackmanWindow": (0.42, -0.5, 0.08),
    }[op.node.op_type]
    length = size.cast(np.int64).reshape([1])
    period = (length if periodic else length - 1).cast(np.float32)
    angles = op.count(length).cast(np.float32) * (2 * math.pi / period)
    waves = [op.Cos(angles * n) * weight for n, weight in enumerate(weights[1:], 1)]
    return (op.Sum(*waves) + weights[0]).cast(ir.DataType(output_datatype).numpy())
