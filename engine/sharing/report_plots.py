"""The figures of a report's plots, scaled to 0 to 100 along each axis."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from passbench.engine.measuring.figures import Series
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
