"""Shapes and element types that IREE mishandles."""

from typing import Any

import numpy as np

from passbench.engine.frontends.onnx.rewrites.builder import Builder
from passbench.engine.frontends.onnx.rewrites.rules import ANY, Results, rule
from passbench.engine.frontends.onnx.rewrites.terms import Term, require


@rule(ANY)
def empty_result(op: Builder, *operands: Term | None, **attributes: object) -> Results:
    """IREE divides by the length of an empty axis, so an empty result becomes a constant."""
    results = [op.result(index) for index in range(len(op.node.outputs))]
    require(all(0 in result.shape for result in results) and operands)
    require(op.node.op_type != "Identity")
    return [op.constant(np.empty(result.static_shape), result.dtype) for result in results]


@rule("MatMul")
def empty_product(op: Builder, a: Term, b: Term) -> Results:
    """A product over an empty axis is zero."""
    require(a.shape[-1] == 0)
    return a.like(0).expand(op.result().static_shape)


@rule("CumSum", "Range", "Softmax")
def widen_float(op: Builder, *operands: Term, stash_type: int = 1, **attributes: Any) -> Results:
    """An op that accumulates is computed in f32, if its operands are narrower."""
    require(operands[0].is_float and operands[0].dtype.itemsize < 4)
    return op.same(*(x.widened() for x in operands))[0].cast(operands[0].dtype)


@rule("Gather", "Concat")
def state_shape(op: Builder, *operands: Term, axis: int = 0) -> Results:
    """IREE fails on a result that is declared more static than its operands, so it is reshaped."""
    require(not all(x.is_static for x in operands))
    declared, derived = op.result(), op.same(*operands)[0]
    pairs = list(enumerate(zip(declared.shape, derived.shape, strict=True)))
    require(any(isinstance(a, int) and not isinstance(b, int) for _, (a, b) in pairs))
    return derived.reshape([a if isinstance(a, int) else derived.extent(n) for n, (a, _) in pairs])
