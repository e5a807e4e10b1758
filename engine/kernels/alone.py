"""Times kernels alone, on any device: with no profiler, and with no build of the whole model."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from passbench.engine.errors import ModelError
from passbench.engine.jobs.control import Control
from passbench.engine.jobs.quiet import measuring
from passbench.engine.jobs.worker import WorkerDied, call
from passbench.engine.kernels.harnesses import Harness, HarnessOrder
from passbench.engine.kernels.in_worker import harness
from passbench.engine.kernels.kernel_traces import configured_kernels, without_edits_of
from passbench.engine.kernels.listing import Kernel
from passbench.engine.kernels.stopwatch import time_groups
from passbench.engine.machines.machine import ModuleCall
from passbench.engine.measuring.figures import LatencyRatio, mean_with_interval
from passbench.engine.measuring.reports import rounded
from passbench.engine.measuring.samples import Floats
from passbench.engine.storage import toolchains
from passbench.engine.trace.results import Trace

_SECONDS_FOR_ONE = 1.0


@dataclass(frozen=True)
class Estimate:
    """A time in seconds, with its 95% confidence interval, and that of the best round."""

    seconds: float
    low: float
    high: float
    best: float

    def __str__(self) -> str:
        seconds, low, high = (rounded(1000 * each) for each in (self.seconds, self.low, self.high))
        return f"{seconds} ms ({low} to {high})"


@dataclass(frozen=True)
class TimeAlone:
    """That of a kernel's `dispatches` in one call. `change` is `time` over the time `before`.

    It is `partial` if a loop of the model repeats them, since they then count once.
    """

    kernel: str
    dispatches: int
    time: Estimate
    before: Estimate | None = None
    change: LatencyRatio | None = None
    partial: bool = False

    def __str__(self) -> str:
        alone = "Alone, for one round of its loop," if self.partial else "Alone"
        if not self.before:
            return f"{alone} it takes {self.time}."
        return f"{alone} it takes {self.time}, and unedited {self.before}: {self.change}."


def time_kernel(trace: Trace, kernel: Kernel, task: ModuleCall, control: Control) -> TimeAlone:
    """If it is edited, side by side with what it was before. `task` is a call of the model."""
    unedited = without_edits_of(kernel, trace.recipe)
    before = (
        None if unedited == trace.recipe else configured_kernels(trace.model, unedited, control)
    )
    timed = time_kernels(trace, [kernel.name], task, control, _SECONDS_FOR_ONE, before)[kernel.name]
    if isinstance(timed, str):
        raise ModelError(f"{kernel.name} cannot be timed alone. {timed}")
    return timed


def time_kernels(
    trace: Trace,
    names: Collection[str],
    task: ModuleCall,
    control: Control,
    seconds: float,
    before: Trace | None = None,
) -> dict[str, TimeAlone | str]:
    """For each kernel, about `seconds` of timing, or the reason why there is none.

    `before` is a build with the same flags to compare with. Neither need have gone on after its
    kernels were configured.
    """
    orders = [HarnessOrder.of(each, names, task) for each in (trace, before) if each]
    try:
        with toolchains.using(task.compiler):
            built = call(
                harness.compile_harnesses,
                trace.pipeline.flags,
                orders,
                control=control,
                yields=True,
            )
    except WorkerDied as death:
        return dict.fromkeys(names, f"The compiler {death.cause}.")
    results: dict[str, TimeAlone | str] = {}
    groups: list[list[Harness]] = []
    for name in names:
        found = [each.get(name, "The build has no such kernel.") for each in built]
        if reasons := [each for each in found if isinstance(each, str)]:
            results[name] = reasons[0]
        else:
            groups.append([each for each in found if isinstance(each, Harness)])
    for group, times in zip(groups, _timed(groups, task, seconds, control), strict=True):
        results[group[0].kernel] = times if isinstance(times, str) else _summary(group[0], times)
    return results


def _timed(
    groups: Sequence[Sequence[Harness]], task: ModuleCall, seconds: float, control: Control
) -> list[Floats | str]:
    """A kernel that crashes, as on a division by the zeros, costs no other its time."""
    times: list[Any] = []
    while waiting := groups[len(times) :]:
        try:
            with toolchains.using(task.compiler), measuring(control):
                listener = control.collecting(times)
                call(time_groups, waiting, task, seconds, control=control, listener=listener)
        except WorkerDied as death:
            times.append(f"On buffers of zeros, the run {death.cause}.")
    return times[: len(groups)]


def _summary(ours: Harness, times: Floats) -> TimeAlone:
    time, *before = (
        Estimate(*mean_with_interval(column), float(column.min())) for column in times.T
    )
    timed = TimeAlone(ours.kernel, ours.dispatches, time, partial=ours.partial)
    return replace(timed, before=before[0], change=LatencyRatio.of(*times.T)) if before else timed
