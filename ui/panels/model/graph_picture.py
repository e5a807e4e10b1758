"""Paints a diagram. It paints only what is in view, and less of each box as there are more."""

from collections.abc import Collection, Mapping
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPalette, QPen

from passbench.ui.panels.model.graph_boxes import DISPATCH, END, KINDS, MODULE, Diagram
from passbench.ui.panels.model.graph_layout import GraphLayout
from passbench.ui.widgets.theme import Theme, current_theme, scaled_font, tinted

Points = NDArray[Any]
# For each box that has a figure: its share of the largest, and the figure in words.
Shades = Mapping[int, tuple[float, str]]

READABLE = 0.4
_TITLE_HEIGHT, _LINE_HEIGHT, _PADDING = 21.0, 17.0, 4.0
_COLD, _HOT = (95, 105, 117), (217, 72, 15)
# These hold others, and look like a stack.
_STACKED = {MODULE: "#34506e", DISPATCH: "#414851"}
# Between two layers, and between neighbours in a layer.
_DOWNWARD_GAPS, _SIDEWAYS_GAPS = (38.0, 20.0), (98.0, 24.0)
# An arrow is drawn through whole stretches of so many layers, and only those that are in view.
_STRETCH = 8
# More arrows that only pass through the view could not be told apart.
_MOST_PASSING = 60
# Nor could more than these in all, close up and from afar.
_MOST_CURVES, _MOST_LINES = 240, 3000
_CUT = Qt.TextElideMode


