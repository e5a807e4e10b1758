"""A measurement as plain data: for JSON, for tables, and as CSV."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np

from passbench.engine.machines.readings import GpuLoad
from passbench.engine.measuring.figures import Measurement, Series
from passbench.engine.storage.files import write_csv

COLUMNS = (
    "Run",
    "p50 ms",
    "p95 ms",
    "p99 ms",
    "Calls/s",
    "Load ms",
    "First call ms",
    "Transfer ms",
)
_TIMES = (
    "p50_ms",
    "p95_ms",
    "p99_ms",
    "calls_per_second",
    "load_ms",
    "first_call_ms",
    "transfer_ms",
)
_LOADS = ("transfer_ms", "cpu_percent", "memory_mb", "gpu_percent", "gpu_memory_mb")


def summary(measurement: Measurement, series: Series) -> dict[str, Any]:
    """None stands for what is not available."""
    p50, p95, p99 = (1000 * each for each in series.percentiles)
    loads = [each.gpu for each in series.samples if isinstance(each.gpu, GpuLoad)]
    comparison, transfer = measurement.against(series), series.transfer
    return {
        "name": series.title,
        "calls": series.calls,
        "p50_ms": p50,
        "p95_ms": p95,
        "p99_ms": p99,
        "calls_per_second": series.throughput,
        "load_ms": 1000 * series.warm_up.load,
        "first_call_ms": 1000 * series.warm_up.first_call,
        "transfer_ms": transfer and 1000 * transfer,
        "cpu_percent": mean(each.cpu for each in series.samples),
        "memory_mb": max(each.memory for each in series.samples) / 1e6,
        "gpu_percent": mean(each.percent for each in loads) if loads else None,
        "gpu_memory_mb": max(each.bytes for each in loads) / 1e6 if loads else None,
        "comparison": comparison and {**asdict(comparison), "verdict": comparison.verdict},
    }


def cells(figures: dict[str, Any]) -> list[str]:
    """A summary as the text under COLUMNS."""
    return [figures["name"], *(rounded(figures[key]) for key in _TIMES)]


def rounded(number: float | None) -> str:
    """Three digits, and never an exponent."""
    if number is None:
        return "–"
    digits = np.format_float_positional(number, 3, False, fractional=False, trim="k")
    return f"{number:,.0f}" if number >= 100 else digits


def save_calls(named: Iterable[tuple[str, Series]], path: Path) -> None:
    """A row for each call that is kept, with the load during its turn."""
    rows = (row for name, series in named for row in _calls(name, series))
    write_csv(path, ("run", "time_s", "latency_ms", *_LOADS), rows)


def _calls(name: str, series: Series) -> Iterator[Sequence[object]]:
    loads: list[Sequence[object]] = []
    for each in series.samples:
        gpu = (each.gpu.percent, each.gpu.bytes / 1e6) if isinstance(each.gpu, GpuLoad) else ()
        transfer = each.transfer and round(1000 * each.transfer, 6)
        loads.append((transfer, round(each.cpu, 1), each.memory / 1e6, *(gpu or (None, None))))
    turns = np.searchsorted([each.start for each in series.samples], series.times) - 1
    for time, latency, turn in zip(series.times, series.latencies, turns, strict=True):
        load = loads[turn] if turn >= 0 else [None] * len(_LOADS)
        yield (name, f"{time:.6f}", f"{1000 * latency:.6f}", *load)
