"""The candidates for attention."""

import math

from passbench.engine.optimizer.cpu.cpu import Cpu
from passbench.engine.optimizer.cpu.kernels.attention import AttentionKernel
from passbench.engine.optimizer.cpu.kernels.decoding import PARTS, PartsOfAttention, SumOfParts
from passbench.engine.optimizer.graph.layers import Attention, AttentionWithCache
from passbench.engine.optimizer.graph.tensors import (
    Pad,
    Tensor,
    is_one,
    is_static,
)
from passbench.engine.optimizer.graph.views import operand, permuted, shared
from passbench.engine.optimizer.schedule.attention import (
    MOST_FEATURES,
    new_token,
    require_small_heads,
)
from passbench.engine.optimizer.schedule.calls import call_for, inner_call


def fused(layer: Attention, cpu: Cpu) -> Tensor:
    require_small_heads(layer)
    operands = [*map(operand, (layer.queries, layer.keys, layer.values))]
    keys_first = False
    if mask := layer.mask:
        keys_first = is_static(mask.shape[2]) and not is_one(mask.shape[2])
        operands.append(operand(_with_keys_first(mask, 2 * cpu.lanes) if keys_first else mask))
    kernel = AttentionKernel(
        vectors=cpu.vectors_for(MOST_FEATURES),
        scale=layer.scale,
        softcap=layer.softcap,
        is_safe=layer.is_safe,
        causal=layer.is_causal,
        keys_first=keys_first,
    )
    return call_for(layer, kernel, (*layer.queries.shape[:3], layer.values.shape[3]), *operands)


def with_cache(layer: AttentionWithCache, cpu: Cpu) -> Tensor:
    require_small_heads(layer)
    if layer.position:
        return _for_new_token(layer, layer.position, cpu)
    kernel = AttentionKernel(
        vectors=cpu.vectors_for(MOST_FEATURES),
        scale=layer.facts.scale,
        softcap=layer.facts.softcap,
        window=layer.facts.window,
        causal=True,
    )
    operands = map(operand, (layer.queries, layer.keys, layer.values))
    return call_for(layer, kernel, layer.queries.shape, *operands)


def _with_keys_first(mask: Tensor, width: int) -> Tensor:
    """Its queries are padded to whole vectors of that width."""
    turned = permuted(mask, (0, 1, 3, 2))
    missing = -mask.shape[2] % width
    if not missing:
        return turned
    shape = (*turned.shape[:3], mask.shape[2] + missing)
    padded = Pad(shape, "f32", turned, (0,) * 4, (0, 0, 0, missing), (1,) * 4, 0.0)
    return shared(turned, "padded", lambda: padded)


def _for_new_token(layer: AttentionWithCache, position: Tensor, cpu: Cpu) -> Tensor:
    facts = layer.facts
    heads, features = layer.queries.shape[2:]
    token = new_token(layer, position)
    run = features // 2 if token.is_unturned else features
    vectors = cpu.vectors_for(math.gcd(run, cpu.lanes))
    kernel = PartsOfAttention(
        vectors=vectors, scale=facts.scale, softcap=facts.softcap, window=facts.window
    )
    shape = (PARTS, heads, features + 2 * vectors.lanes)
    parts = inner_call(layer, kernel, shape, *token.operands)
    return call_for(layer, SumOfParts(vectors=vectors), layer.queries.shape, operand(parts))
