"""Chooses Winograd's convolution where it wins, and lays out its three kernels."""

import math
from typing import Any

import numpy as np

from passbench.engine.model.arrays import Array
from passbench.engine.optimizer.cpu.channels import Channels
from passbench.engine.optimizer.cpu.kernels.kernel import shape_name
from passbench.engine.optimizer.cpu.kernels.winograd import WEIGHT_TRANSFORMS
from passbench.engine.optimizer.graph.tensors import RESULTS, Layer, Operand, is_static
from passbench.engine.optimizer.graph.views import operand
from passbench.engine.optimizer.graph.windows import Window, unpadded
from passbench.engine.optimizer.settings import Settings
from passbench.engine.optimizer.weights.packing import panel_width, panels
from passbench.engine.pipeline.microkernel_names import MATMUL_NODE, MICROKERNEL_PREFIX

# With fewer channels, the transforms cost more than the products save.
_FEWEST_CHANNELS = 32
# Its weights are up to four times as many, and each should be used this often once it is read.
_FEWEST_TILES = 12
# Points that lie a multiple of this many floats apart would share a few sets of the cache.
_CACHE_STRIDE = 256


def tile_for(window: Window, settings: Settings) -> int:
    """The side of the output's tiles, or 0 for a plain convolution."""
    (_, height, width, features), channels = window.shape, window.image.shape[3]
    fits = window.size == [3, 3] and window.strides == window.dilations == [1, 1]
    if not (fits and is_static(height, width) and min(channels, features) >= _FEWEST_CHANNELS):
        return 0
    # Tile sizes that were chosen for the plain kernel keep their effect.
    plain = f"{MICROKERNEL_PREFIX}conv_{shape_name((*window.shape, 3, 3, channels))}"
    if unpadded(window.image)[1].get("fill") or any(
        f"{n}_".startswith(f"{plain}_") for n in settings.tuned
    ):
        return 0
    sides = (side for side in WEIGHT_TRANSFORMS if side <= settings.options["winograd"])
    return max(
        (n for n in sides if math.ceil(height / n) * math.ceil(width / n) >= _FEWEST_TILES),
        default=0,
    )


def winograd_layers(window: Window, weights: Any, side: int, op: Any, settings: Settings) -> Layer:
    (batch, height, width, features), channels = window.shape, window.image.shape[3]
    across = math.ceil(width / side)
    used = math.ceil(height / side) * across
    room = used + any(used * each % _CACHE_STRIDE == 0 for each in (channels, features))
    points, tiling = (batch, (side + 2) ** 2, room), {"tile": side, "across": across, "used": used}
    image, padding = unpadded(window.image)
    vectors, result = settings.vectors_for(features), RESULTS["f32"]
    sources = Channels(image, least=settings.vectors_for(channels)["lanes"])
    attributes = (
        settings.vectors_for(channels)
        | tiling
        | sources.attributes(0)
        | {"pads": padding.get("pads", [0, 0])}
    )
    transformed = Layer(
        (*points, channels),
        "f32",
        "WinogradInput",
        attributes,
        lambda _: sources.operands,
        result,
        (op,),
    )

    def operands_for(array: Array) -> list[Operand]:
        matrix = np.array(WEIGHT_TRANSFORMS[side])
        taps = array[:, :, sources.order].reshape(9, -1)
        matrices = (np.kron(matrix, matrix).astype(np.float32) @ taps).reshape(
            -1, channels, features
        )
        operands = [operand(transformed), panels(matrices, panel_width(features, vectors))]
        attributes = vectors | {"used": used, "prefetch": True}
        return [
            operand(
                Layer(
                    (*points, features),
                    "f32",
                    MATMUL_NODE,
                    attributes,
                    lambda _: operands,
                    result,
                    (op,),
                )
            )
        ]

    return Layer(
        window.shape,
        "f32",
        "WinogradOutput",
        vectors | tiling,
        operands_for,
        result,
        (op,),
        weights,
    )
