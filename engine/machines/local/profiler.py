"""The worker that runs IREE's profiler, and sums up its events."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from passbench.engine.errors import ModelError, WrongMachine
from passbench.engine.jobs.control import Listener
from passbench.engine.jobs.iree_tools import run_tool, runtime_program
from passbench.engine.machines.local.scheduling import wake_without_preempting
from passbench.engine.machines.machine import ModuleCall
from passbench.engine.machines.readings import KernelRecord, Profile, Span
from passbench.engine.machines.tool_arguments import benchmark_flags
from passbench.engine.targets.registry import is_on_cpu

_Event = dict[str, Any]
_SECONDS_IN = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0}


def record(emit: Listener, task: ModuleCall, calls: int, flushes: bool, folder: Path) -> Profile:
    # The CPU device refuses dispatch-events.
    mode = "host-execution" if is_on_cpu(task.device) else "dispatch-events"
    file = f"{folder}/profile"
    if is_on_cpu(task.device):
        wake_without_preempting()
    _output_of(
        task,
        "iree-benchmark-module",
        *benchmark_flags(task, folder),
        # Each repetition is one call, which then has a latency of its own.
        "--benchmark_min_time=1x",
        f"--benchmark_repetitions={calls}",
        f"--benchmark_out={folder}/calls.json",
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
    return _summed(of_calls, _latencies_in(folder / "calls.json"), partial)


def _latencies_in(file: Path) -> list[float]:
    runs = json.loads(file.read_text("utf-8", errors="replace"))["benchmarks"]
    calls = (run for run in runs if run["run_type"] == "iteration")
    return [run["real_time"] * _SECONDS_IN[run["time_unit"]] for run in calls]


def _records_of(task: ModuleCall, report: str, *arguments: str) -> Iterator[_Event]:
    output = _output_of(task, "iree-profile", report, "--format=jsonl", *arguments)
    return map(json.loads, output.splitlines())


def _output_of(task: ModuleCall, program: str, *arguments: str) -> str:
    done = run_tool(runtime_program(program), *arguments)
    if done.returncode:
        cause = done.stderr.strip().partition("\n")[0].partition("; ")[2] or "It crashed."
        if "HAL device" in cause:
            raise WrongMachine("The module is compiled for another kind of CPU or GPU than this.")
        raise ModelError(f"IREE's profiler cannot time the kernels on {task.device}: {cause}")
    return done.stdout


def _summed(events: dict[str, list[_Event]], latencies: list[float], partial: bool) -> Profile:
    """The spans are those of the call whose times are nearest to the medians."""
    calls = [_events_of_call(events, number, len(latencies)) for number in range(len(latencies))]
    spans = [_spans_of(call) for call in calls]
    seconds = {
        name: tuple(sum(span[1] for span in call[name]) for call in spans) for name in events
    }
    series = np.array([latencies, *seconds.values()])
    typical = int(abs(series - np.median(series, axis=1, keepdims=True)).sum(axis=0).argmin())
    outside = []
    between = []
    for latency, call in zip(latencies, spans, strict=True):
        busy, end = _covered([span for own in call.values() for span in own])
        outside.append(max(latency - busy, 0.0))
        between.append(end - busy)
    submissions = {event.get("submission_id") for own in calls[typical].values() for event in own}
    return Profile(
        kernels={
            name: KernelRecord(len(own), seconds[name], own) for name, own in spans[typical].items()
        },
        latencies=tuple(latencies),
        outside=tuple(outside),
        between=tuple(between),
        submissions=len(submissions),
        partial=partial,
    )


def _events_of_call(
    events: dict[str, list[_Event]], number: int, calls: int
) -> dict[str, list[_Event]]:
    """Counted from the end, since an initializer may have dispatched a kernel first."""
    found = {}
    for name, own in events.items():
        in_a_call = len(own) // calls
        first = len(own) - (calls - number) * in_a_call
        found[name] = own[first : first + in_a_call]
    return found


def _spans_of(call: dict[str, list[_Event]]) -> dict[str, tuple[Span, ...]]:
    start_of = _clock([event for own in call.values() for event in own])
    return {
        name: tuple((start_of(event), event["duration_ns"] / 1e9) for event in own)
        for name, own in call.items()
    }


def _covered(spans: list[Span]) -> tuple[float, float]:
    """The time in which at least one of them lasts, and when the last ends."""
    total = reached = 0.0
    for start, duration in sorted(spans):
        end = max(start + duration, reached)
        total += end - max(start, reached)
        reached = end
    return total, reached


def _clock(events: list[_Event]) -> Callable[[_Event], float]:
    """Gives an event's start in seconds after the first. A GPU counts in ticks of its own."""
    key = "start_host_time_ns"
    seconds_each = 1e-9
    if ticks := sum(event.get("duration_ticks", 0) for event in events):
        key = "start_tick"
        seconds_each = sum(event["duration_ns"] for event in events) / ticks / 1e9
    first = min((event[key] for event in events), default=0)
    return lambda event: float((event[key] - first) * seconds_each)
