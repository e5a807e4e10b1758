"""The latency of each call over time, beside its histogram."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QHBoxLayout, QWidget

from passbench.app.session.runs import ShownRun
from passbench.ui.panels.run.run_figures import RunFigures
from passbench.ui.widgets.plots import Plot
from passbench.ui.widgets.theme import SERIES, tinted


class LatencyPlot(QWidget):
    """`curves` and `histograms` have an item for each run."""

    def __init__(self) -> None:
        super().__init__()
        self.curves: list[Any] = []
        self.histograms: list[Any] = []
        self.plot = Plot("Latency over time", "Latency (ms)", "Time (s)")
        self.histogram = Plot("Histogram", "Calls (%)", "Latency (ms)")
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.plot, 3)
        layout.addWidget(self.histogram, 2)
        self.set_runs(())

    def set_runs(self, runs: Sequence[ShownRun]) -> None:
        self.curves, self.histograms = [], []
        for plot in (self.plot, self.histogram):
            plot.clear()
            plot.setLogMode(x=False, y=False)
            plot.setRange(xRange=(0, 10), yRange=(0, 10), padding=0)
        for run in runs:
            colour = SERIES[run.colour]
            pen, fill = pg.mkPen(colour), tinted(QColor(colour), 70)
            self.curves.append(self.plot.plot(pen=pen, symbolBrush=colour, symbolSize=5))
            self.histograms.append(self.histogram.plot(pen=pen, brush=fill, fillLevel=0))
            # The latest runs come first, and belong on top.
            for item in (self.curves[-1], self.histograms[-1]):
                item.setZValue(-len(self.curves))

    def show_figures(self, figures: RunFigures) -> None:
        rows, edges, wide = figures.rows, figures.edges, figures.wide
        if wide != self.plot.getAxis("left").logMode:
            self.plot.setLogMode(y=wide)
            self.histogram.setLogMode(x=wide)
        for index, row in rows.items():
            # A line would hide that there are only a few.
            symbol = "o" if len(row.times) < 20 else None
            self.curves[index].setData(row.times, row.latencies, symbol=symbol)
            self.histograms[index].setData(np.repeat(edges, 2), np.pad(np.repeat(row.shares, 2), 1))
        span = tuple(np.log10(edges[[0, -1]]) if wide else edges[[0, -1]])
        heights = span if wide else (0, 1.15 * figures.slow_call)
        self.plot.setRange(xRange=figures.seconds, yRange=heights, padding=0.02)
        tallest = max(row.shares.max() for row in rows.values())
        self.histogram.setRange(xRange=span, yRange=(0, 1.05 * tallest), padding=0)
