"""The candidates for matrix products and convolutions."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from passbench.engine.optimizer.emit.kernel import typical
from passbench.engine.optimizer.emit.types import QUAD
from passbench.engine.optimizer.fuse.channels import Channels
from passbench.engine.optimizer.fuse.lowering import lowered
from passbench.engine.optimizer.gpu.gpu import Gpu, result_in
from passbench.engine.optimizer.gpu.kernels.products import ProductKernel
from passbench.engine.optimizer.gpu.kernels.splits import SumOfSplits
from passbench.engine.optimizer.gpu.kernels.streamed import (
    MOST_ROWS,
    NormalizedProduct,
    StreamedProduct,
)
from passbench.engine.optimizer.gpu.kernels.tiled import TiledProduct
from passbench.engine.optimizer.gpu.views import Laid, laid
from passbench.engine.optimizer.graph.constants import is_constant, whole_array_of
from passbench.engine.optimizer.graph.layers import Conv, Matmul, Rowwise
from passbench.engine.optimizer.graph.tensors import Operand, Shape, Tensor, is_static
from passbench.engine.optimizer.graph.views import arranged, operand, permuted, stored
from passbench.engine.optimizer.schedule.calls import KernelCall, Weights, call_for, inner_call
from passbench.engine.optimizer.schedule.windows import sliding_of, unpadded
from passbench.engine.optimizer.weights.matrices import compressed_source
from passbench.engine.optimizer.weights.quads import Quads
from passbench.engine.optimizer.weights.storage import STORAGE
from passbench.engine.passes.rewriting import Declined, require

_SPLITS = (2, 3, 4, 6, 8, 12, 16)
_LEAST_SPLIT_DEPTH = 64
# A result with more elements fills a GPU as it is.
_MOST_SPLIT_ELEMENTS = 1 << 19
# For a longer row, the workgroups would load more for it than for their weights.
_LONGEST_PROLOGUE = 2048
_MOST_PROLOGUE_READS = 8


@dataclass(frozen=True)
class _Product:
    """On its way to a call. `fields` are those of a `ProductKernel`."""

    fields: dict[str, Any]
    operands: tuple[Operand | Weights, ...]
    shape: Shape


def direct(layer: Matmul | Conv, gpu: Gpu) -> Tensor:
    return _call(layer, TiledProduct, _product_of(layer, gpu))


def streamed(layer: Matmul | Conv, gpu: Gpu) -> Tensor:
    found = _product_of(layer, gpu)
    require(is_static(*found.shape, *layer.depth) and math.prod(found.shape[:-1]) <= MOST_ROWS)
    require(found.fields.get("groups", 1) == 1, "It has groups.")
    require("matrix" not in found.fields, "Its weights are not plain constants.")
    if normalized := _with_prologue(layer, found):
        return _call(layer, NormalizedProduct, normalized)
    return _call(layer, StreamedProduct, found)


def split(layer: Matmul | Conv, gpu: Gpu) -> Tensor:
    """Several workgroups share a tile's depth, and a second kernel adds their sums up."""
    found = _product_of(layer, gpu)
    require(is_static(*found.shape, *layer.depth), "It has dynamic sizes.")
    require(math.prod(found.shape) <= _MOST_SPLIT_ELEMENTS)
    require(found.fields.get("groups", 1) == 1, "It has groups.")
    counts = [count for count in _SPLITS if math.prod(layer.depth) >= count * _LEAST_SPLIT_DEPTH]
    require(counts)

    def call_with(count: int) -> KernelCall:
        kernel = TiledProduct(**found.fields, splits=count)
        return inner_call(layer, kernel, (count, *found.shape), *found.operands)

    def cycles_of(call: KernelCall) -> float:
        assert isinstance(call.kernel, TiledProduct)
        shapes = [typical(each.shape) for each in call.packed_operands()]
        return replace(call.kernel, operands=shapes, result=call.shape).cycles()

    parts = min(map(call_with, counts), key=cycles_of)
    epilogue = result_in(layer.result_element)
    return call_for(
        layer, SumOfSplits(limits=gpu.limits), found.shape, operand(parts), epilogue=epilogue
    )