class GraphPicture:
    """The layers go `downward`, or else from left to right."""

    def __init__(self, diagram: Diagram, layout: GraphLayout, downward: bool) -> None:
        self.diagram = diagram
        self.downward = downward
        self._layout = layout
        self._along = np.array([0.0, 1.0] if downward else [1.0, 0.0])
        self._layers = layout.places[:, 0].astype(int)
        lines = np.array([box.subtitle.count("\n") + 1 for box in diagram.boxes])
        heights = _TITLE_HEIGHT + _PADDING + _LINE_HEIGHT * lines
        self.sizes = np.stack([np.full(len(lines), diagram.box_width), heights], axis=1)
        gap, between = _DOWNWARD_GAPS if downward else _SIDEWAYS_GAPS
        self._depths = np.zeros(self._layers.max(initial=0) + 1)
        np.maximum.at(self._depths, self._layers, self.sizes @ self._along)
        self._middles = np.cumsum(self._depths + gap) - self._depths / 2
        self._pitch = (self.sizes @ self._along[::-1]).max(initial=0) + between
        self.centres = self._at(self._layers, layout.places[:, 1])
        ends = [(each.source, each.target) for each in diagram.arrows]
        self._ends = np.array(ends, int).reshape(-1, 2)
        corners = self.centres - self.sizes / 2
        self._boxes = [QRectF(*each) for each in np.hstack([corners, self.sizes]).tolist()]
        self._has_tones = any(box.tone for box in diagram.boxes)
        self._path = lru_cache(4000)(self._make_path)

    def bounds(self) -> Points:
        if not len(self.centres):
            return np.array([(-1.0, -1.0), (1.0, 1.0)])
        margins = self.sizes / 2 + 16
        return np.array(
            [(self.centres - margins).min(axis=0), (self.centres + margins).max(axis=0)]
        )

    def boxes_in(self, view: Points, *, whole: bool = False) -> Points:
        margins = self.sizes / (-2 if whole else 2)
        inside = (self.centres > view[0] - margins) & (self.centres < view[1] + margins)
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
        boxes = self.boxes_in(view).tolist()
        low, high = np.searchsorted(self._middles, view @ self._along).tolist()
        first = (low - 1) // _STRETCH * _STRETCH
        last = (high // _STRETCH + 1) * _STRETCH
        arrows = self._arrows_in(view, low - 1, high)
        if scale < READABLE:
            self._paint_from_afar(painter, arrows, boxes, selected, shades)
            return
        arrows = self._nearest(arrows, view.mean(axis=0))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for arrow in arrows:
            painter.setPen(self._pen_of(arrow, selected))
            painter.drawPath(self._path(arrow, first, last))
        self._paint_shapes(painter, palette, arrows, set(boxes))
        for box in boxes:
            self._paint_box(painter, palette, box, box in selected, shades)

    def _at(self, layers: Points, across: Points) -> Points:
        places = np.stack([self._middles[layers], across * self._pitch], axis=1)
        return places[:, ::-1] if self.downward else places

    def _arrows_in(self, view: Points, first: int, last: int) -> list[int]:
        """Of those from one box that go on beyond the `last` layer, one stands for all."""
        starts, ends = self._layers[self._ends].T
        across = self.centres[self._ends] @ self._along[::-1]
        low, high = view @ self._along[::-1]
        is_beside = (across.max(axis=1) < low) | (across.min(axis=1) > high)
        is_near = (ends >= first) & (starts <= last) & ~(is_beside & (ends - starts == 1))
        leaving = np.flatnonzero(is_near & (ends > last))
        leaving = leaving[np.unique(self._ends[leaving, 0], return_index=True)[1]]
        passes = starts[leaving] < first
        arriving = np.flatnonzero(is_near & (ends <= last))
        kept = np.concatenate([arriving, leaving[~passes], leaving[passes][:_MOST_PASSING]])
        return list(kept.tolist())

    def _nearest(self, arrows: list[int], point: Points) -> list[int]:
        """Thousands may fan out from one box."""
        distances = np.abs(self.centres[self._ends[arrows]] - point).sum(axis=(1, 2))
        return [arrows[each] for each in np.argsort(distances)[:_MOST_CURVES]]

    def _marker(self, theme: Theme) -> QColor:
        """The colour of the selection. The accent could be taken for that of an added op."""
        return theme.text if self._has_tones else theme.accent

    def _pen_of(self, arrow: int, selected: Collection[int]) -> QPen:
        theme = current_theme()
        ends = self._ends[arrow].tolist()
        is_gone = any(self.diagram.boxes[end].is_gone for end in ends)
        colour = tinted(theme.removed if is_gone else theme.muted, 190)
        pen = QPen(self._marker(theme) if any(end in selected for end in ends) else colour, 1.2)
        pen.setStyle(Qt.PenStyle.DashLine if is_gone else Qt.PenStyle.SolidLine)
        return pen

    def _colour_of(self, box: int, shades: Shades | None, theme: Theme) -> QColor:
        if shades is not None:
            return shade(shades[box][0]) if box in shades else tinted(shade(0), 130)
        shown = self.diagram.boxes[box]
        return getattr(theme, shown.tone) if shown.tone else _colour_of_kind(shown.kind)

    def _make_path(self, arrow: int, first: int, last: int) -> QPainterPath:
        """Its part between these layers."""
        source, target = self._ends[arrow].tolist()
        start, end = self._layers[[source, target]].tolist()
        lanes = self._layout.lanes
        between = range(max(start + 1, first), min(end, last + 1))
        passed = [layer for layer in between if (source, layer) in lanes]
        layers = np.array([start, *passed, end])
        places = self._layout.places
        across = [places[source, 1], *(lanes[source, n] for n in passed), places[target, 1]]
        stops = self._at(layers, np.array(across))
        halves = np.outer(self._depths[layers] / 2, self._along)
        exits = (stops + halves)[:-1]
        entries = (stops - halves)[1:]
        bends = self._along * (entries - exits) / 2
        path = QPainterPath(QPointF(*(stops[0] + self._along * self.sizes[source] / 2)))
        for here, *curve in np.stack([exits, exits + bends, entries - bends, entries], 1).tolist():
            path.lineTo(*here)
            path.cubicTo(*(QPointF(*each) for each in curve))
        tip = stops[-1] - self._along * self.sizes[target] / 2
        back = 6 * self._along
        side = 3.5 * self._along[::-1]
        path.lineTo(QPointF(*tip))
        path.moveTo(QPointF(*(tip - back + side)))
        path.lineTo(QPointF(*tip))
        path.lineTo(QPointF(*(tip - back - side)))
        return path

    def _paint_shapes(
        self, painter: QPainter, palette: QPalette, arrows: list[int], boxes: set[int]
    ) -> None:
        """Once for each box, where its arrows leave it."""
        painter.setFont(scaled_font(0.85))
        painter.setPen(current_theme().muted)
        metrics = painter.fontMetrics()
        room = int(self.diagram.box_width / 2 + 14 if self.downward else _SIDEWAYS_GAPS[0] - 6)
        shapes = {each.source: each.shape for each in map(self.diagram.arrows.__getitem__, arrows)}
        for source in boxes.intersection(shapes):
            text = metrics.elidedText(shapes[source], _CUT.ElideLeft, room)
            box = self._boxes[source]
            size = metrics.horizontalAdvance(text), metrics.height()
            if self.downward:
                place = QRectF(box.center().x() - size[0] - 6, box.bottom() + 6, *size)
            else:
                place = QRectF(box.right() + 6, box.center().y() - size[1] - 2, *size)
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
        box = self.diagram.boxes[index]
        area = self._boxes[index]
        theme = current_theme()
        ink = palette.text().color()
        colour = self._colour_of(index, shades, theme)
        outline = QPen(theme.muted if box.kind == END and not box.tone else colour, 1)
        outline.setStyle(Qt.PenStyle.DashLine if box.is_gone else Qt.PenStyle.SolidLine)
        painter.setPen(QPen(self._marker(theme), 3) if is_chosen else outline)
        painter.setBrush(palette.window())
        if box.kind == END:
            painter.drawRoundedRect(area, area.height() / 2, area.height() / 2)
            self._write(painter, area.adjusted(8, 0, -8, 0), box.title, ink, bold=True)
        else:
            if box.kind in _STACKED:
                painter.drawRoundedRect(area.translated(4, 4), 5, 5)
            painter.drawRoundedRect(area, 5, 5)
            top = QRectF(area.left(), area.top(), area.width(), _TITLE_HEIGHT)
            painter.save()
            painter.setClipRect(top, Qt.ClipOperation.IntersectClip)
            # White text cannot be read on the theme's own colours.
            painter.setBrush(colour.darker(145) if box.tone else colour)
            painter.drawRoundedRect(area, 5, 5)
            painter.restore()
            figure = shades[index][1] if shades and index in shades else box.mark
            self._write(painter, top, box.title, QColor("white"), bold=True, beside=figure)
            line = QRectF(top.left(), top.bottom() + _PADDING / 2, top.width(), _LINE_HEIGHT)
            for text in box.subtitle.split("\n"):
                self._write(painter, line, text, ink)
                line.translate(0, _LINE_HEIGHT)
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
        ends = self.centres[self._ends[arrows[:: len(arrows) // _MOST_LINES + 1]]].reshape(-1, 4)
        painter.drawLines([QLineF(*each) for each in ends.tolist()])
        by_colour: dict[int, list[QRectF]] = {}
        for box in boxes:
            rgba = self._colour_of(box, shades, theme).rgba()
            by_colour.setdefault(rgba, []).append(self._boxes[box])
        for colour, areas in by_colour.items():
            painter.setPen(QPen(QColor.fromRgba(colour), 0))
            painter.setBrush(QColor.fromRgba(colour))
            painter.drawRects(areas)
        marker = QPen(self._marker(theme), 5)
        marker.setCosmetic(True)
        painter.setPen(marker)
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.drawRects([self._boxes[box] for box in selected])

    def _write(
        self,
        painter: QPainter,
        area: QRectF,
        text: str,
        colour: QColor,
        *,
        bold: bool = False,
        beside: str = "",
    ) -> None:
        area = area.adjusted(6, 0, -6, 0)
        centred = Qt.AlignmentFlag.AlignVCenter
        painter.setPen(colour)
        painter.setFont(scaled_font(0.92))
        painter.drawText(area, centred | Qt.AlignmentFlag.AlignRight, beside)
        room = int(area.width()) - painter.fontMetrics().horizontalAdvance(beside and f" {beside}")
        painter.setFont(scaled_font(0.92, bold=bold))
        keeps_start = self.diagram.keeps_starts
        cut = _CUT.ElideRight if keeps_start else _CUT.ElideLeft
        short = painter.fontMetrics().elidedText(text, cut, room)
        is_left = beside or (keeps_start and area.height() <= _TITLE_HEIGHT)
        painter.drawText(area, centred if is_left else Qt.AlignmentFlag.AlignCenter, short)


@cache
def _colour_of_kind(kind: str) -> QColor:
    return QColor(_STACKED.get(kind) or KINDS.get(kind, KINDS["Other"])[0])


def shade(share: float) -> QColor:
    return QColor(
        *(round(cold + (hot - cold) * share) for cold, hot in zip(_COLD, _HOT, strict=True))
    )
