"""The candidates that a GPU has for each kind of layer."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from passbench.engine.optimizer.gpu import attention, products, rows, windows
from passbench.engine.optimizer.gpu.gpu import Gpu
from passbench.engine.optimizer.gpu.kernels.threads import GpuKernel
from passbench.engine.optimizer.graph import layers
from passbench.engine.optimizer.graph.tensors import Pad, Shape, Tensor, is_static
from passbench.engine.optimizer.schedule.calls import KernelCall
from passbench.engine.optimizer.schedule.candidates import Cost, quickest
from passbench.engine.optimizer.schedule.transposed import by_phases

# What a large GPU does in a second, by its makers' figures. None has been held against a clock.
_CYCLES = 1.4e9
_MULTIPLY_ADDS = 5e12
_BYTES = 1.2e12
_LAUNCH_SECONDS = 6e-6
# IREE gives matrix units no product with fewer rows, features or steps of depth.
_LEAST_MATRIX_SIDE = 8
_MATRIX_TILE = 16


def _by_phases(layer: layers.Conv, gpu: Gpu) -> Tensor:
    return by_phases(layer, partial(quickest, backend=GpuBackend(gpu)))


_OF_PRODUCTS: dict[str, Callable[[Any, Gpu], Tensor]] = {
    "streamed": products.streamed,
    "direct": products.direct,
    "split": products.split,
}
WAYS: dict[type[layers.Layer], dict[str, Callable[[Any, Gpu], Tensor]]] = {
    layers.Attention: {"fused": attention.fused},
    layers.AttentionWithCache: {"fused": attention.with_cache},
    layers.Conv: {**_OF_PRODUCTS, "phases": _by_phases},
    layers.Depthwise: {"strips": windows.in_strips},
    layers.Elementwise: {"rows": rows.by_rows},
    layers.Matmul: _OF_PRODUCTS,
    layers.Pooling: {"strips": windows.in_strips},
    layers.Rotary: {"halves": rows.rotary},
    layers.Rowwise: {"rows": rows.by_rows},
}


@dataclass(frozen=True)
class GpuBackend:
    gpu: Gpu

    @property
    def elements(self) -> tuple[str, ...]:
        """Not every GPU has bytes or 64 bits, and SPIR-V loses a byte's sign."""
        return ("f32", "i1", "i32", *(("f16",) if self.gpu.has_halves else ()))

    def ways(self, layer: layers.Layer) -> Mapping[str, Callable[[], Tensor]]:
        return {name: partial(way, layer, self.gpu) for name, way in WAYS[type(layer)].items()}

    def why_unfit(self, layer: layers.Layer) -> str:
        return ""

    def why_left_to_iree(self, layer: layers.Layer) -> str:
        if not _gets_matrix_units(layer, self.gpu):
            return ""
        return f"IREE gives products of {layer.element} to this GPU's matrix units."

    def seconds(self, cost: Cost) -> float:
        assert isinstance(cost.kernel, GpuKernel)
        computing = max(cost.kernel.cycles() / _CYCLES, cost.flop / 2 / _MULTIPLY_ADDS)
        return max(computing, cost.bytes / _BYTES) + _LAUNCH_SECONDS

    def padding_call(self, pad: Pad) -> KernelCall | None:
        return None


def _gets_matrix_units(layer: layers.Layer, gpu: Gpu) -> bool:
    sides = _sides_of(layer)
    if not (sides and layer.element in gpu.matrix_types and all(is_static(*s) for s in sides)):
        return False
    lengths = [math.prod(side) for side in sides]
    if gpu.needs_whole_tiles:
        return not isinstance(layer, layers.Conv) and all(n % _MATRIX_TILE == 0 for n in lengths)
    return min(lengths) >= _LEAST_MATRIX_SIDE


def _sides_of(layer: layers.Layer) -> list[Shape]:
    """The sizes that make up the rows, the depth and the features of its product."""
    if isinstance(layer, layers.Matmul):
        return [layer.x.shape[1:-1], layer.depth, layer.shape[-1:]]
    if isinstance(layer, layers.Conv):
        return [layer.window.shape[:3], layer.depth, layer.weights.shape[3:]]
    if isinstance(layer, layers.Attention):
        return [layer.queries.shape[1:2], layer.queries.shape[3:], layer.keys.shape[1:2]]
    return []