def _with_prologue(layer: Matmul | Conv, found: _Product) -> _Product | None:
    """If its input is one row of a normalization."""
    norm = stored(layer.x) if isinstance(layer, Matmul) else None
    if not (isinstance(norm, KernelCall) and isinstance(norm.layer, Rowwise)):
        return None
    (length,) = layer.depth
    is_one_row = is_static(*norm.shape) and math.prod(norm.shape) == norm.shape[-1] == length
    if not is_one_row or length > _LONGEST_PROLOGUE or length % (2 * QUAD):
        return None
    weights = found.operands[1:]
    prologue, reads = lowered(norm.epilogue, len(weights))
    if len(reads) > _MOST_PROLOGUE_READS:
        return None
    fields = {"inputs": (), "prologue": prologue, "reads": len(reads), "length": length}
    return _Product(found.fields | fields, (*weights, *reads), found.shape)


def _call(layer: Matmul | Conv, kind: type[ProductKernel], found: _Product) -> Tensor:
    epilogue = result_in(layer.result_element)
    return call_for(layer, kind(**found.fields), found.shape, *found.operands, epilogue=epilogue)


def _product_of(layer: Matmul | Conv, gpu: Gpu) -> _Product:
    if isinstance(layer, Conv):
        return _convolution(layer, gpu)
    weights, fields = _weights_for(layer.weights, None if layer.has_groups else Quads(), gpu)
    return _with_inputs([laid(layer.x)], weights, fields, layer.shape, gpu)


def _convolution(layer: Conv, gpu: Gpu) -> _Product:
    # Its phases skip the zeros between the pixels.
    require(not (layer.spread_image and layer.has_phases))
    is_known = is_constant(layer.weights)
    require(is_known or layer.groups == 1, "It has groups, and weights that are not constants.")
    image, border = unpadded(layer.window.image)
    if border and border.fill:
        image = layer.window.image
        border = None
    images = [_in_groups(laid(image), layer)]
    layout = Quads(layer.groups)
    if is_known and layer.groups == 1:
        channels = Channels(image, multiple=QUAD)
        parts = [laid(each) for each in channels.parts()]
        if all(each.layout.lanes == QUAD for each in parts):
            images = parts
            is_reordered = list(channels.order) != sorted(channels.order)
            layout = Quads(channels=channels.order if is_reordered else ())
    weights, fields = _weights_for(layer.weights, layout, gpu)
    fields |= {"window": sliding_of(layer.window), "border": border, "groups": layer.groups}
    return _with_inputs(images, weights, fields, layer.window.shape, gpu)


def _in_groups(image: Laid, layer: Conv) -> Laid:
    """A quad must not reach into the next group, or the next pixel of a window."""
    if layer.weights.shape[2] % QUAD:
        return replace(image, layout=replace(image.layout, lanes=1))
    return image


def _with_inputs(
    inputs: list[Laid],
    weights: list[Operand | Weights],
    fields: dict[str, Any],
    shape: Shape,
    gpu: Gpu,
) -> _Product:
    fields = {**fields, "limits": gpu.limits, "inputs": tuple(each.layout for each in inputs)}
    return _Product(fields, (*(each.operand for each in inputs), *weights), shape)


def _weights_for(
    weights: Tensor, layout: Quads | None, gpu: Gpu
) -> tuple[list[Operand | Weights], dict[str, Any]]:
    """With the kernel's fields for them. Without a `layout`, each group has its own matrix."""
    if layout and is_constant(weights) and is_static(*weights.shape):
        storage = "f16" if weights.element == "f16" else ""
        return [Weights(whole_array_of(weights), layout)], {"storage": storage}
    with suppress(Declined):
        source = compressed_source(weights)
        precision = source.facts.precision
        require(layout == Quads() and (gpu.has_halves or precision != "f16"))
        run = source.facts.group if STORAGE[precision].has_scales else 0
        tables = (Weights(whole_array_of(each).T, Quads()) for each in source.tables)
        return [*tables], {"storage": precision, "run": run}
    matrices = weights if weights.rank == 3 else arranged(weights, [[], [0, 1, 2], [3]])
    turned = laid(permuted(matrices, (0, 2, 1)))
    if turned.layout.lanes == QUAD and not is_constant(weights):
        return [turned.operand], {"matrix": turned.layout, "is_turned": True}
    plain = laid(matrices)
    return [plain.operand], {"matrix": plain.layout}
