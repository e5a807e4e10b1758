"""Tells whether a kernel can read compressed weights as they are stored."""

from passbench.engine.optimizer.graph.constants import is_constant
from passbench.engine.optimizer.graph.tensors import Compressed, Tensor
from passbench.engine.optimizer.graph.views import axis_beneath, base_of, beneath, stored
from passbench.engine.passes.rewriting import require, required


def compressed_source(weights: Tensor) -> Compressed:
    """The last axes of `weights` are depth and features."""
    source = required(base_of(weights), Compressed)
    require(all(map(is_constant, source.tables)), "Its weights cannot be read before it runs.")
    is_matrix = sorted(size for size in source.shape if size > 1) == sorted(weights.shape[-2:])
    require(is_matrix and _is_as_stored(weights, source), "A view rearranges its weights.")
    return source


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
