"""What a machine reports of the calls that it times or profiles."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from passbench.engine.model.arrays import Array

# When a dispatch starts, counted from the first of the call, and how long it takes.
Span = tuple[float, float]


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

    latencies: NDArray[np.float64]
    transfer: float | None
    cpu: float
    memory: int
    gpu: GpuLoad | str


class KernelRecord(NamedTuple):
    """A kernel's dispatches in one call, and their total `seconds` in each call.

    The `spans` are those of one typical call.
    """

    dispatches: int
    seconds: tuple[float, ...]
    spans: tuple[Span, ...] = ()


@dataclass(frozen=True)
class Profile:
    """Its `kernels` are by name. If it is `partial`, the profiler has lost some dispatches.

    Each call has its latency, and the time of that which is `outside` all kernels. Part of this is
    `between` its first dispatch and its last. `submissions` counts the command buffers of one call
    that dispatch any.
    """

    kernels: dict[str, KernelRecord]
    latencies: tuple[float, ...]
    outside: tuple[float, ...]
    between: tuple[float, ...]
    submissions: int
    partial: bool
