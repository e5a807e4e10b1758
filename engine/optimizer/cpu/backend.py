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
    transposed,
    windows,
    winograd,
)
from passbench.engine.optimizer.cpu.cpu import RATES, Cpu
from passbench.engine.optimizer.graph import layers
from passbench.engine.optimizer.graph.tensors import Tensor
from passbench.engine.optimizer.schedule.candidates import Rates, candidates_for
from passbench.engine.passes.rewriting import require


def _by_phases(layer: layers.Conv, cpu: Cpu) -> Tensor:
    def quickest(plain: layers.Conv) -> Tensor:
        candidates, _ = candidates_for(plain, CpuBackend(cpu))
        require(candidates)
        return candidates[0].result

    return transposed.by_phases(layer, quickest)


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
    def rates(self) -> Rates:
        return RATES

    def ways(self, layer: layers.Layer) -> Mapping[str, Callable[[], Tensor]]:
        return {name: partial(way, layer, self.cpu) for name, way in WAYS[type(layer)].items()}
