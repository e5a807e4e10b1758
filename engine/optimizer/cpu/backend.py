"""The candidates that a CPU has for each kind of layer."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from passbench.engine.optimizer.cpu import (
    attention,
    convolutions,
    products,
    rows,
    windows,
    winograd,
)
from passbench.engine.optimizer.cpu.cpu import Cpu
from passbench.engine.optimizer.cpu.padding import padding_call
from passbench.engine.optimizer.graph import layers
from passbench.engine.optimizer.graph.tensors import Pad, Tensor, is_static
from passbench.engine.optimizer.schedule.calls import KernelCall
from passbench.engine.optimizer.schedule.candidates import Cost, quickest
from passbench.engine.optimizer.schedule.transposed import by_phases

# What one core does in a second. Only their ratios decide a choice, and
# `tests/benchmarks/candidates.py` tries those against the clock.
_VECTOR_MULTIPLY_ADDS = 5e9
_WEIGHT_BYTES = 20e9
_ACTIVATION_BYTES = 30e9
_CALLS = 3e5
_WITH_DYNAMIC_FEATURES: dict[type[layers.Layer], str] = {
    layers.Matmul: "Its number of features is dynamic.",
    layers.Rowwise: "Its rows have a dynamic length.",
    layers.Elementwise: "Its last axis has a dynamic length.",
}


def _by_phases(layer: layers.Conv, cpu: Cpu) -> Tensor:
    return by_phases(layer, partial(quickest, backend=CpuBackend(cpu)))


WAYS: dict[type[layers.Layer], dict[str, Callable[[Any, Cpu], Tensor]]] = {
    layers.Attention: {"fused": attention.fused},
    layers.AttentionWithCache: {"fused": attention.with_cache},
    layers.Conv: {
        "compressed": convolutions.compressed,
        "bytes": convolutions.in_bytes,
        "direct": convolutions.direct,
        "winograd2": partial(winograd.in_tiles, side=2),
        "winograd4": partial(winograd.in_tiles, side=4),
        "phases": _by_phases,
    },
    layers.Depthwise: {"strips": windows.depthwise},
    layers.Elementwise: {"rows": rows.by_rows},
    layers.Matmul: {
        "compressed": products.compressed,
        "bytes": products.in_bytes,
        "direct": products.direct,
    },
    layers.Pooling: {"strips": windows.pooling},
    layers.Rotary: {"halves": rows.rotary},
    layers.Rowwise: {"rows": rows.by_rows},
}


@dataclass(frozen=True)
class CpuBackend:
    cpu: Cpu

    @property
    def elements(self) -> tuple[str, ...]:
        return ("f32", "i1", "i8", "i16", "i32", "i64")

    def ways(self, layer: layers.Layer) -> Mapping[str, Callable[[], Tensor]]:
        return {name: partial(way, layer, self.cpu) for name, way in WAYS[type(layer)].items()}

    def why_unfit(self, layer: layers.Layer) -> str:
        """A kernel's vectors run along a static axis."""
        if isinstance(layer, layers.Matmul | layers.Elementwise) and not is_static(layer.shape[-1]):
            return _WITH_DYNAMIC_FEATURES[type(layer)]
        return ""

    def why_left_to_iree(self, layer: layers.Layer) -> str:
        return ""

    def seconds(self, cost: Cost) -> float:
        """Weights come from memory while a kernel computes. Activations take time of their own."""
        computing = cost.flop / 2 / cost.kernel.width() / _VECTOR_MULTIPLY_ADDS
        seconds = max(computing, cost.weight_bytes / _WEIGHT_BYTES)
        return seconds + (cost.bytes - cost.weight_bytes) / _ACTIVATION_BYTES + cost.calls / _CALLS

    def padding_call(self, pad: Pad) -> KernelCall | None:
        return padding_call(pad) if self.cpu.pads else None
