"""The time that each kernel takes, from IREE's own profiler."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import median

import numpy as np

from passbench.engine.errors import ModelError
from passbench.engine.jobs.control import Control, Listener
from passbench.engine.jobs.iree_tools import run_tool, runtime_program
from passbench.engine.jobs.quiet import measuring
from passbench.engine.jobs.worker import call
from passbench.engine.kernels.listing import kernels_of
from passbench.engine.pipeline.flags import target_of
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.runs.calls import Call
from passbench.engine.runs.tool_arguments import benchmark_flags
from passbench.engine.storage.files import write_csv
from passbench.engine.storage.leftovers import scratch_folder
from passbench.engine.trace.results import Trace

_PROFILE_SECONDS = 0.6
_FEWEST_CALLS, _MOST_CALLS = 3, 30


@dataclass(frozen=True)
class KernelTime:
    """`seconds` is the sum over the kernel's `dispatches` in one call of the model.

    `share` is of all kernels' time. They may overlap, and the latency has more in it than they.
    """

    name: str
    dispatches: int
    seconds: float
    share: float
    gflops: float | None


def why_no_profile(recipe: Recipe) -> str:
    """Nothing, if the target's driver can time kernels."""
    target = target_of(recipe)
    if target.has_profiler:
        return ""
    return f"IREE's {target.title} driver has no profiler, so the kernels are not timed."


def profile(trace: Trace, task: Call, latency: float | None, control: Control) -> list[KernelTime]:
    """The slowest first. `latency` is about what a call takes, and decides how many are made."""
    if reason := why_no_profile(trace.recipe):
        raise ModelError(reason)

    def recorded(latency: float) -> dict[str, tuple[int, float]]:
        calls = min(max(round(_PROFILE_SECONDS / latency), _FEWEST_CALLS), _MOST_CALLS)
        with measuring(control), scratch_folder() as folder:
            return call(record, task, calls, Path(folder), control=control)

    found = recorded(latency or _PROFILE_SECONDS)
    estimate = sum(seconds for _, seconds in found.values())
    if not latency and 0 < estimate < _PROFILE_SECONDS / (2 * _FEWEST_CALLS):
        found = recorded(estimate)
    flops = {kernel.name: kernel.flop for kernel in kernels_of(trace)}
    total, times = sum(seconds for _, seconds in found.values()) or 1, []
    for name, (count, seconds) in found.items():
        flop = flops.get(name)
        gflops = count * flop / seconds / 1e9 if flop and seconds else None
        times.append(KernelTime(name, count, seconds, seconds / total, gflops))
    return sorted(times, key=lambda each: -each.seconds)


def as_data(time: KernelTime) -> dict[str, object]:
    data = asdict(time)
    return {"name": data.pop("name"), "ms": 1000 * data.pop("seconds"), **data}


def save_profile(times: Sequence[KernelTime], path: Path) -> None:
    header = ("name", "ms", "dispatches", "share", "gflops")
    write_csv(path, header, (list(as_data(each).values()) for each in times))


def record(emit: Listener, task: Call, calls: int, folder: Path) -> dict[str, tuple[int, float]]:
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
    durations = defaultdict(list)
    for event in map(json.loads, done.stdout.splitlines()):
        if event["type"].endswith("dispatch_event") and event.get("duration_ns") is not None:
            durations[event["key"]].append(event["duration_ns"] / 1e9)
    # One that ran less often than the model belongs to its initializers.
    return {
        name: (len(each) // calls, float(median(map(sum, np.array_split(each, calls)))))
        for name, each in durations.items()
        if len(each) >= calls
    }
