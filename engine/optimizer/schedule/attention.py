"""What the candidates for attention share on every target."""

from dataclasses import dataclass

from passbench.engine.optimizer.graph.layers import Attention, AttentionWithCache, Rotary
from passbench.engine.optimizer.graph.tensors import Computed, Operand, State, Tensor, is_static
from passbench.engine.optimizer.graph.views import operand, pulled, stored
from passbench.engine.passes.rewriting import require

# A kernel keeps a head's queries and results at hand.
MOST_FEATURES = 256


@dataclass(frozen=True)
class NewToken:
    """The `operands` are its queries, keys, values and position, and the two caches.

    If it `is_unturned`, the cosines and sines for its queries and keys come after those.
    """

    operands: tuple[Operand, ...]
    is_unturned: bool


def require_small_heads(layer: Attention | AttentionWithCache) -> None:
    features = (layer.queries.shape[3], layer.values.shape[3])
    require(is_static(*features), "Its heads have a dynamic number of features.")
    require(max(features) <= MOST_FEATURES, f"Its heads have over {MOST_FEATURES} features.")


def new_token(layer: AttentionWithCache, position: Tensor) -> NewToken:
    """Queries and keys that are turned by the same angles are taken from before that."""
    shape = (1, layer.facts.context, *layer.keys.shape[2:])
    caches = [State(shape, "f32", name) for name in layer.facts.caches]
    others = [*map(operand, (layer.values, position, *caches))]
    first = _rotation_of(layer.queries)
    second = _rotation_of(layer.keys)
    if not (first and second and _angles_of(first) == _angles_of(second)):
        return NewToken((operand(layer.queries), operand(layer.keys), *others), is_unturned=False)
    queries = Operand(pulled(first.x), layer.queries.shape)
    keys = Operand(pulled(second.x), layer.keys.shape)
    angles = (operand(first.cosines), operand(first.sines))
    return NewToken((queries, keys, *others, *angles), is_unturned=True)


def _rotation_of(tensor: Tensor) -> Rotary | None:
    source = stored(tensor)
    layer = source.layer if isinstance(source, Computed) else None
    return layer if isinstance(layer, Rotary) else None


def _angles_of(rotation: Rotary) -> list[Tensor]:
    return [stored(pulled(each)) for each in (rotation.cosines, rotation.sines)]
