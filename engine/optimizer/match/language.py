"""Finds a language model's attention with a cache."""

from typing import Any

from passbench.engine.optimizer.graph.layers import AttentionWithCache
from passbench.engine.optimizer.graph.lifting import Lifter
from passbench.engine.passes.cached_attention import CachedAttention
from passbench.engine.passes.rewriting import require


def cached_attention_in(op: Any, facts: CachedAttention, lifter: Lifter) -> AttentionWithCache:
    require(facts.context, "It has been given no cache.")
    return AttentionWithCache(
        ops=(op,),
        queries=lifter.of(op.operands[0]),
        keys=lifter.of(op.operands[1]),
        values=lifter.of(op.operands[2]),
        position=lifter.of(op.operands[3]) if facts.decodes else None,
        facts=facts,
    )
