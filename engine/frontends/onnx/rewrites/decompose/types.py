"""Shapes and element types that IREE mishandles."""

from collections.abc import Callable
from typing import Any

import onnx_ir as ir

from passbench.engine.frontends.onnx.rewrites.builder import Builder
from passbench.engine.frontends.onnx.rewrites.rules import Results, rule
from passbench.engine.frontends.onnx.rewrites.terms import Term, require
from passbench.engine.frontends.onnx.rewrites.values import is_used

# IREE keeps the sums of MatMul, Gemm and Conv in f32 by itself.
_ACCUMULATING = (
    "Attention AveragePool CumProd CumSum DFT GlobalAveragePool GlobalLpPool GroupNormalization "
    "GRU InstanceNormalization LayerNormalization LSTM Mean MeanVarianceNormalization "
    "NegativeLogLikelihoodLoss Range ReduceMean ReduceProd ReduceSum RMSNormalization RNN "
    "RoiAlign Softmax SoftmaxCrossEntropyLoss STFT"
).split()
# These accumulate only in some forms.
_ACCUMULATES_IF: dict[str, Callable[[ir.Node], object]] = {
    "BatchNormalization": lambda node: node.attributes.get_int("training_mode", 0),
    "Einsum": lambda node: len(node.inputs) > 2,
    "Gemm": lambda node: node.attributes.get_float("alpha", 1.0) != 1,
    "ScatterElements": lambda node: node.attributes.get_string("reduction") in ("add", "mul"),
    "ScatterND": lambda node: node.attributes.get_string("reduction") in ("add", "mul"),
    "Sum": lambda node: len(node.inputs) > 2,
}


@rule(*_ACCUMULATING, *_ACCUMULATES_IF)
def widen_float(op: Builder, x: Term, *others: Term | None, **attributes: Any) -> Results:
    """An op that accumulates is computed in f32 and rounded once, if its operands are narrower."""
    require(x.is_float and x.dtype.itemsize < 4)
    require(op.node.op_type in _ACCUMULATING or _ACCUMULATES_IF[op.node.op_type](op.node))
    results = op.same(x.widened(), *(other and other.widened() for other in others))
    return [
        op.Cast(wide, to=int(narrow.dtype or x.type)) if is_used(narrow) else None
        for wide, narrow in zip(results, op.node.outputs, strict=True)
    ]


@rule("Gather", "Concat")
def state_shape(op: Builder, *operands: Term, axis: int = 0) -> Results:
    """IREE fails on a result that is declared more static than its operands, so it is reshaped."""
    require(not all(x.is_static for x in operands))
    declared, derived = op.result(), op.same(*operands)[0]
    pairs = list(enumerate(zip(declared.shape, derived.shape, strict=True)))
    require(any(isinstance(a, int) and not isinstance(b, int) for _, (a, b) in pairs))
    return derived.reshape([a if isinstance(a, int) else derived.extent(n) for n, (a, _) in pairs])
