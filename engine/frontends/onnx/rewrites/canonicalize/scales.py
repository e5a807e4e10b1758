"""Folds what scales or shifts each channel into the Conv or Gemm that computes the channel."""

import numpy as np

from passbench.engine.frontends.onnx.rewrites.builder import Builder
from passbench.engine.frontends.onnx.rewrites.rules import Results, rule
from passbench.engine.frontends.onnx.rewrites.terms import Term, require
from passbench.engine.frontends.onnx.rewrites.values import Array

_LAYERS = ("Conv", "Gemm")
# As a multiple of the largest weight.
_LARGEST_SHIFT = 2**14


@rule("Mul", "Div")
def fold_scale(op: Builder, a: Term, b: Term) -> Results:
    """A factor for each channel goes into the weights of the Conv or Gemm before it."""
    layer, factors = _layer_and_constant(op, a, b)
    (x, weights, *bias), attributes = layer.producer(*_LAYERS)
    with np.errstate(all="ignore"):
        factors = 1 / factors if op.node.op_type == "Div" else factors
        first = layer.kind == "Conv" or attributes.get("transB")
        shaped = factors.reshape(-1, *[1] * (weights.rank - 1)) if first else factors
        scaled = [_changed(weights, weights.array * shaped)]
        scaled += [_changed(each, each.array * factors) for each in bias]
    return op.make(layer.kind, x, *scaled, **attributes)


@rule("Add", "Sub")
def fold_shift(op: Builder, a: Term, b: Term) -> Results:
    """An offset for each channel goes into the bias of the Conv or Gemm before it."""
    layer, offsets = _layer_and_constant(op, a, b)
    (x, weights, *bias), attributes = layer.producer(*_LAYERS)
    # Adding a large number and taking it away again is a way to round.
    size = float(np.abs(weights.array).max(initial=0)) if weights.is_constant else 1
    require(np.abs(offsets).max(initial=0) <= _LARGEST_SHIFT * size)
    offsets = -offsets if op.node.op_type == "Sub" else offsets
    beta = attributes.pop("beta", 1.0)
    total = offsets + beta * bias[0].array if bias else offsets
    shifted = op.constant(total, weights.dtype, f"{weights.value.name}_bias")
    return op.make(layer.kind, x, weights, shifted, **attributes)


@rule("BatchNormalization")
def split_batch_norm(
    op: Builder,
    x: Term,
    scale: Term,
    bias: Term,
    mean: Term,
    variance: Term,
    *,
    epsilon: float = 1e-5,
    momentum: float = 0.9,
    training_mode: int = 0,
) -> Results:
    """BatchNormalization with constant statistics becomes a Mul and an Add, which fold and sink."""
    require(not training_mode and x.kind in (*_LAYERS, "Transpose") and x.used_once)
    factors = scale.array.astype(float) / np.sqrt(variance.array.astype(float) + epsilon)
    offsets = bias.array.astype(float) - mean.array.astype(float) * factors
    shape = (-1, *[1] * (x.rank - 2))
    return x * x.like(factors.reshape(shape)) + x.like(offsets.reshape(shape))


def _layer_and_constant(op: Builder, a: Term, b: Term) -> tuple[Term, Array]:
    """The operand that a layer computes, and the other as one number for each of its channels."""
    layer, other = (b, a) if a.is_constant and op.node.op_type in ("Add", "Mul") else (a, b)
    require(layer.kind in _LAYERS and layer.used_once and layer.is_float)
    require(other.is_constant and other.rank <= layer.rank)
    shape, channels = [1] * (layer.rank - other.rank) + other.static_shape, layer.length(1)
    require(shape[1] in (1, channels) and other.array.size == shape[1])
    wide = np.promote_types(np.float32, other.dtype)
    return layer, np.broadcast_to(other.array.ravel().astype(wide), channels)


def _changed(old: Term, array: Array) -> Term:
    with np.errstate(over="ignore"):
        array = array.astype(old.dtype, copy=False)
    # The product of a narrow type's weights and the factors may not fit it.
    require(np.isfinite(array).all())
    return old.op.constant(array, old.dtype, old.value.name or "weights")
