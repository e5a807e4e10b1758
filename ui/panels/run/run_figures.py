"""The statistics behind the plots and the table. They are worked out on a job's thread."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from passbench.app.session.runs import ShownRun
from passbench.engine.measuring.reports import cells, summary
from passbench.engine.measuring.samples import Floats

# Beyond this, each point is the median of several calls.
_MOST_POINTS = 800
_BINS = 48
# Runs that differ by more than this factor share a logarithmic axis.
_WIDE = 12


@dataclass(frozen=True)
class RunRow:
    """`shares` are the percentages of its calls in each bin, and `cells` its texts in the table."""

    name: str
    calls: int
    times: Floats
    latencies: Floats
    shares: Floats
    cells: list[str]
    ratio: str


@dataclass(frozen=True)
class RunFigures:
    """`rows` has the runs with calls, by their index. Latencies are in milliseconds.

    `edges` bound the bins, `seconds` the calls, and `slow_call` all but the slowest points.
    """

    rows: dict[int, RunRow]
    edges: Floats
    wide: bool
    seconds: tuple[float, float]
    slow_call: float


def figures_of(runs: Sequence[ShownRun]) -> RunFigures:
    """At least one of them must have calls."""
    timed = {index: run for index, run in enumerate(runs) if run.series.calls}
    series = [run.series for run in timed.values()]
    least, median, slow = (
        1000 * np.array([np.percentile(s.latencies, (0, 50, 99)) for s in series]).T
    )
    wide = bool(median.max() > _WIDE * median.min())
    edges = (np.geomspace if wide else np.linspace)(0.9 * least.min(), 1.1 * slow.max(), _BINS + 1)
    rows = {index: _row(run, edges) for index, run in timed.items()}
    first, last = min(s.times[0] for s in series), max(s.times[-1] for s in series)
    slow_call = max(float(np.percentile(row.latencies, 99)) for row in rows.values())
    return RunFigures(rows, edges, wide, (np.floor(first), np.ceil(last)), slow_call)


def _row(run: ShownRun, edges: Floats) -> RunRow:
    series = run.series
    times, latencies = _thinned(series.times), 1000 * _thinned(series.latencies)
    shares = np.histogram(1000 * series.latencies, edges)[0] * 100 / len(series.latencies)
    texts = cells(summary(run.measurement, series))[1:]
    comparison = run.measurement.against(series)
    ratio = f"{run.subject} over {run.number}: {comparison}" if comparison else ""
    return RunRow(run.name, series.calls, times, latencies, shares, texts, ratio)


def _thinned(values: Floats) -> Floats:
    group = -(len(values) // -_MOST_POINTS)
    thinned: Floats = np.median(values[len(values) % group :].reshape(-1, group), axis=1)
    return thinned
