"""The kernels on a roofline, and their dispatches along the time of one call."""

import math
from collections.abc import Sequence
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor

from passbench.engine.kernels.kernel_times import KernelTime
from passbench.engine.kernels.roofline import Roof, RooflinePoint
from passbench.engine.measuring.reports import rounded
from passbench.ui.widgets.labels import short_kernel_name, tooltip
from passbench.ui.widgets.plots import GREY, Plot
from passbench.ui.widgets.theme import SERIES


def _colour(is_chosen: bool) -> QColor:
    return QColor(SERIES[1] if is_chosen else SERIES[4])


class RooflinePlot(Plot):
    """A point's area grows with the kernel's share of the time."""

    kernel_chosen = Signal(str)

    def __init__(self) -> None:
        super().__init__("Roofline", "GFLOP/s", "FLOP for each byte")
        self.setLogMode(x=True, y=True)
        self.setMouseEnabled(x=False, y=False)
        for side in ("left", "bottom"):
            self.getAxis(side).logTickStrings = lambda values, *_: [f"{10**v:g}" for v in values]
            self.getAxis(side).setStyle(maxTextLevel=0)
        self._tips: dict[str, str] = {}
        self._roof = self.plot(pen=pg.mkPen(GREY, width=2), antialias=True)
        self.dots = pg.ScatterPlotItem(hoverable=True, tip=lambda x, y, data: self._tips[data])
        self.addItem(self.dots)
        self.dots.sigClicked.connect(lambda _, dots: self.kernel_chosen.emit(dots[0].data()))

    def show_points(self, points: Sequence[RooflinePoint], roof: Roof | None, chosen: str) -> None:
        self._tips = {point.kernel: _tip_of(point, roof) for point in points}
        self.dots.setData(
            [
                {
                    "pos": (math.log10(point.intensity), math.log10(point.gflops)),
                    "size": 6 + 24 * math.sqrt(point.share),
                    "brush": _colour(point.kernel == chosen),
                    "pen": pg.mkPen(self.backgroundBrush().color()),
                    "data": point.kernel,
                }
                for point in sorted(points, key=lambda each: each.kernel == chosen)
            ]
        )
        corners = []
        if roof:
            known = [roof.ridge, *(point.intensity for point in points)]
            corners = [min(known) / 3, roof.ridge, max(known) * 3]
        self._roof.setData(corners, [roof.at(each) for each in corners] if roof else [])
        self.autoRange(padding=0.1)


def _tip_of(point: RooflinePoint, roof: Roof | None) -> str:
    figures = f"{rounded(point.gflops)} GFLOP/s at {rounded(point.intensity)} FLOP for each byte"
    if not roof:
        return tooltip(point.kernel, figures)
    limit = "the peak" if point.intensity >= roof.ridge else "what the memory allows"
    return tooltip(
        point.kernel, figures, f"{point.gflops / roof.at(point.intensity):.0%} of {limit}"
    )


class TimelinePlot(Plot):
    """Each kernel has a lane, in the order of their first dispatches."""

    kernel_chosen = Signal(str)

    def __init__(self) -> None:
        super().__init__("Timeline", "Kernels", "ms into one call")
        self.showGrid(x=True, y=False, alpha=0.15)
        self.setMouseEnabled(x=True, y=False)
        self.invertY(True)
        self.getAxis("left").setTicks([[]])
        self.lanes: list[KernelTime] = []
        self.scene().sigMouseClicked.connect(self._on_click)
        self.scene().sigMouseMoved.connect(self._show_tip)

    def show_times(self, times: Sequence[KernelTime], chosen: str) -> None:
        lanes = sorted((each for each in times if each.spans), key=lambda each: min(each.spans))
        is_new, self.lanes = lanes != self.lanes, lanes
        self.clear()
        bars = [(n, *span, k.name == chosen) for n, k in enumerate(lanes) for span in k.spans]
        if not bars:
            return
        rows, starts, durations, are_chosen = zip(*bars, strict=True)
        colours = [_colour(each) for each in are_chosen]
        self.addItem(
            pg.BarGraphItem(
                x0=[1000 * each for each in starts],
                width=[1000 * each for each in durations],
                y=list(rows),
                height=0.8,
                brushes=colours,
                pens=[pg.mkPen(each) for each in colours],
            )
        )
        if is_new:
            self.autoRange(padding=0.02)

    def _kernel_at(self, position: Any) -> KernelTime | None:
        lane = round(self.getViewBox().mapSceneToView(position).y())
        return self.lanes[lane] if 0 <= lane < len(self.lanes) else None

    def _on_click(self, event: Any) -> None:
        if event.button() == Qt.MouseButton.LeftButton and (k := self._kernel_at(event.scenePos())):
            self.kernel_chosen.emit(k.name)

    def _show_tip(self, position: Any) -> None:
        if kernel := self._kernel_at(position):
            time = f"{kernel.bound}{rounded(1000 * kernel.seconds)} ms"
            figures = f"{time}, {kernel.share:.1%} of the kernels' time"
            self.setToolTip(tooltip(short_kernel_name(kernel.name), figures))
        else:
            self.setToolTip("")
