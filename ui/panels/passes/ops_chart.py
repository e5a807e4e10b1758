"""Ops by dialect after each step, stacked, above the time that each step took."""

import html
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, Qt, QTimer, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QCheckBox, QHBoxLayout, QLabel, QWidget

from passbench.engine.trace.op_series import ops_by_dialect
from passbench.engine.trace.results import State, TracedStep
from passbench.ui.widgets.construction import column
from passbench.ui.widgets.labels import ElidedLabel, counted, duration, hint_label
from passbench.ui.widgets.plots import GREY, Plot
from passbench.ui.widgets.theme import STACKED

_PAUSE_MS = 10
# Pixels, for the axis and the legend.
_BESIDE_THE_BARS = 220
_FINAL_PHASES = ("hal", "vm")


class OpsChart(QWidget):
    """`shown` has the result behind each bar: the steps that changed the IR."""

    step_clicked = Signal(str, int)

    def __init__(self) -> None:
        super().__init__()
        self.shown: list[TracedStep] = []
        self.stacks: dict[str, Any] = {}
        self._phases: Mapping[str, str] = {}
        self._results: Sequence[TracedStep] = ()
        self._current, self._outdated = "", False
        self.readout, self.legend = ElidedLabel(), QLabel()
        self.legend.setContentsMargins(6, 0, 4, 0)
        self.final_phases = QCheckBox("HAL and VM")
        self.final_phases.setToolTip("These phases have far more ops than all the others")
        self.ops = Plot("Ops per pass", "Ops")
        self.times = Plot("Time per pass", "ms")
        self.ops.hideAxis("bottom")
        self.times.setXLink(self.ops)
        self.times.getAxis("bottom").setStyle(tickLength=0)
        self._markers = []
        for plot in (self.ops, self.times):
            plot.getAxis("left").setWidth(58)
            plot.setMouseEnabled(y=False)
            plot.scene().sigMouseClicked.connect(lambda event, p=plot: self._on_click(p, event))
            plot.scene().sigMouseMoved.connect(lambda point, p=plot: self._on_hover(p, point))
            self._markers.append(pg.InfiniteLine(pen=pg.mkPen(GREY, width=2)))
        self._lay_out()
        self.final_phases.toggled.connect(self._draw)

    def show_steps(self, results: Sequence[TracedStep], phases: Mapping[str, str]) -> None:
        """`phases` has the title of each step's phase. A step that it lacks is left out."""
        self._phases, self._results, self._outdated = phases, results, True
        if self.isVisible():
            self._draw()

    def mark(self, step: str) -> None:
        self._current = step
        index = next((n for n, result in enumerate(self.shown) if result.step == step), None)
        for marker in self._markers:
            marker.setVisible(index is not None)
            marker.setPos(index or 0)
        self._describe(index)

    def showEvent(self, event: QShowEvent) -> None:
        if self._outdated:
            # Making the plots and drawing them would be too long a stall in one piece.
            self._hint.setVisible(not self._results)
            QTimer.singleShot(_PAUSE_MS, self, self._draw)

    def _lay_out(self) -> None:
        bar, body, plots = QHBoxLayout(), QHBoxLayout(), QWidget()
        self._plots, self._hint = plots, hint_label("The chart comes once the build has ended.")
        plots.hide()
        bar.addWidget(self.readout, 1)
        bar.addWidget(self.final_phases)
        stack = column(plots, 0)
        stack.addWidget(self.ops, 2)
        stack.addWidget(self.times, 1)
        body.addWidget(plots, 1)
        body.addWidget(self._hint, 1)
        body.addWidget(self.legend, 0, Qt.AlignmentFlag.AlignTop)
        layout = column(self, 2, (6, 4, 6, 4))
        layout.addLayout(bar)
        layout.addLayout(body, 1)

    def _draw(self) -> None:
        self._outdated = False
        hidden = () if self.final_phases.isChecked() else _FINAL_PHASES
        titles = {id: title for id, title in self._phases.items() if title.lower() not in hidden}
        self.final_phases.setVisible(any(t.lower() in _FINAL_PHASES for t in self._phases.values()))
        # A log has no times.
        self.times.setVisible(any(result.seconds for result in self._results))
        self.shown = [r for r in self._results if r.state is State.CHANGED and r.step in titles]
        for plot, marker in zip((self.ops, self.times), self._markers, strict=True):
            plot.clear()
            plot.addItem(marker, ignoreBounds=True)
            marker.setZValue(1)
        self._plots.setVisible(bool(self.shown))
        self._hint.setVisible(not self.shown)
        self._draw_bars()
        self._draw_phases([titles[result.step] for result in self.shown])
        self.mark(self._current)

    def _draw_bars(self) -> None:
        x, floor = np.arange(len(self.shown)), np.zeros(len(self.shown))
        self.stacks, keys = {}, []
        if self.shown:
            series = ops_by_dialect(self.shown, len(STACKED) - 1)
            for (dialect, heights), colour in zip(series.items(), STACKED, strict=False):
                bars = pg.BarGraphItem(
                    x=x, y0=floor, height=heights, width=1, brush=colour, pen=(0,) * 4
                )
                self.ops.addItem(bars)
                self.stacks[dialect], floor = bars, floor + heights
                keys.append(f'<span style="color:{colour}">■</span> {html.escape(dialect)}')
            times = [result.seconds * 1000 for result in self.shown]
            self.times.addItem(
                pg.BarGraphItem(x=x, height=times, width=0.8, brush=GREY, pen=(0,) * 4)
            )
            self.ops.setRange(
                xRange=(-0.5, len(x) - 0.5), yRange=(0, floor.max() * 1.05), padding=0
            )
            self.times.setYRange(0, max(times) * 1.05 or 1, padding=0)
        self.legend.setText("<br>".join(reversed(keys)))

    def _draw_phases(self, titles: list[str]) -> None:
        starts = [n for n, title in enumerate(titles) if n == 0 or title != titles[n - 1]]
        ticks = []
        for start, end in zip(starts, [*starts[1:], len(titles)], strict=False):
            pen = pg.mkPen(GREY, style=Qt.PenStyle.DotLine)
            for plot in (self.ops, self.times):
                plot.addItem(pg.InfiniteLine(start - 0.5, pen=pen), ignoreBounds=True)
            # A narrow phase has no room for its title.
            room = (end - start) / len(titles) * (self.width() - _BESIDE_THE_BARS)
            if room > self.fontMetrics().horizontalAdvance(titles[start]) + 8:
                ticks.append(((start + end - 1) / 2, titles[start]))
        self.times.getAxis("bottom").setTicks([ticks])

    def _bar_at(self, plot: Any, point: QPointF) -> int | None:
        index: int = round(plot.getViewBox().mapSceneToView(point).x())
        return index if 0 <= index < len(self.shown) else None

    def _on_click(self, plot: Any, event: Any) -> None:
        if (index := self._bar_at(plot, event.scenePos())) is not None:
            self.step_clicked.emit(self.shown[index].step, self.shown[index].round)

    def _on_hover(self, plot: Any, point: QPointF) -> None:
        self._describe(self._bar_at(plot, point))

    def _describe(self, index: int | None) -> None:
        if index is None:
            self.readout.setText("One bar for each step that changed the IR. Click to select.")
            return
        result = self.shown[index]
        parts = ", ".join(f"{name} {n:,}" for name, n in Counter(result.ops).most_common(4))
        ops = counted(sum(result.ops.values()), "op")
        name = result.step.rpartition("/")[2]
        time = f"{duration(result.seconds)}, " if result.seconds else ""
        self.readout.setText(f"{name}: {time}{ops} ({parts})")
