"""Calls a module under IREE's profiler, and sums up the events."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

_Event = dict[str, Any]
# When a dispatch starts, counted from the first of the call, and how long it takes.
_Span = tuple[float, float]
_SECONDS_IN = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0}
PROFILE_SECONDS = 0.6
FEWEST_CALLS = 3
_MOST_CALLS = 30
# For each further try, if events were lost. A busy machine can hold up the thread that flushes.
CALLS_WITH_FLUSHES = (FEWEST_CALLS, 1, 1, 1, 1)


def calls_for(latency: float) -> int:
    """How many to profile, if one takes so many seconds."""
    return min(max(round(PROFILE_SECONDS / latency), FEWEST_CALLS), _MOST_CALLS)


def profile_calls(
    output_of: Callable[..., str],
    flags: Sequence[str],
    folder: Path,
    *,
    calls: int,
    on_cpu: bool,
    flushes: bool,
) -> dict[str, Any]:
    """Gives the fields of Passbench's `Profile`. `flags` are the call's, as IREE's tools take it.

    `output_of(program, *arguments)` runs one of the runtime's programs, and raises if that fails.
    """
    # The CPU device refuses dispatch-events.
    mode = "host-execution" if on_cpu else "dispatch-events"
    file = f"{folder}/profile"
    output_of(
        "iree-benchmark-module",
        *flags,
        # Each repetition is one call, which then has a latency of its own.
        "--benchmark_min_time=1x",
        f"--benchmark_repetitions={calls}",
        f"--benchmark_out={folder}/calls.json",
        f"--device_profiling_mode={mode},executable-metadata",
        f"--device_profiling_output={file}",
        *(["--device_profiling_flush_interval_ms=1"] if flushes else []),
    )

    def records_of(report: str, *arguments: str) -> Iterator[_Event]:
        output = output_of("iree-profile", report, "--format=jsonl", *arguments, file)
        return map(json.loads, output.splitlines())

    partial = any(each.get("dropped_records") for each in records_of("summary"))
    events = defaultdict(list)
    for event in records_of("dispatch", "--dispatch_events"):
        if not event["type"].endswith("dispatch_event"):
            continue
        if event.get("duration_ns") is None:
            partial = True
        else:
            events[event["key"]].append(event)
    # One that ran less often than the model belongs to its initializers.
    of_calls = {name: each for name, each in events.items() if len(each) >= calls}
    return _summed(of_calls, _latencies_in(folder / "calls.json"), partial)


def cause_in(errors: str) -> str:
    """From what a program that failed has printed, without the source position or the stack."""
    return errors.strip().partition("\n")[0].partition("; ")[2] or "It crashed."


def _latencies_in(file: Path) -> list[float]:
    runs = json.loads(file.read_text("utf-8", errors="replace"))["benchmarks"]
    calls = (run for run in runs if run["run_type"] == "iteration")
    return [run["real_time"] * _SECONDS_IN[run["time_unit"]] for run in calls]


def _summed(
    events: dict[str, list[_Event]], latencies: list[float], partial: bool
) -> dict[str, Any]:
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
    return {
        "kernels": {name: (len(own), seconds[name], own) for name, own in spans[typical].items()},
        "latencies": tuple(latencies),
        "outside": tuple(outside),
        "between": tuple(between),
        "submissions": len(submissions),
        "partial": partial,
    }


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


def _spans_of(call: dict[str, list[_Event]]) -> dict[str, tuple[_Span, ...]]:
    start_of = _clock([event for own in call.values() for event in own])
    return {
        name: tuple((start_of(event), event["duration_ns"] / 1e9) for event in own)
        for name, own in call.items()
    }


def _covered(spans: list[_Span]) -> tuple[float, float]:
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
