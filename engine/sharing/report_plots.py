"""The figures of a report's plots, scaled to 0 to 100 along each axis."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from passbench.engine.measuring.figures import Series
from passbench.engine.memory.plan import CallPlan
from passbench.engine.trace.op_series import ops_by_dialect
from passbench.engine.trace.results import StepResult

_MOST_POINTS, _MOST_DIALECTS = 300, 7


@dataclass(frozen=True)
class LatencyPlot:
    """Each of `points` has one run's calls. The axes end at `seconds` and `milliseconds`."""

    points: list[list[tuple[float, float]]]
    seconds: float
    milliseconds: float


@dataclass(frozen=True)
class OpsPlot:
    """Each of `bars` has the bottom and the height of each dialect. The axis ends at `most`."""

    dialects: list[str]
    bars: list[list[tuple[float, float]]]
    most: int


@dataclass(frozen=True)
class MemoryPlot:
    """The heights of bars of equal width. The axis ends at the peak."""

    allocated: list[float]
    live: list[float]


def latency_plot(runs: Sequence[Series]) -> LatencyPlot | None:
    """The slowest calls are at the top edge, so that they do not flatten the others."""
    if not runs:
        return None
    seconds = max(float(run.times[-1]) for run in runs)
    top = 1.25 * max(run.percentiles[1] for run in runs)
    points = []
    for run in runs:
        every = max(1, len(run.times) // _MOST_POINTS)
        x, y = run.times[::every] / seconds, np.minimum(run.latencies[::every] / top, 1)
        points.append(
            list(zip((100 * x).round(2).tolist(), (100 * y).round(2).tolist(), strict=True))
        )
    return LatencyPlot(points, seconds, 1000 * top)


def ops_plot(results: Sequence[StepResult]) -> OpsPlot | None:
    if not results:
        return None
    series = ops_by_dialect(results, _MOST_DIALECTS)
    counts = np.array(list(series.values()), float).reshape(len(series), len(results)).T
    most = int(counts.sum(axis=1).max(initial=1))
    heights = 100 * counts / most
    bottoms = np.cumsum(heights, axis=1) - heights
    bars = [
        list(zip(bottom.round(2).tolist(), height.round(2).tolist(), strict=True))
        for bottom, height in zip(bottoms, heights, strict=True)
    ]
    return OpsPlot(list(series), bars, most)


def memory_plot(call: CallPlan) -> MemoryPlot | None:
    """Where a bar stands for several dispatches, it has the highest of them."""
    if not call.peak_bytes:
        return None
    sizes = np.array([(each.allocated_bytes, each.live_bytes) for each in call.commands])
    parts = np.array_split(sizes, min(len(sizes), _MOST_POINTS))
    heights = 100 * np.array([part.max(axis=0) for part in parts]) / call.peak_bytes
    allocated, live = heights.round(2).T.tolist()
    return MemoryPlot(allocated, live)
