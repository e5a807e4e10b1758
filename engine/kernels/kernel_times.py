"""The time that each kernel takes, from IREE's own profiler or, where there is none, alone."""

import json
from collections import defaultdict
from collections.abc import Callable, Sequence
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
_SECONDS_ALONE = 0.03

# When a dispatch starts, counted from the first of the call, and how long it takes.
Span = tuple[float, float]


class _Recorded(NamedTuple):
    dispatches: int
    seconds: float
    spans: tuple[Span, ...] = ()


@dataclass(frozen=True)
class KernelTime:
    """`seconds` is the sum over the kernel's `dispatches` in one call of the model.

    `share` is of all kernels' time. They may overlap, and the latency has more in it than they.
    The `spans` are those of one call. A kernel that was timed alone has none.
    """

    name: str
    dispatches: int
    seconds: float
    share: float
    gflops: float | None
    spans: tuple[Span, ...] = ()


def profile(trace: Trace, task: Call, latency: float | None, control: Control) -> list[KernelTime]:
    """The slowest first. `latency` is about what a call takes, and decides how many are made."""
    if not target_of(trace.recipe).has_profiler:
        return profile_alone(trace, task, control)

    def recorded(latency: float) -> dict[str, _Recorded]:
        calls = min(max(round(_PROFILE_SECONDS / latency), _FEWEST_CALLS), _MOST_CALLS)
        with measuring(control), scratch_folder() as folder, toolchains.using(task.compiler):
            return call(record, task, calls, Path(folder), control=control)

    found = recorded(latency or _PROFILE_SECONDS)
    estimate = sum(each.seconds for each in found.values())
    if not latency and 0 < estimate < _PROFILE_SECONDS / (2 * _FEWEST_CALLS):
        found = recorded(estimate)
    return _ranked(trace, found)


def profile_alone(trace: Trace, task: Call, control: Control) -> list[KernelTime]:
    """Each kernel by itself. A dispatch in a loop of the model counts once."""
    if not (names := [kernel.name for kernel in kernels_of(trace)]):
        title = target_of(trace.recipe).title
        raise ModelError(f"IREE's {title} driver has no profiler, so the kernels are not timed.")
    results = time_kernels(trace, names, task, control, _SECONDS_ALONE).values()
    timed = (each for each in results if isinstance(each, TimeAlone))
    return _ranked(trace, {t.kernel: _Recorded(t.dispatches, t.time.seconds) for t in timed})


def _ranked(trace: Trace, found: dict[str, _Recorded]) -> list[KernelTime]:
    flops = {kernel.name: kernel.flop for kernel in kernels_of(trace)}
    total, times = sum(each.seconds for each in found.values()) or 1, []
    for name, (count, seconds, spans) in found.items():
        flop = flops.get(name)
        gflops = count * flop / seconds / 1e9 if flop and seconds else None
        times.append(KernelTime(name, count, seconds, seconds / total, gflops, spans))
    return sorted(times, key=lambda each: -each.seconds)


def as_data(time: KernelTime) -> dict[str, object]:
    data = asdict(time)
    del data["spans"]
    return {"name": data.pop("name"), "ms": 1000 * data.pop("seconds"), **data}


def save_profile(times: Sequence[KernelTime], path: Path) -> None:
    header = ("name", "ms", "dispatches", "share", "gflops")
    write_csv(path, header, (list(as_data(each).values()) for each in times))


def record(emit: Listener, task: Call, calls: int, folder: Path) -> dict[str, _Recorded]:
    """A worker's task: each kernel's dispatches in a call, and the median of their total time."""
    # The CPU device refuses dispatch-events.
    mode = "host-execution" if task.device.startswith("local") else "dispatch-events"
    done = run_tool(
        runtime_program("iree-benchmark-module"),
        *benchmark_flags(task, folder),
        f"--benchmark_min_time={calls}x",
        f"--device_profiling_mode={mode},executable-metadata",
        f"--device_profiling_output={folder}/profile",
    )
    if not done.returncode:
        report = ("dispatch", "--format=jsonl", "--dispatch_events", f"{folder}/profile")
        done = run_tool(runtime_program("iree-profile"), *report)
    if done.returncode:
        cause = done.stderr.strip().partition("\n")[0].partition("; ")[2] or "It crashed."
        raise ModelError(f"IREE's profiler cannot time the kernels on {task.device}: {cause}")
    spans = defaultdict(list)
    for event in map(json.loads, done.stdout.splitlines()):
        if event["type"].endswith("dispatch_event") and event.get("duration_ns") is not None:
            spans[event["key"]].append(event)
    # One that ran less often than the model belongs to its initializers.
    return _summed({name: events for name, events in spans.items() if len(events) >= calls}, calls)


def _summed(events: dict[str, list[dict[str, Any]]], calls: int) -> dict[str, _Recorded]:
    """The spans are those of the last call."""
    last = {name: each[-(len(each) // calls) :] for name, each in events.items()}
    start_of = _clock([event for each in last.values() for event in each])
    found = {}
    for name, each in events.items():
        durations = [event["duration_ns"] / 1e9 for event in each]
        seconds = float(median(map(sum, np.array_split(durations, calls))))
        spans = tuple((start_of(event), event["duration_ns"] / 1e9) for event in last[name])
        found[name] = _Recorded(len(spans), seconds, spans)
    return found


def _clock(events: list[dict[str, Any]]) -> Callable[[dict[str, Any]], float]:
    """Gives an event's start in seconds after the first. A GPU counts in ticks of its own."""
    key, seconds_each = "start_host_time_ns", 1e-9
    if ticks := sum(event.get("duration_ticks", 0) for event in events):
        key, seconds_each = "start_tick", sum(e["duration_ns"] for e in events) / ticks / 1e9
    first = min((event[key] for event in events), default=0)
    return lambda event: float((event[key] - first) * seconds_each)
