"""Paints a diagram. It paints only what is in view, and less of each box as there are more."""

from collections.abc import Collection, Mapping
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPalette, QPen

from passbench.ui.panels.model.graph_boxes import END, KINDS, MODULE, Diagram
from passbench.ui.panels.model.graph_layout import GraphLayout
from passbench.ui.widgets.theme import current_theme, scaled_font, tinted

Points = NDArray[Any]
# For each box that has a figure: its share of the largest, and the figure in words.
Shades = Mapping[int, tuple[float, str]]

BOX = np.array([164.0, 42.0])
READABLE = 0.4
_COLD, _HOT = (95, 105, 117), (217, 72, 15)
_MODULE_COLOUR = "#34506e"
# From one layer to the next, and from a box to its neighbour in a layer.
_DOWNWARD, _SIDEWAYS = (80.0, 184.0), (262.0, 66.0)
_CUT = Qt.TextElideMode


class GraphPicture:
    """The layers go `downward`, or else from left to right."""

    def __init__(self, diagram: Diagram, layout: GraphLayout, downward: bool) -> None:
        self.diagram, self.downward, self._layout = diagram, downward, layout
        self._along = np.array([0.0, 1.0] if downward else [1.0, 0.0])
        self.centres = self._at(layout.places)
        self._ends = np.array([(each.source, each.target) for each in diagram.arrows], int).reshape(
            -1, 2
        )
        self._boxes = [QRectF(*corner, *BOX) for corner in (self.centres - BOX / 2).tolist()]
        self._path = cache(self._make_path)
        self._line = cache(lambda arrow: QLineF(*self.centres[self._ends[arrow]].ravel().tolist()))

    def bounds(self) -> Points:
        if not len(self.centres):
            return np.array([-BOX, BOX])
        return np.array(
            [self.centres.min(axis=0) - BOX * 0.7, self.centres.max(axis=0) + BOX * 0.7]
        )

    def boxes_in(self, view: Points, margin: Points) -> Points:
        inside = (self.centres > view[0] - margin) & (self.centres < view[1] + margin)
        return np.flatnonzero(inside.all(axis=1))

    def paint(
        self,
        painter: QPainter,
        palette: QPalette,
        view: Points,
        scale: float,
        selected: Collection[int],
        shades: Shades | None,
    ) -> None:
        """`view` has the two corners of what is on screen."""
        theme, (low, high) = current_theme(), view @ self._along
        starts, ends = (self.centres[self._ends] @ self._along).T
        arrows, boxes = (
            np.flatnonzero((ends > low) & (starts < high)).tolist(),
            self.boxes_in(view, BOX / 2),
        )
        if scale < READABLE:
            self._paint_from_afar(painter, arrows, boxes.tolist(), selected, shades)
            return
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for arrow in arrows:
            is_chosen = any(end in selected for end in self._ends[arrow].tolist())
            painter.setPen(QPen(theme.accent if is_chosen else tinted(theme.muted, 190), 1.2))
            painter.drawPath(self._path(arrow))
        self._paint_shapes(painter, palette, arrows)
        for box in boxes.tolist():
            self._paint_box(painter, palette, box, box in selected, shades)

    def _at(self, places: Points) -> Points:
        return np.asarray((places * _DOWNWARD)[..., ::-1] if self.downward else places * _SIDEWAYS)

    def _colour_of(self, box: int, shades: Shades | None) -> QColor:
        kind = self.diagram.boxes[box].kind
        if shades is not None:
            return shade(shades[box][0]) if box in shades else tinted(shade(0), 130)
        return QColor(_MODULE_COLOUR if kind == MODULE else KINDS.get(kind, KINDS["Other"])[0])

    def _make_path(self, arrow: int) -> QPainterPath:
        source, target = self._ends[arrow].tolist()
        layers = range(int(self._layout.places[source, 0]) + 1, int(self._layout.places[target, 0]))
        lanes = [
            (n, self._layout.lanes[source, n]) for n in layers if (source, n) in self._layout.lanes
        ]
        stops = [
            self.centres[source],
            *self._at(np.array(lanes).reshape(-1, 2)),
            self.centres[target],
        ]
        half = self._along * BOX / 2
        path = QPainterPath(QPointF(*(stops[0] + half)))
        for here, there in pairwise(stops):
            start, end = here + half, there - half
            bend = self._along * (end - start) / 2
            path.lineTo(QPointF(*start))
            path.cubicTo(*(QPointF(*each) for each in (start + bend, end - bend, end)))
        tip, back, side = stops[-1] - half, 6 * self._along, 3.5 * self._along[::-1]
        path.moveTo(QPointF(*(tip - back + side)))
        path.lineTo(QPointF(*tip))
        path.lineTo(QPointF(*(tip - back - side)))
        return path

    def _paint_shapes(self, painter: QPainter, palette: QPalette, arrows: list[int]) -> None:
        """Once for each box, where its arrows leave it."""
        painter.setFont(scaled_font(0.85))
        painter.setPen(current_theme().muted)
        metrics = painter.fontMetrics()
        room = int(BOX[0] / 2 + 14 if self.downward else _SIDEWAYS[0] - BOX[0] - 6)
        shapes = {each.source: each.shape for each in map(self.diagram.arrows.__getitem__, arrows)}
        for source, shape in shapes.items():
            text, box = metrics.elidedText(shape, _CUT.ElideLeft, room), self._boxes[source]
            size = metrics.horizontalAdvance(text), metrics.height()
            if self.downward:
                place = QRectF(box.center().x() - size[0] - 6, box.bottom() + 3, *size)
            else:
                place = QRectF(box.right() + 4, box.center().y() - size[1] - 2, *size)
            painter.fillRect(place, tinted(palette.base().color(), 215))
            painter.drawText(place, Qt.AlignmentFlag.AlignCenter, text)

    def _paint_box(
        self,
        painter: QPainter,
        palette: QPalette,
        index: int,
        is_chosen: bool,
        shades: Shades | None,
    ) -> None:
        box, area, theme = self.diagram.boxes[index], self._boxes[index], current_theme()
        colour, top = self._colour_of(index, shades), area.adjusted(0, 0, 0, -area.height() / 2)
        outline = (
            QPen(theme.accent, 3)
            if is_chosen
            else QPen(theme.muted if box.kind == END else colour, 1)
        )
        painter.setPen(outline)
        painter.setBrush(palette.window())
        if box.kind == END:
            painter.drawRoundedRect(area, area.height() / 2, area.height() / 2)
            _write(
                painter, area.adjusted(8, 0, -8, 0), box.title, palette.text().color(), bold=True
            )
        else:
            if box.kind == MODULE:
                painter.drawRoundedRect(area.translated(4, 4), 5, 5)
            painter.drawRoundedRect(area, 5, 5)
            painter.save()
            painter.setClipRect(top, Qt.ClipOperation.IntersectClip)
            painter.setBrush(colour)
            painter.drawRoundedRect(area, 5, 5)
            painter.restore()
            figure = shades[index][1] if shades and index in shades else ""
            _write(painter, top, box.title, QColor("white"), bold=True, beside=figure)
            _write(painter, top.translated(0, top.height()), box.subtitle, palette.text().color())
        painter.setBrush(Qt.BrushStyle.NoBrush)

    def _paint_from_afar(
        self,
        painter: QPainter,
        arrows: list[int],
        boxes: list[int],
        selected: Collection[int],
        shades: Shades | None,
    ) -> None:
        theme = current_theme()
        painter.setPen(QPen(tinted(theme.muted, 120), 0))
        painter.drawLines([self._line(arrow) for arrow in arrows])
        by_colour: dict[int, list[QRectF]] = {}
        for box in boxes:
            by_colour.setdefault(self._colour_of(box, shades).rgba(), []).append(self._boxes[box])
        for colour, areas in by_colour.items():
            painter.setPen(QPen(QColor.fromRgba(colour), 0))
            painter.setBrush(QColor.fromRgba(colour))
            painter.drawRects(areas)
        marker = QPen(theme.accent, 5)
        marker.setCosmetic(True)
        painter.setPen(marker)
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.drawRects([self._boxes[box] for box in selected])


def shade(share: float) -> QColor:
    return QColor(
        *(round(cold + (hot - cold) * share) for cold, hot in zip(_COLD, _HOT, strict=True))
    )


def _write(
    painter: QPainter,
    area: QRectF,
    text: str,
    colour: QColor,
    *,
    bold: bool = False,
    beside: str = "",
) -> None:
    """A name keeps its end, which tells it from its neighbours."""
    area, centred = area.adjusted(6, 0, -6, 0), Qt.AlignmentFlag.AlignVCenter
    painter.setPen(colour)
    painter.setFont(scaled_font(0.92))
    painter.drawText(area, centred | Qt.AlignmentFlag.AlignRight, beside)
    room = int(area.width()) - painter.fontMetrics().horizontalAdvance(beside and f" {beside}")
    painter.setFont(scaled_font(0.92, bold=bold))
    short = painter.fontMetrics().elidedText(text, _CUT.ElideLeft, room)
    painter.drawText(area, centred if beside else Qt.AlignmentFlag.AlignCenter, short)
