"""The floating-point ops that ONNX Runtime's optimizers put into a model."""

from typing import Any

import numpy as np

from passbench.engine.frontends.onnx.conventions import MICROSOFT
from passbench.engine.frontends.onnx.rewrites.builder import Builder
from passbench.engine.frontends.onnx.rewrites.decompose.elementwise import gelu_by_erf, gelu_by_tanh
from passbench.engine.frontends.onnx.rewrites.rules import Results, rule
from passbench.engine.frontends.onnx.rewrites.terms import Term, require
from passbench.engine.frontends.onnx.rewrites.values import is_used

# By activation, the attributes that its parameters stand for.
_ACTIVATIONS = {
    "LeakyRelu": ("alpha",),
    "HardSigmoid": ("alpha", "beta"),
    "Selu": ("alpha", "gamma"),
}
_ACTIVATIONS |= dict.fromkeys(("Elu", "ThresholdedRelu"), ("alpha",))
_ACTIVATIONS |= dict.fromkeys(("Relu", "Sigmoid", "Tanh", "Softplus", "Softsign", "HardSwish"), ())


@rule(f"{MICROSOFT}.Gelu", f"{MICROSOFT}.BiasGelu")
def contrib_gelu(op: Builder, x: Term, bias: Term | None = None) -> Results:
    """Gelu becomes its formula."""
    return gelu_by_erf(x + bias if bias else x)


@rule(f"{MICROSOFT}.FastGelu")
def fast_gelu(op: Builder, x: Term, bias: Term | None = None) -> Results:
    """FastGelu becomes its formula."""
    return gelu_by_tanh(x + bias if bias else x)


@rule(f"{MICROSOFT}.QuickGelu")
def quick_gelu(op: Builder, x: Term, *, alpha: float = 1.702) -> Results:
    """QuickGelu becomes its formula, with Sigmoid."""
    return x * op.Sigmoid(x * alpha)


@rule(f"{MICROSOFT}.FusedConv")
def fused_conv(
    op: Builder,
    x: Term,
    weights: Term,
    bias: Term | None = None,
    addend: Term | None = None,
    *,
    activation: str = "",
    activation_params: list[float] | None = None,
    **attributes: Any,
) -> Results:
    """FusedConv becomes Conv and its activation."""
    y = op.Conv(x, weights, bias, **attributes)
    return _activated(y + addend if addend else y, activation, activation_params or [])


@rule(f"{MICROSOFT}.FusedGemm")
def fused_gemm(op: Builder, *operands: Term, activation: str = "", **attributes: Any) -> Results:
    """FusedGemm becomes Gemm and its activation."""
    plain = {k: v for k, v in attributes.items() if not k.startswith("activation_")}
    parameters = [attributes.get(f"activation_{name}") for name in _ACTIVATIONS.get(activation, ())]
    return _activated(op.Gemm(*operands, **plain), activation, parameters)


@rule(f"{MICROSOFT}.FusedMatMul", f"{MICROSOFT}.TransposeMatMul")
def fused_matmul(op: Builder, a: Term, b: Term, *, alpha: float = 1.0, **flips: int) -> Results:
    """FusedMatMul becomes transposes, MatMul and a factor."""

    def arranged(x: Term, side: str) -> Term:
        x = x.move_axis(0, -2) if flips.get(f"transBatch{side}") else x
        return x.move_axis(-1, -2) if flips.get(f"trans{side}") and x.rank > 1 else x

    if alpha == 1:
        return arranged(a, "A") @ arranged(b, "B")
    return ((arranged(a, "A").widened() @ arranged(b, "B").widened()) * alpha).cast(a.dtype)


@rule("SimplifiedLayerNormalization")
def simplified_layer_norm(
    op: Builder, x: Term, scale: Term, *, axis: int = -1, epsilon: float = 1e-5, stash_type: int = 1
) -> Results:
    """SimplifiedLayerNormalization becomes a division by the root mean square."""
    y, inverse = rms_normalized(x, scale, axis, epsilon)
    return y.cast(scale.dtype), inverse


@rule(f"{MICROSOFT}.SkipLayerNormalization")
def skip_layer_norm(
    op: Builder,
    x: Term,
    skip: Term,
    scale: Term,
    shift: Term | None = None,
    bias: Term | None = None,
    *,
    epsilon: float = 1e-12,
) -> Results:
    """SkipLayerNormalization becomes Add and LayerNormalization."""
    total = _sum_of(x, skip, bias)
    factors = scale.widened(), shift and shift.widened()
    y, mean, inverse = op.several(3, "LayerNormalization", total, *factors, epsilon=epsilon)
    return y.cast(x.dtype), mean, inverse, total.cast(x.dtype)


@rule(f"{MICROSOFT}.SkipSimplifiedLayerNormalization")
def skip_simplified_layer_norm(
    op: Builder,
    x: Term,
    skip: Term,
    scale: Term,
    bias: Term | None = None,
    *,
    epsilon: float = 1e-12,
) -> Results:
    """SkipSimplifiedLayerNormalization becomes Add and a division by the root mean square."""
    require(not any(map(is_used, op.node.outputs[1:2])))
    total = _sum_of(x, skip, bias)
    y, inverse = rms_normalized(total, scale, -1, epsilon)
    return y.cast(x.dtype), None, inverse, total.cast(x.dtype)


@rule(f"{MICROSOFT}.EmbedLayerNormalization")
def embed_layer_norm(
    op: Builder,
    ids: Term,
    segment_ids: Term | None,
    words: Term,
    positions: Term,
    segments: Term | None,
    scale: Term,
    shift: Term,
    mask: Term | None = None,
    position_ids: Term | None = None,
    *,
    epsilon: float = 1e-12,
    mask_index_type: int = 1,
) -> Results:
    """EmbedLayerNormalization becomes Gathers, Adds and LayerNormalization."""
    total = op.Gather(words, ids) + op.Gather(positions, position_ids or op.count(ids.extent(1)))
    total = total + op.Gather(segments, segment_ids) if segments and segment_ids else total
    lengths = (mask.equals(1).cast(np.int32) if mask else ids * 0).reduce("Sum", [1])
    return op.LayerNormalization(total, scale, shift, epsilon=epsilon), lengths, total


def rms_normalized(x: Term, scale: Term, axis: int, epsilon: float) -> tuple[Term, Term]:
    """The result and the inverse of the root mean square, both at least as wide as f32."""
    wide = x.widened()
    mean = (wide * wide).reduce("Mean", range(axis % x.rank, x.rank), keep=True)
    inverse = 1 / x.op.Sqrt(mean + epsilon)
    return wide * inverse * scale.cast(wide.dtype), inverse


def _sum_of(x: Term, skip: Term, bias: Term | None) -> Term:
    total = x.widened() + skip.widened()
    return total + bias.widened() if bias else total


def _activated(x: Term, activation: str, parameters: list[Any]) -> Term:
    if activation == "Clip":
        return x.clip(*parameters)
    require(not activation or activation in _ACTIVATIONS)
    named = dict(zip(_ACTIVATIONS.get(activation, ()), parameters, strict=False))
    return x.op.make(activation, x, **named) if activation else x
