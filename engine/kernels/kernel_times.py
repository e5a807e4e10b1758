"""The time that each kernel takes, from IREE's own profiler or, where there is none, alone."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

from passbench.engine.errors import ModelError
from passbench.engine.jobs.control import Control
from passbench.engine.jobs.quiet import measuring
from passbench.engine.kernels.alone import TimeAlone, time_kernels
from passbench.engine.kernels.harnesses import NOT_IN_A_CALL
from passbench.engine.kernels.listing import has_no_kernels, kernels_of
from passbench.engine.machines.machine import ModuleCall
from passbench.engine.machines.readings import Profile, Span
from passbench.engine.measuring.reports import rounded
from passbench.engine.pipeline.flags import target_of
from passbench.engine.storage.files import write_csv
from passbench.engine.trace.results import Trace
from passbench.resources.export.profiling import (
    CALLS_WITH_FLUSHES,
    FEWEST_CALLS,
    PROFILE_SECONDS,
    calls_for,
)

_SECONDS_ALONE = 0.03


@dataclass(frozen=True)
class Spread:
    """In seconds."""

    low: float
    high: float

    def __str__(self) -> str:
        return f"{rounded(1000 * self.low)} to {rounded(1000 * self.high)}"


@dataclass(frozen=True)
class KernelTime:
    """`seconds` is the sum over the kernel's `dispatches` in one call of the model.

    `share` is of all kernels' time. They may overlap, and the latency has more in it than they.
    The `spans` are those of one call. A kernel that was timed alone has none. If it is `partial`,
    some dispatches may be missing, so the count and the time are lower bounds. The `spread` is the
    95% interval of `seconds`, which a single call does not give.
    """

    name: str
    dispatches: int
    seconds: float
    share: float
    gflops: float | None
    spans: tuple[Span, ...] = ()
    partial: bool = False
    spread: Spread | None = None

    @property
    def bound(self) -> str:
        """What stands before its count and its time."""
        return "≥ " if self.partial else ""

    def overlaps(self, other: "KernelTime") -> bool:
        """Whether the order of the two is noise."""
        if not (self.spread and other.spread):
            return False
        return self.spread.low <= other.spread.high and other.spread.low <= self.spread.high


@dataclass(frozen=True)
class OutsideKernels:
    """The time of a call in which no kernel runs. Part of it is `between` its dispatches.

    `latency` is the whole call's.
    """

    seconds: float
    spread: Spread | None
    between: float
    latency: float
    submissions: int


@dataclass(frozen=True)
class CallProfile:
    """The slowest kernel is first. Only a profiler that has lost nothing knows what is `outside`.

    `threads` is None on a GPU.
    """

    times: Sequence[KernelTime]
    outside: OutsideKernels | None = None
    threads: int | None = None


def profile(
    trace: Trace, task: ModuleCall, latency: float | None, control: Control
) -> list[KernelTime]:
    """The slowest first. `latency` is about what a call takes, and decides how many are made."""
    return list(profile_call(trace, task, latency, control).times)


def profile_call(
    trace: Trace, task: ModuleCall, latency: float | None, control: Control
) -> CallProfile:
    if has_no_kernels(trace):
        raise ModelError("The build has no kernels, so there is nothing to profile.")
    target = target_of(trace.recipe)
    if not target.has_profiler:
        return CallProfile(profile_alone(trace, task, control))
    is_pooled = task.device.partition(":")[0] == target.pooled_driver
    threads = (task.threads if is_pooled else 1) if target.is_cpu else None
    return replace(summed_up(_recorded(task, latency, control), flops_of(trace)), threads=threads)


def flops_of(trace: Trace) -> dict[str, int | None]:
    """For one dispatch of each kernel."""
    return {kernel.name: kernel.flop for kernel in kernels_of(trace)}


def summed_up(found: Profile, flops: Mapping[str, int | None]) -> CallProfile:
    times = [
        KernelTime(
            name,
            dispatches=record.dispatches,
            seconds=median(record.seconds),
            share=0.0,
            gflops=None,
            spans=record.spans,
            partial=found.partial,
            spread=spread_of(record.seconds),
        )
        for name, record in found.kernels.items()
    ]
    outside = OutsideKernels(
        seconds=median(found.outside),
        spread=spread_of(found.outside),
        between=min(median(found.between), median(found.outside)),
        latency=median(found.latencies),
        submissions=found.submissions,
    )
    return CallProfile(_ranked(flops, times), outside=None if found.partial else outside)


def _recorded(task: ModuleCall, latency: float | None, control: Control) -> Profile:
    def recorded(calls: int, flushes: bool = False) -> Profile:
        with measuring(control):
            return task.machine.profile(task, calls, flushes, control)

    found = recorded(calls_for(latency or PROFILE_SECONDS))
    estimate = median(found.latencies)
    is_short = 0 < estimate < PROFILE_SECONDS / (2 * FEWEST_CALLS)
    if not latency and is_short and not found.partial:
        found = recorded(calls_for(estimate))
    for calls in CALLS_WITH_FLUSHES:
        if not found.partial:
            break
        # IREE does not lock the file against the thread that flushes, which can then garble it.
        with suppress(ModelError):
            found = recorded(calls, flushes=True)
    return found


def spread_of(samples: Sequence[float]) -> Spread | None:
    """The 95% interval of their median, from their ranks. For a few, it is their whole range."""
    count = len(samples)
    if count < 2:
        return None
    left_out = max(round((count - 1.96 * math.sqrt(count)) / 2) - 1, 0)
    ordered = sorted(samples)
    return Spread(ordered[left_out], ordered[-1 - left_out])


def profile_alone(trace: Trace, task: ModuleCall, control: Control) -> list[KernelTime]:
    """Each kernel by itself. One that a loop dispatches, or that cannot be timed, is partial."""
    if not (names := [kernel.name for kernel in kernels_of(trace)]):
        title = target_of(trace.recipe).title
        raise ModelError(f"IREE's {title} driver has no profiler, so the kernels are not timed.")
    times = []
    for name, timed in time_kernels(trace, names, task, control, _SECONDS_ALONE).items():
        untimed = KernelTime(name, dispatches=0, seconds=0.0, share=0.0, gflops=None, partial=True)
        if isinstance(timed, TimeAlone):
            own = replace(
                untimed,
                dispatches=timed.dispatches,
                seconds=timed.time.seconds,
                partial=timed.partial,
                spread=Spread(timed.time.low, timed.time.high),
            )
            times.append(own)
        elif timed != NOT_IN_A_CALL:
            times.append(untimed)
    return _ranked(flops_of(trace), times)


def _ranked(flops: Mapping[str, int | None], times: Sequence[KernelTime]) -> list[KernelTime]:
    """With their shares and their rates."""
    total = sum(each.seconds for each in times) or 1
    ranked = []
    for time in sorted(times, key=lambda each: -each.seconds):
        flop = flops.get(time.name)
        gflops = time.dispatches * flop / time.seconds / 1e9 if flop and time.seconds else None
        ranked.append(replace(time, share=time.seconds / total, gflops=gflops))
    return ranked


def noise_in(times: Sequence[KernelTime]) -> str:
    """Says so if the profile cannot tell which kernel is the slowest."""
    timed = [each for each in times if each.dispatches]
    if len(timed) < 2:
        return ""
    if not timed[0].spread:
        return "Only one call was profiled, so the ranking may be noise."
    if rivals := sum(each.overlaps(timed[0]) for each in timed[1:]):
        return f"Which is the slowest is noise: the spreads of {rivals + 1} kernels overlap."
    return ""


def seconds_of_layers(
    times: Sequence[KernelTime], layers_of: Mapping[str, Sequence[str]]
) -> dict[str, float]:
    """A kernel's time is split evenly among its layers."""
    seconds: dict[str, float] = defaultdict(float)
    for time in times:
        layers = layers_of.get(time.name, ())
        for layer in layers:
            seconds[layer] += time.seconds / len(layers)
    return dict(seconds)


def caveat_of(times: Sequence[KernelTime]) -> str:
    """Why some figures are only lower bounds, if any are."""
    if not any(each.partial for each in times):
        return ""
    if any(each.spans for each in times):
        return "These figures are partial: a call has more dispatches than the profiler could keep."
    return "Figures with ≥ are partial: a loop's dispatch counts once, or cannot be timed alone."


def as_data(time: KernelTime) -> dict[str, object]:
    return {
        "name": time.name,
        "ms": 1000 * time.seconds,
        "dispatches": time.dispatches,
        "share": time.share,
        "gflops": time.gflops,
        "partial": time.partial,
        **spread_as_data(time.spread),
    }


def spread_as_data(spread: Spread | None) -> dict[str, object]:
    return {"low_ms": spread and 1000 * spread.low, "high_ms": spread and 1000 * spread.high}


def save_profile(times: Sequence[KernelTime], path: Path) -> None:
    header = ("name", "ms", "dispatches", "share", "gflops", "partial", "low_ms", "high_ms")
    write_csv(path, header, (list(as_data(each).values()) for each in times))
