"""Saves the dispatches of a profiled call in the trace event format, which Perfetto opens."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from passbench.engine.errors import ModelError
from passbench.engine.kernels.kernel_times import KernelTime
from passbench.engine.storage.files import write_file

NO_TIMELINE = "This device's driver has no profiler, so the kernels were timed one by one."


def save_for_perfetto(
    times: Sequence[KernelTime], layers_of: Mapping[str, Sequence[str]], path: Path
) -> None:
    """Dispatches that overlap go on different tracks, since those of one track must nest."""
    dispatches = sorted((*span, time.name) for time in times for span in time.spans)
    if times and not dispatches:
        raise ModelError(f"There is no timeline to save. {NO_TIMELINE}")
    ends: list[float] = []
    events = []
    for start, duration, name in dispatches:
        track = next((n for n, end in enumerate(ends) if end <= start), len(ends))
        ends[track : track + 1] = [start + duration]
        place = {"pid": 1, "tid": track + 1, "ts": 1e6 * start, "dur": 1e6 * duration}
        details = {"layers": ", ".join(layers_of.get(name, ()))}
        events.append({"ph": "X", "cat": "dispatch", "name": name, **place, "args": details})
    names = [_naming("process_name", 0, "One call")]
    names += [_naming("thread_name", n + 1, "Dispatches") for n in range(len(ends))]
    write_file(path, json.dumps({"traceEvents": [*names, *events]}).encode())


def _naming(what: str, track: int, name: str) -> dict[str, object]:
    return {"ph": "M", "name": what, "pid": 1, "tid": track, "args": {"name": name}}
