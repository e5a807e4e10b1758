"""The candidates for attention."""

import math

from passbench.engine.optimizer.cpu.cpu import Cpu
from passbench.engine.optimizer.cpu.kernels.attention import AttentionKernel
from passbench.engine.optimizer.cpu.kernels.decoding import PARTS, PartsOfAttention, SumOfParts
from passbench.engine.optimizer.cpu.kernels.rotary import RotaryKernel
from passbench.engine.optimizer.cpu.kernels.vectors import Vectors
from passbench.engine.optimizer.graph.layers import Attention, AttentionWithCache
from passbench.engine.optimizer.graph.tensors import (
    Operand,
    Pad,
    State,
    Tensor,
    is_one,
    is_static,
)
from passbench.engine.optimizer.graph.views import operand, permuted, shared, stored
from passbench.engine.optimizer.schedule.calls import KernelCall, call_for, inner_call
from passbench.engine.passes.rewriting import require

# The kernel keeps a head's queries and results on the stack.
_MOST_FEATURES = 256


def fused(layer: Attention, cpu: Cpu) -> Tensor:
    _require_small_heads(layer)
    operands = [*map(operand, (layer.queries, layer.keys, layer.values))]
    keys_first = False
    if mask := layer.mask:
        keys_first = is_static(mask.shape[2]) and not is_one(mask.shape[2])
        operands.append(operand(_with_keys_first(mask, 2 * cpu.lanes) if keys_first else mask))
    kernel = AttentionKernel(
        vectors=cpu.vectors_for(_MOST_FEATURES),
        scale=layer.scale,
        softcap=layer.softcap,
        is_safe=layer.is_safe,
        causal=layer.is_causal,
        keys_first=keys_first,
    )
    return call_for(layer, kernel, (*layer.queries.shape[:3], layer.values.shape[3]), *operands)


def with_cache(layer: AttentionWithCache, cpu: Cpu) -> Tensor:
    _require_small_heads(layer)
    if layer.position:
        return _for_new_token(layer, layer.position, cpu)
    kernel = AttentionKernel(
        vectors=cpu.vectors_for(_MOST_FEATURES),
        scale=layer.facts.scale,
        softcap=layer.facts.softcap,
        window=layer.facts.window,
        causal=True,
    )
    operands = map(operand, (layer.queries, layer.keys, layer.values))
    return call_for(layer, kernel, layer.queries.shape, *operands)


def _require_small_heads(layer: Attention | AttentionWithCache) -> None:
    features = (layer.queries.shape[3], layer.values.shape[3])
    require(is_static(*features), "Its heads have a dynamic number of features.")
    require(max(features) <= _MOST_FEATURES, f"Its heads have over {_MOST_FEATURES} features.")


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
    caches = [State((1, facts.context, *layer.keys.shape[2:]), "f32", n) for n in facts.caches]
    others = map(operand, (layer.values, position, *caches))
    if unturned := _before_rotation(layer):
        vectors, (queries, keys, *angles) = unturned
    else:
        vectors = cpu.vectors_for(math.gcd(features, cpu.lanes))
        queries, keys, *angles = map(operand, (layer.queries, layer.keys))
    kernel = PartsOfAttention(
        vectors=vectors, scale=facts.scale, softcap=facts.softcap, window=facts.window
    )
    shape = (PARTS, heads, features + 2 * vectors.lanes)
    parts = inner_call(layer, kernel, shape, queries, keys, *others, *angles)
    return call_for(layer, SumOfParts(vectors=vectors), layer.queries.shape, operand(parts))


def _before_rotation(layer: AttentionWithCache) -> tuple[Vectors, list[Operand]] | None:
    """The queries, keys, cosines and sines, if both are turned by the same angles."""
    first = stored(layer.queries)
    second = stored(layer.keys)
    if not (isinstance(first, KernelCall) and isinstance(first.kernel, RotaryKernel)):
        return None
    if not (isinstance(second, KernelCall) and isinstance(second.kernel, RotaryKernel)):
        return None
    queries, *angles = first.packed_operands()
    keys, *others = second.packed_operands()
    if [stored(each.tensor) for each in angles] != [stored(each.tensor) for each in others]:
        return None
    unturned = Operand(queries.tensor, layer.queries.shape), Operand(keys.tensor, layer.keys.shape)
    return first.kernel.vectors, [*unturned, *angles]
