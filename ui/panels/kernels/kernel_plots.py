"""The kernels on a roofline, and their dispatches along the time of one call."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QLineF, QPointF, QRect, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import QColor, QFontMetricsF, QPainter

from passbench.engine.kernels.kernel_times import KernelTime
from passbench.engine.kernels.roofline import Roof, RooflinePoint
from passbench.engine.measuring.reports import rounded
from passbench.engine.pipeline.microkernel_names import MICROKERNEL_PREFIX
from passbench.ui.widgets.labels import counted, short_kernel_name, shortened, tooltip
from passbench.ui.widgets.plots import GREY, Plot
from passbench.ui.widgets.theme import SERIES, current_theme, scaled_font, tinted

_LONGEST_LABEL = 30
_MOST_LABELS = 10


class Label(NamedTuple):
    text: str
    place: QRectF
    dot: QRectF


def _colour(is_chosen: bool) -> QColor:
    return QColor(SERIES[1] if is_chosen else SERIES[4])


class RooflinePlot(Plot):
    """A point's area grows with the kernel's share of the time."""

    kernel_chosen = Signal(str)

    def __init__(self) -> None:
        super().__init__("Roofline", "GFLOP/s", "FLOP for each byte")
        self._labelled: list[RooflinePoint] = []
        self.setLogMode(x=True, y=True)
        self.setMouseEnabled(x=False, y=False)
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
                    "pos": _place_of(point),
                    "size": _size_of(point),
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
        self._labelled = sorted(points, key=lambda each: (each.kernel != chosen, -each.share))
        self.viewport().update()

    def labels(self) -> list[Label]:
        """The slowest kernels get one, where it covers no point and no other."""
        box = self.getViewBox()
        area = box.sceneBoundingRect()
        metrics = QFontMetricsF(scaled_font(0.85))
        dots = []
        for point in self._labelled:
            dot = QRectF(0, 0, _size_of(point), _size_of(point))
            dot.moveCenter(box.mapViewToScene(QPointF(*_place_of(point))))
            dots.append(dot)
        placed: list[Label] = []
        taken = list(dots)
        for point, dot in list(zip(self._labelled, dots, strict=True))[:_MOST_LABELS]:
            text = _label_of(point.kernel)
            for place in _places_around(dot, metrics.size(0, text) + QSizeF(4, 0), area):
                is_free = not any(place.intersects(each) for each in taken)
                if is_free and area.contains(place):
                    placed.append(Label(text, place, dot))
                    taken.append(place)
                    break
        return placed

    def drawForeground(self, painter: QPainter, area: QRectF | QRect) -> None:
        painter.setFont(scaled_font(0.85))
        theme = current_theme()
        labels = self.labels()
        painter.setPen(GREY)
        for _, place, dot in labels:
            if place.top() > dot.bottom():
                painter.drawLine(
                    QLineF(dot.center().x(), dot.bottom(), dot.center().x(), place.top())
                )
        painter.setPen(theme.text)
        for text, place, _ in labels:
            painter.fillRect(place, tinted(theme.base, 200))
            painter.drawText(place, Qt.AlignmentFlag.AlignCenter, text)


def _place_of(point: RooflinePoint) -> tuple[float, float]:
    return math.log10(point.intensity), math.log10(point.gflops)


def _size_of(point: RooflinePoint) -> float:
    return 6 + 24 * math.sqrt(point.share)


def _places_around(dot: QRectF, size: QSizeF, area: QRectF) -> list[QRectF]:
    """To its right and left, above it, and then ever further below it."""
    middle = dot.center().y() - size.height() / 2
    centre = dot.center().x() - size.width() / 2
    left = min(dot.left(), area.right() - size.width() - 1)
    corners = (
        (dot.right() + 1, middle),
        (dot.left() - size.width() - 1, middle),
        (centre, dot.top() - size.height() - 1),
        *((left, dot.bottom() + 1 + rows * size.height() / 2) for rows in range(14)),
    )
    return [QRectF(QPointF(*corner), size) for corner in corners]


def _label_of(kernel: str) -> str:
    return shortened(short_kernel_name(kernel).removeprefix(MICROKERNEL_PREFIX), _LONGEST_LABEL)


def _tip_of(point: RooflinePoint, roof: Roof | None) -> str:
    figures = f"{rounded(point.gflops)} GFLOP/s at {rounded(point.intensity)} FLOP for each byte"
    if not roof:
        return tooltip(point.kernel, figures)
    limit = "the peak" if point.intensity >= roof.ridge else "what the memory allows"
    return tooltip(
        point.kernel, figures, f"{point.gflops / roof.at(point.intensity):.0%} of {limit}"
    )


class TimelinePlot(Plot):
    """The slowest kernels have a lane each, in the order of their first dispatches.

    Those that find no room share the last.
    """

    kernel_chosen = Signal(str)

    def __init__(self) -> None:
        super().__init__("Timeline", "", "ms into one call")
        self.showGrid(x=True, y=False, alpha=0.15)
        self.setMouseEnabled(x=True, y=False)
        self.invertY(True)
        self.getAxis("left").setStyle(tickFont=scaled_font(0.85), tickLength=0, textFillLimits=[])
        self.lanes: list[list[KernelTime]] = []
        self.titles: list[str] = []
        self._times: list[KernelTime] = []
        self._chosen = ""
        self.scene().sigMouseClicked.connect(self._on_click)
        self.scene().sigMouseMoved.connect(self._show_tip)
        self.getViewBox().sigResized.connect(self._on_resized)

    def show_times(self, times: Sequence[KernelTime], chosen: str) -> None:
        timed = [each for each in times if each.spans]
        is_new = timed != self._times
        self._times = timed
        self._chosen = chosen
        self._draw()
        if is_new and timed:
            end = max(start + duration for each in timed for start, duration in each.spans)
            self.setXRange(0, 1000 * end, padding=0.01)

    def _on_resized(self) -> None:
        if len(self._lanes_that_fit()) != len(self.lanes):
            self._draw()

    def _lanes_that_fit(self) -> list[list[KernelTime]]:
        room = max(int(self.getViewBox().height() / QFontMetricsF(scaled_font(0.85)).height()), 2)
        ranked = sorted(self._times, key=lambda each: each.name != self._chosen)
        count = len(ranked) if len(ranked) <= room else room - 1
        own = sorted(ranked[:count], key=lambda each: min(each.spans))
        return [lane for lane in (*([each] for each in own), ranked[count:]) if lane]

    def _draw(self) -> None:
        self.lanes = self._lanes_that_fit()
        self.clear()
        self.titles = [
            _label_of(lane[0].name) if len(lane) == 1 else counted(len(lane), "other")
            for lane in self.lanes
        ]
        axis = self.getAxis("left")
        axis.setTicks([list(enumerate(self.titles))])
        metrics = QFontMetricsF(scaled_font(0.85))
        axis.setWidth(max(map(metrics.horizontalAdvance, self.titles), default=0) + 10)
        for row, lane in enumerate(self.lanes):
            colour = _colour(lane[0].name == self._chosen) if len(lane) == 1 else GREY
            starts, durations = 1000 * np.array([span for each in lane for span in each.spans]).T
            bars = pg.BarGraphItem(
                x0=starts, width=durations, y=row, height=0.75, brush=colour, pen=pg.mkPen(colour)
            )
            self.addItem(bars)
        self.setYRange(-0.5, max(len(self.lanes), 1) - 0.5, padding=0)

    def _kernel_at(self, position: Any) -> KernelTime | None:
        """In a shared lane, that with the nearest dispatch."""
        point = self.getViewBox().mapSceneToView(position)
        seconds = point.x() / 1000

        def distance(kernel: KernelTime) -> float:
            return float(min(max(at - seconds, seconds - at - lasts) for at, lasts in kernel.spans))

        row = round(point.y())
        return min(self.lanes[row], key=distance) if 0 <= row < len(self.lanes) else None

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
