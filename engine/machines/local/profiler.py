"""The worker that runs IREE's profiler, and sums up its events."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from passbench.engine.errors import ModelError
from passbench.engine.jobs.control import Listener
from passbench.engine.jobs.iree_tools import run_tool, runtime_program
from passbench.engine.machines.machine import ModuleCall
from passbench.engine.machines.readings import KernelRecord, Profile
from passbench.engine.machines.tool_arguments import benchmark_flags
from passbench.engine.targets.registry import is_on_cpu


def record(emit: Listener, task: ModuleCall, calls: int, flushes: bool, folder: Path) -> Profile:
    # The CPU device refuses dispatch-events.
    mode = "host-execution" if is_on_cpu(task.device) else "dispatch-events"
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


def _records_of(task: ModuleCall, report: str, *arguments: str) -> Iterator[dict[str, Any]]:
    output = _output_of(task, "iree-profile", report, "--format=jsonl", *arguments)
    return map(json.loads, output.splitlines())


def _output_of(task: ModuleCall, program: str, *arguments: str) -> str:
    done = run_tool(runtime_program(program), *arguments)
    if done.returncode:
        cause = done.stderr.strip().partition("\n")[0].partition("; ")[2] or "It crashed."
        raise ModelError(f"IREE's profiler cannot time the kernels on {task.device}: {cause}")
    return done.stdout


def _summed(events: dict[str, list[dict[str, Any]]], calls: int, partial: bool) -> Profile:
    """The spans are those of the last call."""
    last = {name: each[-(len(each) // calls) :] for name, each in events.items()}
    start_of = _clock([event for each in last.values() for event in each])
    found = {}
    for name, each in events.items():
        durations = [event["duration_ns"] / 1e9 for event in each]
        seconds = float(median(map(sum, np.array_split(durations, calls))))
        spans = tuple((start_of(event), event["duration_ns"] / 1e9) for event in last[name])
        found[name] = KernelRecord(len(spans), seconds, spans, partial)
    return found


def _clock(events: list[dict[str, Any]]) -> Callable[[dict[str, Any]], float]:
    """Gives an event's start in seconds after the first. A GPU counts in ticks of its own."""
    key = "start_host_time_ns"
    seconds_each = 1e-9
    if ticks := sum(event.get("duration_ticks", 0) for event in events):
        key = "start_tick"
        seconds_each = sum(event["duration_ns"] for event in events) / ticks / 1e9
    first = min((event[key] for event in events), default=0)
    return lambda event: float((event[key] - first) * seconds_each)
