"""The candidates for attention."""

from dataclasses import replace

from passbench.engine.optimizer.gpu.gpu import Gpu, result_in
from passbench.engine.optimizer.gpu.kernels.attention import BlockedAttention
from passbench.engine.optimizer.gpu.kernels.decoding import (
    STATISTICS,
    MergedParts,
    PartsOfCache,
    parts_for,
)
from passbench.engine.optimizer.gpu.views import Laid, laid
from passbench.engine.optimizer.graph.layers import Attention, AttentionWithCache
from passbench.engine.optimizer.graph.tensors import Tensor
from passbench.engine.optimizer.graph.views import operand
from passbench.engine.optimizer.schedule.attention import new_token, require_small_heads
from passbench.engine.optimizer.schedule.calls import call_for, inner_call
from passbench.engine.passes.rewriting import require


def fused(layer: Attention, gpu: Gpu) -> Tensor:
    views = _views_of(layer)
    if layer.mask:
        mask = laid(layer.mask)
        views.append(replace(mask, layout=replace(mask.layout, lanes=1)))
    kernel = BlockedAttention(
        limits=gpu.limits,
        layouts=tuple(each.layout for each in views),
        scale=layer.scale,
        softcap=layer.softcap,
        masks_halves=layer.masks_halves,
        is_safe=layer.is_safe,
        causal=layer.is_causal,
    )
    return _call(layer, kernel, views)


def with_cache(layer: AttentionWithCache, gpu: Gpu) -> Tensor:
    views = _views_of(layer)
    if layer.position:
        return _for_new_token(layer, layer.position, gpu)
    kernel = BlockedAttention(
        limits=gpu.limits,
        layouts=tuple(each.layout for each in views),
        scale=layer.facts.scale,
        softcap=layer.facts.softcap,
        window=layer.facts.window,
        causal=True,
    )
    return _call(layer, kernel, views)


def _views_of(layer: Attention | AttentionWithCache) -> list[Laid]:
    require_small_heads(layer)
    return [laid(each) for each in (layer.queries, layer.keys, layer.values)]


def _call(
    layer: Attention | AttentionWithCache, kernel: BlockedAttention, views: list[Laid]
) -> Tensor:
    require(kernel.fitting_tiles(), "Its heads do not fit this GPU's workgroup memory.")
    shape = (*layer.queries.shape[:3], layer.values.shape[3])
    operands = (each.operand for each in views)
    return call_for(layer, kernel, shape, *operands, epilogue=result_in(layer.result_element))


def _for_new_token(layer: AttentionWithCache, position: Tensor, gpu: Gpu) -> Tensor:
    facts = layer.facts
    heads, features = layer.queries.shape[2:]
    kernel = PartsOfCache(
        limits=gpu.limits, scale=facts.scale, softcap=facts.softcap, window=facts.window
    )
    shape = (heads, parts_for(heads, facts.context), features + STATISTICS)
    parts = inner_call(layer, kernel, shape, *new_token(layer, position).operands)
    return call_for(layer, MergedParts(limits=gpu.limits), layer.queries.shape, operand(parts))
