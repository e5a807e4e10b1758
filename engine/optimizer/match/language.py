"""The kernels for a language model's attention."""

import math
from typing import Any

from passbench.engine.optimizer.cpu.kernels.decoding import PARTS
from passbench.engine.optimizer.graph.tensors import RESULTS, Layer, Operand, Shape, State, Tensor
from passbench.engine.optimizer.graph.views import operand, stored
from passbench.engine.optimizer.match.attention import MOST_FEATURES
from passbench.engine.optimizer.match.rotary import ROTARY
from passbench.engine.optimizer.settings import Settings
from passbench.engine.passes.cached_attention import CachedAttention
from passbench.engine.passes.rewriting import require


def cached_attention_kernel(
    op: Any, attention: CachedAttention, inputs: list[Tensor], settings: Settings
) -> Tensor:
    """A prompt's attention is one kernel. A new token's updates the cache in place."""
    queries, keys, *_ = inputs
    require(attention.context and queries.shape[3] <= MOST_FEATURES)
    scoring = {"scale": attention.scale, "window": attention.window, "softcap": attention.softcap}

    def layer(
        kind: str, shape: Shape, attributes: dict[str, Any], operands: list[Operand]
    ) -> Layer:
        return Layer(shape, "f32", kind, attributes, lambda _: operands, RESULTS["f32"], (op,))

    if not attention.decodes:
        attributes = settings.vectors_for(MOST_FEATURES) | scoring | {"causal": True}
        return layer("Attention", queries.shape, attributes, [*map(operand, inputs)])
    caches = (State((1, attention.context, *keys.shape[2:]), "f32", n) for n in attention.caches)
    operands, (heads, features) = [*map(operand, (*inputs, *caches))], queries.shape[2:]
    vectors = settings.vectors_for(math.gcd(features, settings.options["lanes"]))
    turned = [stored(each) for each in (queries, keys)]
    rotaries = [each for each in turned if isinstance(each, Layer) and each.kind == ROTARY]
    if len(rotaries) == 2:
        (query, *angles), (key, *others) = (each.operands_for(None) for each in rotaries)
        if [stored(each.tensor) for each in angles] == [stored(each.tensor) for each in others]:
            unturned = (Operand(x.tensor, y.shape) for x, y in ((query, queries), (key, keys)))
            operands = [*unturned, *operands[2:], *angles]
            vectors = rotaries[0].attributes
    shape = (PARTS, heads, features + 2 * vectors["lanes"])
    parts = layer("PartsOfAttention", shape, vectors | scoring, operands)
    return layer("SumOfParts", queries.shape, vectors, [operand(parts)])
