"""The latency of each call over time, beside its histogram."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QHBoxLayout, QWidget

from passbench.engine.measuring.samples import Floats
from passbench.ui.panels.run.shown_runs import ShownRun
from passbench.ui.widgets.plots import Plot
from passbench.ui.widgets.theme import tinted

# Beyond this, each point is the median of several calls.
_MOST_POINTS = 800
_BINS = 48
# Runs that differ by more than this factor share a logarithmic axis.
_WIDE = 12


class LatencyPlot(QWidget):
    """`curves` and `histograms` have an item for each run."""

    def __init__(self) -> None:
        super().__init__()
        self.curves: list[Any] = []
        self.histograms: list[Any] = []
        self._runs: Sequence[ShownRun] = ()
        self.plot = Plot("Latency over time", "Latency (ms)", "Time (s)")
        self.histogram = Plot("Histogram", "Calls (%)", "Latency (ms)")
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.plot, 3)
        layout.addWidget(self.histogram, 2)
        self.set_runs(())

    def set_runs(self, runs: Sequence[ShownRun]) -> None:
        self._runs, self.curves, self.histograms = runs, [], []
        for plot in (self.plot, self.histogram):
            plot.clear()
            plot.setLogMode(x=False, y=False)
            plot.setRange(xRange=(0, 10), yRange=(0, 10), padding=0)
        for run in runs:
            pen, fill = pg.mkPen(run.colour), tinted(QColor(run.colour), 70)
            self.curves.append(self.plot.plot(pen=pen, symbolBrush=run.colour, symbolSize=5))
            self.histograms.append(self.histogram.plot(pen=pen, brush=fill, fillLevel=0))
            # The latest runs come first, and belong on top.
            for item in (self.curves[-1], self.histograms[-1]):
                item.setZValue(-len(self.curves))

    def refresh(self) -> None:
        shown = [(n, run.series) for n, run in enumerate(self._runs) if run.series.calls]
        if not shown:
            return
        spans = 1000 * np.array([np.percentile(s.latencies, (0, 50, 99)) for _, s in shown])
        low, high = 0.9 * spans[:, 0].min(), 1.1 * spans[:, 2].max()
        wide = bool(spans[:, 1].max() > _WIDE * spans[:, 1].min())
        edges = (np.geomspace if wide else np.linspace)(low, high, _BINS + 1)
        if wide != self.plot.getAxis("left").logMode:
            self.plot.setLogMode(y=wide)
            self.histogram.setLogMode(x=wide)
        tallest = top = 0.0
        for number, series in shown:
            times, latencies = _thinned(series.times), 1000 * _thinned(series.latencies)
            # A line would hide that there are only a few.
            self.curves[number].setData(times, latencies, symbol="o" if len(times) < 20 else None)
            counts = np.histogram(1000 * series.latencies, edges)[0] * 100 / len(series.latencies)
            self.histograms[number].setData(np.repeat(edges, 2), np.pad(np.repeat(counts, 2), 1))
            tallest = max(tallest, counts.max())
            top = max(top, 1.15 * np.percentile(latencies, 99))
        ends = np.array([(series.times[0], series.times[-1]) for _, series in shown])
        scaled = tuple(np.log10((low, high))) if wide else (low, high)
        across = (np.floor(ends.min()), np.ceil(ends.max()))
        self.plot.setRange(xRange=across, yRange=scaled if wide else (0, top), padding=0.02)
        self.histogram.setRange(xRange=scaled, yRange=(0, 1.05 * tallest), padding=0)


def _thinned(values: Floats) -> Floats:
    group = -(len(values) // -_MOST_POINTS)
    thinned: Floats = np.median(values[len(values) % group :].reshape(-1, group), axis=1)
    return thinned
