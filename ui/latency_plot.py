"""The latency of each call while a model runs. Earlier runs stay, for comparison."""

import html
from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtWidgets import QWidget

from passbench.ui.construction import column
from passbench.ui.labels import ElidedLabel, counted
from passbench.ui.plots import themed_plot
from passbench.ui.theme import SERIES

_MOST_POINTS = 20_000


class LatencyPlot(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.curves: list[Any] = []
        self._runs = self._calls = 0
        self._seconds: deque[float] = deque(maxlen=_MOST_POINTS)
        self.summary = ElidedLabel()
        palette = self.palette()
        self.plot = themed_plot(palette, "Latency plot", "Latency (ms)", "Call")
        self.plot.addLegend(
            offset=(-8, 4), labelTextColor=palette.text().color(), brush=palette.base()
        )
        layout = column(self, 2)
        layout.addWidget(self.summary)
        layout.addWidget(self.plot)
        self.clear()

    def clear(self) -> None:
        self.plot.clear()
        self.plot.setRange(xRange=(0, 100), yRange=(0, 10))
        self.curves, self._runs = [], 0
        self.summary.setText("Press Run to measure the latency.")

    def begin_run(self, title: str) -> None:
        if len(self.curves) == len(SERIES):
            self.plot.removeItem(self.curves.pop(0))
        pen = pg.mkPen(SERIES[self._runs % len(SERIES)], width=1)
        self.plot.enableAutoRange(axis="x")
        self._runs += 1
        self._calls = 0
        self._seconds.clear()
        name = html.escape(f"{self._runs}: {title}")
        self.curves.append(self.plot.plot(pen=pen, name=name, autoDownsample=True))

    def add(self, seconds: Sequence[float]) -> None:
        self._seconds.extend(seconds)
        self._calls += len(seconds)
        milliseconds = np.array(self._seconds) * 1000
        calls = np.arange(self._calls - len(milliseconds), self._calls) + 1
        self.curves[-1].setData(calls, milliseconds, symbol="o" if self._calls == 1 else None)
        top = max(curve.yData.max() for curve in self.curves if curve.yData is not None)
        self.plot.setYRange(0, top * 1.15, padding=0)
        median, slow = np.percentile(milliseconds, (50, 95))
        figures = f"median {median:.4g} ms, 95th percentile {slow:.4g} ms"
        self.summary.setText(f"Run {self._runs}: {figures}, {counted(self._calls, 'call')}")
