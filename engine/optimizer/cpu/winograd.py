"""Winograd's convolution, as three kernels."""

import math
from dataclasses import dataclass

import numpy as np

from passbench.engine.model.arrays import Array
from passbench.engine.optimizer.cpu.convolutions import can_take_bytes
from passbench.engine.optimizer.cpu.cpu import Cpu
from passbench.engine.optimizer.cpu.kernels.matmul import MatmulKernel
from passbench.engine.optimizer.cpu.kernels.winograd import (
    WEIGHT_TRANSFORMS,
    WinogradInput,
    WinogradOutput,
)
from passbench.engine.optimizer.cpu.panels import panel_width
from passbench.engine.optimizer.emit.images import Border
from passbench.engine.optimizer.fuse.channels import Channels
from passbench.engine.optimizer.graph.constants import is_constant, whole_array_of
from passbench.engine.optimizer.graph.layers import Conv
from passbench.engine.optimizer.graph.tensors import Constant, Tensor, is_static
from passbench.engine.optimizer.graph.views import operand
from passbench.engine.optimizer.schedule.calls import Weights, call_for, inner_call
from passbench.engine.optimizer.schedule.windows import unpadded
from passbench.engine.optimizer.weights.packing import in_panels
from passbench.engine.passes.rewriting import require

# Points that lie a multiple of this many floats apart would share a few sets of the cache.
_CACHE_STRIDE = 256


@dataclass(frozen=True)
class _Points:
    """A matrix for each point of a tile, in panels. The kernel reads the `channels` in order."""

    side: int
    width: int
    channels: tuple[int, ...]

    def packed(self, weights: Array) -> Constant:
        shape = ((self.side + 2) ** 2, *weights.shape[2:])

        def matrices() -> Array:
            matrix = np.array(WEIGHT_TRANSFORMS[self.side])
            taps = weights[:, :, self.channels].reshape(9, -1)
            return (np.kron(matrix, matrix).astype(np.float32) @ taps).reshape(shape)

        return in_panels(matrices, shape, "f32", self.width)


def in_tiles(layer: Conv, cpu: Cpu, side: int) -> Tensor:
    """Each tile of the result has that side."""
    _require_fit(layer, cpu, side)
    image, border = unpadded(layer.window.image)
    batch, height, width, features = layer.window.shape
    channels = image.shape[3]
    across = math.ceil(width / side)
    used = math.ceil(height / side) * across
    is_aliased = any(used * each % _CACHE_STRIDE == 0 for each in (channels, features))
    points = (batch, (side + 2) ** 2, used + 1 if is_aliased else used)

    narrow = cpu.vectors_for(channels)
    images = Channels(image, least=narrow.lanes)
    first = WinogradInput(
        vectors=narrow,
        side=side,
        across=across,
        used=used,
        border=border or Border(),
        sources=images.sources(others=0),
    )
    transformed = inner_call(layer, first, (*points, channels), *images.operands)

    vectors = cpu.vectors_for(features)
    columns = panel_width(features, vectors)
    second = MatmulKernel(vectors=vectors, columns=columns, used=used, prefetches=True)
    weights = Weights(whole_array_of(layer.weights), _Points(side, columns, images.order))
    products = inner_call(layer, second, (*points, features), operand(transformed), weights)

    third = WinogradOutput(vectors=vectors, side=side, across=across, used=used)
    return call_for(layer, third, layer.window.shape, operand(products))


def _require_fit(layer: Conv, cpu: Cpu, side: int) -> None:
    window = layer.window
    require(window.size == (3, 3))
    require(window.image.element == "f32" and layer.groups == 1 and not layer.spread_image)
    require(window.strides == window.dilations == (1, 1), "It has strides or dilations.")
    require(side <= cpu.largest_winograd_tile, "The option winograd rules it out.")
    require(is_constant(layer.weights), "Its weights are not plain constants.")
    require(is_static(*window.shape[1:3]), "Its image has a dynamic size.")
    _, border = unpadded(window.image)
    require(not (border and border.fill), "Its image is padded with other than zeros.")
    require(not can_take_bytes(layer, cpu), "It is quantized, and only bytes give exact sums.")
