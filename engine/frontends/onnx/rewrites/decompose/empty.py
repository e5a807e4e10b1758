"""Tensors with an axis that is known to be empty. IREE divides by its length, and crashes."""

import math
from typing import Any

import numpy as np

from passbench.engine.frontends.onnx.rewrites.builder import Builder
from passbench.engine.frontends.onnx.rewrites.decompose.reductions import axes_of
from passbench.engine.frontends.onnx.rewrites.rules import ANY, Results, rule
from passbench.engine.frontends.onnx.rewrites.terms import Declined, Extent, Term, require
from passbench.engine.frontends.onnx.rewrites.values import Size, shape_of


@rule(ANY)
def empty_result(op: Builder, *operands: Term | None, **attributes: object) -> Results:
    """An empty result is not computed."""
    results = [op.result(index) for index in range(len(op.node.outputs))]
    require(all(0 in result.shape for result in results) and operands)
    require(op.node.op_type != "Identity")
    is_filled = op.node.op_type == "Expand" and operands[0] and operands[0].is_constant
    require(not is_filled or op.result().is_static)
    return [
        op.constant(np.empty(x.static_shape), x.dtype) if x.is_static else _filled(x, 0)
        for x in results
    ]


@rule("MatMul")
def empty_product(op: Builder, a: Term, b: Term) -> Results:
    """A product over an empty axis is zero."""
    require(0 in (a.shape[-1], b.shape[-min(b.rank, 2)]))
    return _filled(op.result(), 0)


@rule("Gemm")
def empty_gemm(
    op: Builder, a: Term, b: Term, bias: Term | None = None, *, beta: float = 1.0, **others: Any
) -> Results:
    """A Gemm over an empty axis is its bias."""
    require(a.shape[0 if others.get("transA") else 1] == 0)
    zeros = _filled(op.result(), 0)
    return zeros + bias * beta if bias else zeros


@rule("ReduceSum", "ReduceProd", "ReduceMax", "ReduceMin")
def empty_reduction(op: Builder, x: Term, given: Term | None = None, **attributes: Any) -> Results:
    """A reduction along an empty axis is its neutral element."""
    require(0 in x.shape and any(x.shape[axis] == 0 for axis in axes_of(x, given, attributes)))
    lowest, highest = _limits(x)
    neutral = {"ReduceSum": 0, "ReduceProd": 1, "ReduceMax": lowest, "ReduceMin": highest}
    return _filled(op.result(), neutral[op.node.op_type])


def _limits(x: Term) -> tuple[float, float]:
    if x.is_float:
        return -math.inf, math.inf
    return (0, 1) if x.dtype == bool else (np.iinfo(x.dtype).min, np.iinfo(x.dtype).max)


def _filled(result: Term, number: float) -> Term:
    return result.like(number).expand([_extent_of(result.op, size) for size in result.shape])


def _extent_of(op: Builder, size: Size) -> Extent:
    """A dynamic size of the result is read from an operand that has it too."""
    if isinstance(size, int):
        return size
    for value in filter(None, op.node.inputs):
        if size is not None and size in (shape := shape_of(value) or ()):
            return Term(op, value).extent(shape.index(size))
    raise Declined
