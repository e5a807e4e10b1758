"""The time that each kernel takes, from IREE's own profiler or, where there is none, alone."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from passbench.engine.errors import ModelError
from passbench.engine.jobs.control import Control, Listener
from passbench.engine.jobs.iree_tools import run_tool, runtime_program
from passbench.engine.jobs.quiet import measuring
from passbench.engine.jobs.worker import call
from passbench.engine.kernels.alone import TimeAlone, time_kernels
from passbench.engine.kernels.harnesses import NOT_IN_A_CALL
from passbench.engine.kernels.listing import kernels_of
from passbench.engine.pipeline.flags import target_of
from passbench.engine.runs.calls import Call
from passbench.engine.runs.tool_arguments import benchmark_flags
from passbench.engine.storage import toolchains
from passbench.engine.storage.files import write_csv
from passbench.engine.storage.leftovers import scratch_folder
from passbench.engine.trace.results import Trace

_PROFILE_SECONDS = 0.6
_FEWEST_CALLS, _MOST_CALLS = 3, 30
# For each further try, if events were lost. A busy machine can hold up the thread that flushes.
_CALLS_WITH_FLUSHES = (_FEWEST_CALLS, 1, 1, 1, 1)
_SECONDS_ALONE = 0.03

# When a dispatch starts, counted from the first of the call, and how long it takes.
Span = tuple[float, float]


class _Recorded(NamedTuple):
    dispatches: int
    seconds: float
    spans: tuple[Span, ...] = ()
    partial: bool = False


_Profile = dict[str, _Recorded]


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


def profile(trace: Trace, task: Call, latency: float | None, control: Control) -> list[KernelTime]:
    """The slowest first. `latency` is about what a call takes, and decides how many are made."""
    if not target_of(trace.recipe).has_profiler:
        return profile_alone(trace, task, control)

    def recorded(calls: int, flushes: bool = False) -> _Profile:
        with measuring(control), scratch_folder() as folder, toolchains.using(task.compiler):
            return call(record, task, calls, flushes, Path(folder), control=control)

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


def _is_partial(found: _Profile) -> bool:
    return any(each.partial for each in found.values())


def profile_alone(trace: Trace, task: Call, control: Control) -> list[KernelTime]:
    """Each kernel by itself. One that a loop dispatches, or that cannot be timed, is partial."""
    if not (names := [kernel.name for kernel in kernels_of(trace)]):
        title = target_of(trace.recipe).title
        raise ModelError(f"IREE's {title} driver has no profiler, so the kernels are not timed.")
    found = {}
    for name, timed in time_kernels(trace, names, task, control, _SECONDS_ALONE).items():
        if isinstance(timed, TimeAlone):
            found[name] = _Recorded(timed.dispatches, timed.time.seconds, partial=timed.partial)
        elif timed != NOT_IN_A_CALL:
            found[name] = _Recorded(0, 0.0, partial=True)
    return _ranked(trace, found)


def _ranked(trace: Trace, found: _Profile) -> list[KernelTime]:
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


def record(emit: Listener, task: Call, calls: int, flushes: bool, folder: Path) -> _Profile:
    """A worker's task: each kernel's dispatches in a call, and the median of their total time.

    The runtime keeps 4,096 events, and writes them out after each call. With `flushes`, a thread
    also does so during the call.
    """
    # The CPU device refuses dispatch-events.
    mode = "host-execution" if task.device.startswith("local") else "dispatch-events"
    file = f"{folder}/profile"
    _output_of(
        task,
        "iree-benchmark-module",
        *benchmark_flags(task, folder),
        f"--benchmark_min_time={calls}x",
        f"--device_profiling_mode={mode},executable-metadata",
        f"--device_profiling_output={file}",
        *(["--device_profiling_flush_interval_ms=1"] if flushes else []),
    )
    summary = _records_of(task, "summary", file)
    partial = any(each.get("dropped_records") for each in summary)
    events = defaultdict(list)
    for event in _records_of(task, "dispatch", "--dispatch_events", file):
        if not event["type"].endswith("dispatch_event"):
            continue
        if event.get("duration_ns") is None:
            partial = True
        else:
            events[event["key"]].append(event)
    # One that ran less often than the model belongs to its initializers.
    of_calls = {name: each for name, each in events.items() if len(each) >= calls}
    return _summed(of_calls, calls, partial)


def _records_of(task: Call, report: str, *arguments: str) -> Iterator[dict[str, Any]]:
    output = _output_of(task, "iree-profile", report, "--format=jsonl", *arguments)
    return map(json.loads, output.splitlines())


def _output_of(task: Call, program: str, *arguments: str) -> str:
    done = run_tool(runtime_program(program), *arguments)
    if done.returncode:
        cause = done.stderr.strip().partition("\n")[0].partition("; ")[2] or "It crashed."
        raise ModelError(f"IREE's profiler cannot time the kernels on {task.device}: {cause}")
    return done.stdout


def _summed(events: dict[str, list[dict[str, Any]]], calls: int, partial: bool) -> _Profile:
    """The spans are those of the last call."""
    last = {name: each[-(len(each) // calls) :] for name, each in events.items()}
    start_of = _clock([event for each in last.values() for event in each])
    found = {}
    for name, each in events.items():
        durations = [event["duration_ns"] / 1e9 for event in each]
        seconds = float(median(map(sum, np.array_split(durations, calls))))
        spans = tuple((start_of(event), event["duration_ns"] / 1e9) for event in last[name])
        found[name] = _Recorded(len(spans), seconds, spans, partial)
    return found


def _clock(events: list[dict[str, Any]]) -> Callable[[dict[str, Any]], float]:
    """Gives an event's start in seconds after the first. A GPU counts in ticks of its own."""
    key, seconds_each = "start_host_time_ns", 1e-9
    if ticks := sum(event.get("duration_ticks", 0) for event in events):
        key, seconds_each = "start_tick", sum(e["duration_ns"] for e in events) / ticks / 1e9
    first = min((event[key] for event in events), default=0)
    return lambda event: float((event[key] - first) * seconds_each)
