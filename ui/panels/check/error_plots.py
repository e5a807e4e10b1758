"""An output's histogram of errors, and the error along the model."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QWidget

from passbench.engine.blame.nodes import NodeError
from passbench.engine.checks.difference import DECADES, Difference
from passbench.ui.widgets.construction import column
from passbench.ui.widgets.plots import GREY, Plot
from passbench.ui.widgets.theme import SERIES

# Errors over their tolerance are drawn between these powers of ten. NaN is at the top.
_FLOOR, _CEILING = -5, 4


class ErrorHistogram(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.plot = Plot("Error histogram", "Share (%)", "Absolute error")
        column(self, 0).addWidget(self.plot)
        # A bar stands between the errors that bound it.
        labelled = ((n, power) for n, power in enumerate(DECADES) if power % 4 == 0)
        ticks = [(n + 1.5, f"1e{power}" if power else "1") for n, power in labelled]
        self.plot.getAxis("bottom").setTicks([[(0, "0"), *ticks, (len(DECADES) + 1, "NaN")]])
        self.show_difference(None)

    def show_difference(self, found: Difference | None) -> None:
        self.plot.clear()
        self.plot.setRange(xRange=(-0.7, len(DECADES) + 1.9), yRange=(0, 105), padding=0)
        if found and found.elements:
            shares = 100 * np.array(found.histogram) / found.elements
            # One element in a million must still show.
            heights = np.where(shares > 0, np.maximum(shares, 1), 0)
            self.bars = pg.BarGraphItem(
                x=range(len(shares)), height=heights, width=0.9, brush=SERIES[0], pen=(0,) * 4
            )
            self.plot.addItem(self.bars)
            if found.atol:
                self.plot.addItem(_limit(np.log10(found.atol) - DECADES[0] + 1.5, 90, "atol"))


class ErrorsAlong(QWidget):
    node_clicked = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.plot = Plot("Error along the model", "Error / limit", "Node")
        column(self, 0).addWidget(self.plot)
        ticks = [(power, f"{10.0**power:g}") for power in (_FLOOR + 1, 0)]
        self.plot.getAxis("left").setTicks([[*ticks, (_CEILING, "more")]])

    def show_errors(self, errors: Sequence[NodeError], blamed: str | None) -> None:
        self.plot.clear()
        self.setVisible(bool(errors))
        if not errors:
            return
        heights = np.log10(np.clip([each.excess for each in errors], 10.0**_FLOOR, 10.0**_CEILING))
        wrong = SERIES[5]
        self.points = pg.ScatterPlotItem(
            [each.position + 1 for each in errors],
            heights,
            data=[each.name for each in errors],
            brush=[pg.mkBrush(wrong if each.excess > 1 else SERIES[0]) for each in errors],
            symbol=["x" if each.excess > 1 else "o" for each in errors],
            size=[13 if each.name == blamed else 6 for each in errors],
            pen=None,
        )
        self.points.sigClicked.connect(
            lambda _, points, __: self.node_clicked.emit(points[0].data())
        )
        self.plot.addItem(self.points)
        every = max(1, round(errors[-1].position, 1 - len(str(errors[-1].position))) // 5)
        self.plot.getAxis("bottom").setTickSpacing(every, every)
        self.plot.addItem(_limit(0, 0, "limit"))
        self.plot.setXRange(0.5, errors[-1].position + 1.5, padding=0.03)
        self.plot.setYRange(_FLOOR, _CEILING, padding=0.06)


def _limit(at: float, angle: int, text: str) -> Any:
    options = {"color": GREY, "position": 0.7 if angle else 0.02, "anchors": [(0, 1)] * 2}
    pen = pg.mkPen(GREY, style=Qt.PenStyle.DashLine)
    return pg.InfiniteLine(at, angle, pen, label=text, labelOpts=options)
