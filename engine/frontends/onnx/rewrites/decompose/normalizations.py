"""Normalizations, as the means and sums that define them."""

from collections.abc import Sequence

import numpy as np
import onnx_ir as ir

from passbench.engine.frontends.onnx.rewrites.builder import Builder
from passbench.engine.frontends.onnx.rewrites.rules import Results, rule
from passbench.engine.frontends.onnx.rewrites.terms import END, Term, require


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
    plain = plain and len(op.node.outputs) != 2
    require(not plain or any(each.shape != sizes for each in (scale, bias) if each))
    y, mean, inverse = _standardized(x, range(axis % x.rank, x.rank), epsilon)
    y, stash = y.cast(x.dtype) * scale, ir.DataType(stash_type).numpy()
    return y + bias if bias else y, mean.cast(stash), inverse.cast(stash)


@rule("BatchNormalization")
def batch_norm_in_one_type(op: Builder, *operands: Term, **attributes: float) -> Results:
    """IREE needs the operands of BatchNormalization in one type, so they get the widest."""
    types = {each.dtype for each in operands}
    require(len(types) > 1)
    wide = np.float64 if np.dtype(np.float64) in types else np.float32
    y, *statistics = op.same(*(each.cast(wide) for each in operands))
    return y.cast(operands[0].dtype), *(each.cast(operands[3].dtype) for each in statistics)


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
