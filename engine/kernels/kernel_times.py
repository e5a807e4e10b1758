"""The time that each kernel takes, from IREE's own profiler or, where there is none, alone."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from passbench.engine.errors import ModelError
from passbench.engine.jobs.control import Control
from passbench.engine.jobs.quiet import measuring
from passbench.engine.kernels.alone import TimeAlone, time_kernels
from passbench.engine.kernels.harnesses import NOT_IN_A_CALL
from passbench.engine.kernels.listing import kernels_of
from passbench.engine.machines.machine import ModuleCall
from passbench.engine.machines.readings import KernelRecord, Profile, Span
from passbench.engine.pipeline.flags import target_of
from passbench.engine.storage.files import write_csv
from passbench.engine.trace.results import Trace

_PROFILE_SECONDS = 0.6
_FEWEST_CALLS = 3
_MOST_CALLS = 30
# For each further try, if events were lost. A busy machine can hold up the thread that flushes.
_CALLS_WITH_FLUSHES = (_FEWEST_CALLS, 1, 1, 1, 1)
_SECONDS_ALONE = 0.03


@dataclass(frozen=True)
class KernelTime:
    """`seconds` is the sum over the kernel's `dispatches` in one call of the model.

    `share` is of all kernels' time. They may overlap, and the latency has more in it than they.
    The `spans` are those of one call. A kernel that was timed alone has none. If it is `partial`,
    some dispatches may be missing, so the count and the time are lower bounds.
    """

    name: str
    dispatches: int
    seconds: float
    share: float
    gflops: float | None
    spans: tuple[Span, ...] = ()
    partial: bool = False

    @property
    def bound(self) -> str:
        """What stands before its count and its time."""
        return "≥ " if self.partial else ""


def profile(
    trace: Trace, task: ModuleCall, latency: float | None, control: Control
) -> list[KernelTime]:
    """The slowest first. `latency` is about what a call takes, and decides how many are made."""
    if not target_of(trace.recipe).has_profiler:
        return profile_alone(trace, task, control)

    def recorded(calls: int, flushes: bool = False) -> Profile:
        with measuring(control):
            return task.machine.profile(task, calls, flushes, control)

    found = recorded(_calls_for(latency or _PROFILE_SECONDS))
    estimate = sum(each.seconds for each in found.values())
    is_short = 0 < estimate < _PROFILE_SECONDS / (2 * _FEWEST_CALLS)
    if not latency and is_short and not _is_partial(found):
        found = recorded(_calls_for(estimate))
    for calls in _CALLS_WITH_FLUSHES:
        if not _is_partial(found):
            break
        # IREE does not lock the file against the thread that flushes, which can then garble it.
        with suppress(ModelError):
            found = recorded(calls, flushes=True)
    return _ranked(trace, found)


def _calls_for(latency: float) -> int:
    return min(max(round(_PROFILE_SECONDS / latency), _FEWEST_CALLS), _MOST_CALLS)


def _is_partial(found: Profile) -> bool:
    return any(each.partial for each in found.values())


def profile_alone(trace: Trace, task: ModuleCall, control: Control) -> list[KernelTime]:
    """Each kernel by itself. One that a loop dispatches, or that cannot be timed, is partial."""
    if not (names := [kernel.name for kernel in kernels_of(trace)]):
        title = target_of(trace.recipe).title
        raise ModelError(f"IREE's {title} driver has no profiler, so the kernels are not timed.")
    found = {}
    for name, timed in time_kernels(trace, names, task, control, _SECONDS_ALONE).items():
        if isinstance(timed, TimeAlone):
            found[name] = KernelRecord(timed.dispatches, timed.time.seconds, partial=timed.partial)
        elif timed != NOT_IN_A_CALL:
            found[name] = KernelRecord(0, 0.0, partial=True)
    return _ranked(trace, found)


def _ranked(trace: Trace, found: Profile) -> list[KernelTime]:
    flops = {kernel.name: kernel.flop for kernel in kernels_of(trace)}
    total = sum(each.seconds for each in found.values()) or 1
    times = []
    for name, (count, seconds, spans, partial) in found.items():
        flop = flops.get(name)
        gflops = count * flop / seconds / 1e9 if flop and seconds else None
        times.append(KernelTime(name, count, seconds, seconds / total, gflops, spans, partial))
    return sorted(times, key=lambda each: -each.seconds)


def caveat_of(times: Sequence[KernelTime]) -> str:
    """Why some figures are only lower bounds, if any are."""
    if not any(each.partial for each in times):
        return ""
    if any(each.spans for each in times):
        return "These figures are partial: a call has more dispatches than the profiler could keep."
    return "Figures with ≥ are partial: a loop's dispatch counts once, or cannot be timed alone."


def as_data(time: KernelTime) -> dict[str, object]:
    data = asdict(time)
    del data["spans"]
    return {"name": data.pop("name"), "ms": 1000 * data.pop("seconds"), **data}


def save_profile(times: Sequence[KernelTime], path: Path) -> None:
    header = ("name", "ms", "dispatches", "share", "gflops", "partial")
    write_csv(path, header, (list(as_data(each).values()) for each in times))
