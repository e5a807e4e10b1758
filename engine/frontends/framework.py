"""The framework that a model comes from, as something to run beside its compiled form."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from passbench.engine.compiler.program import Reader
from passbench.engine.jobs.control import Listener
from passbench.engine.machines.machine import Loaded
from passbench.engine.model.arrays import Array
from passbench.engine.model.model import Source
from passbench.engine.targets.framework_gpus import Gpu

# Half the largest f16, so that a value which is rounded another way still fits.
_NEAR_HALF_LIMIT = 2.0**15


@dataclass(frozen=True)
class SourceCall:
    """`exact` gives up speed for the arithmetic that the format's specification asks for.

    `outputs` are the names of the compiled model's, which end with the buffers that it writes.
    `entry` and `read` are for a framework that takes MLIR. One that `nudges_weights` changes each
    at random by about the share `nudge`, in directions that only its sign alters.
    """

    source: Source
    arguments: tuple[tuple[str, Array], ...]
    threads: int
    exact: bool
    outputs: tuple[str, ...] = ()
    gpu: Gpu | None = None
    entry: str = ""
    read: Reader | None = None
    nudge: float = 0.0


class OnHost:
    """The base of a Loaded that runs on the CPU."""

    device = ""

    def transfer(self) -> bool:
        return False

    def overflows(self) -> int | None:
        """Runs the model, and gives count_at_limit of every op's results. None if it cannot."""
        return None


Loader = Callable[[Listener, SourceCall], Loaded]


@dataclass(frozen=True)
class Framework:
    """`library` is the package that it needs. As a reference, it gets at most `seconds`.

    One that `is_literal` follows the specification an element at a time.
    """

    title: str
    library: str
    loader: Loader
    gpu_loader: Loader | None = None
    seconds: float | None = None
    nudges_weights: bool = False
    is_literal: bool = False


def outputs_of(emit: Listener, loader: Loader, call: SourceCall) -> list[Array]:
    """A worker's task."""
    model = loader(emit, call)
    model.invoke()
    return model.outputs()


def overflows_of(emit: Listener, loader: Loader, call: SourceCall) -> int | None:
    """A worker's task."""
    model = loader(emit, call)
    return model.overflows() if isinstance(model, OnHost) else None


def count_at_limit(values: Iterable[Array]) -> int:
    """How many of their elements are of f16, and NaN or near its limit or past it."""
    halves = (each for each in values if each.dtype == np.float16)
    return sum(int((~(np.abs(each) < _NEAR_HALF_LIMIT)).sum()) for each in halves)
