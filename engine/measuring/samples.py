"""What a measurement sends while it runs."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from passbench.engine.model.arrays import Array

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class WarmUp:
    """The seconds to load the model, and those of its first call."""

    load: float
    first_call: float
    outputs: list[Array]


@dataclass(frozen=True)
class GpuLoad:
    """The whole GPU's, since NVML counts no load for a single process."""

    percent: float
    bytes: int


@dataclass(frozen=True)
class Turn:
    """One contender's calls in a row.

    `latencies` are in seconds, and leave out `transfer`: one trip of the inputs to the device and
    of the outputs back. `cpu` is in percent of one core. `gpu` is a reason if it is not available.
    """

    latencies: Floats
    transfer: float | None
    cpu: float
    memory: int
    gpu: GpuLoad | str


@dataclass(frozen=True)
class Entered:
    """An event: these contenders are loaded and warm. Rounds have them in the same order."""

    titles: tuple[str, ...]
    warm_ups: tuple[WarmUp, ...]


@dataclass(frozen=True)
class Round:
    """An event: each contender's turn, which began `starts` seconds into the measurement."""

    starts: tuple[float, ...]
    turns: tuple[Turn, ...]
