"""Products whose weights stay compressed until they are in registers."""

from passbench.engine.optimizer.graph.constants import is_constant, whole_array_of
from passbench.engine.optimizer.graph.lifting import Contraction
from passbench.engine.optimizer.graph.tensors import (
    RESULTS,
    Compressed,
    Layer,
    Operand,
    Shape,
    Tensor,
)
from passbench.engine.optimizer.graph.views import axis_beneath, base_of, beneath, operand, stored
from passbench.engine.optimizer.settings import Settings
from passbench.engine.optimizer.weights.packing import panel_width, panels
from passbench.engine.optimizer.weights.storage import STORAGE

# The kernel takes this many steps of depth at a time.
_STEPS = 8


def compressed_layer(
    x: Tensor, weights: Tensor, shape: Shape, found: Contraction, settings: Settings
) -> Layer | None:
    """The last axes of `weights` are depth and features. None if they do not suit the kernel."""
    source, (depth, features) = base_of(weights), weights.shape[-2:]
    if not (isinstance(source, Compressed) and all(map(is_constant, source.tables))):
        return None
    facts = source.facts
    is_matrix = sorted(size for size in source.shape if size > 1) == sorted((depth, features))
    if not is_matrix or not _is_as_stored(weights, source):
        return None
    if depth % (facts.group if STORAGE[facts.precision].has_scales else _STEPS):
        return None
    attributes = settings.vectors_for(features) | {"precision": facts.precision}
    attributes["permutes"] = attributes["lanes"] == settings.instructions.lanes == 16
    width, inputs = panel_width(features, attributes, in_pairs=True), operand(x)

    def operands_for(_: None) -> list[Operand]:
        return [inputs, *(panels(whole_array_of(each).T[None], width) for each in source.tables)]

    return Layer(
        shape, "f32", "CompressedMatmul", attributes, operands_for, RESULTS["f32"], (found.op,)
    )


def _is_as_stored(weights: Tensor, source: Compressed) -> bool:
    """The kernel reads the tables in their order, so no view may rearrange an axis in itself."""
    viewed, axes = beneath(weights)
    if stored(viewed) is not source:
        return False
    own = [size for size in viewed.shape if size > 1]
    keeps_axes = own == [size for size in source.shape if size > 1]
    is_whole = all(axis in axes or size == 1 for axis, size in enumerate(weights.shape))
    feature_axis = axis_beneath(weights, weights.rank - 1)
    return keeps_axes and is_whole and feature_axis == source.facts.feature_axis
