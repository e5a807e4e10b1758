"""The model's graph. It paints only what is in view, and less of each node as there are more."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPainterPath,
    QPaintEvent,
    QPen,
    QWheelEvent,
)
from PySide6.QtWidgets import QWidget

from passbench.engine.model.graph import SourceGraph
from passbench.ui.panels.model.graph_layout import layout_of
from passbench.ui.widgets.theme import current_theme, tinted

_CELL, _BOX = np.array([168.0, 58.0]), np.array([142.0, 38.0])
Points = NDArray[Any]
_READABLE, _LARGEST = 0.45, 2.0
_KEYS = {
    Qt.Key.Key_Left: (1, 0),
    Qt.Key.Key_Right: (-1, 0),
    Qt.Key.Key_Up: (0, 1),
    Qt.Key.Key_Down: (0, -1),
}


class GraphView(QWidget):
    """A point of the graph is at `point * scale + offset` in the widget."""

    node_clicked = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Graph of the model")
        self.setToolTip("Scroll or press + and − to zoom, drag to move, and press 0 to see it all")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumSize(160, 80)
        self._pressed = self._last = QPointF()
        self.show_graph(SourceGraph((), (), ()))

    def show_graph(self, graph: SourceGraph) -> None:
        layout = layout_of(graph)
        self._nodes, self._corners = graph.nodes, layout.cells * _CELL
        self._edges = layout.edges
        middle = np.array([0, _BOX[1] / 2])
        self._starts = self._corners[layout.edges[:, 0]] + middle + (_BOX[0], 0)
        self._ends = self._corners[layout.edges[:, 1]] + middle
        self._boxes = [QRectF(*corner, *_BOX) for corner in self._corners]
        self._lines = [QLineF(*a, *b) for a, b in zip(self._starts, self._ends, strict=True)]
        self.selected: Collection[int] = ()
        self.scale, self.offset = 0.8, np.array([16.0, 40.0])
        self.update()

    def select(self, nodes: Collection[int]) -> None:
        self.selected = nodes
        if nodes and not np.isin(list(nodes), self._in_view(-_BOX / 2)).any():
            self.offset = self._size() / 2 - self.centre_of(min(nodes)) + self.offset
        self.update()

    def centre_of(self, node: int) -> Points:
        """In the widget."""
        return np.asarray((self._corners[node] + _BOX / 2) * self.scale + self.offset)

    def zoom(self, factor: float, about: Points) -> None:
        scale = min(max(self.scale * factor, min(self._fitting(), _READABLE)), _LARGEST)
        self.offset, self.scale = about - (about - self.offset) * scale / self.scale, scale
        self.update()

    def fit(self) -> None:
        self.scale = min(self._fitting(), 1)
        self.offset = (self._size() - self._extent() * self.scale) / 2
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        palette, theme, shown = self.palette(), current_theme(), self._in_view(np.zeros(2))
        low, high = self._bounds()
        crossing = np.flatnonzero((self._ends[:, 0] > low[0]) & (self._starts[:, 0] < high[0]))
        readable = self.scale >= _READABLE
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), palette.base())
            painter.setPen(palette.mid().color())
            painter.drawRect(self.rect().adjusted(0, 0, -1, -1))
            painter.setClipRect(self.rect().adjusted(1, 1, -1, -1))
            painter.translate(*self.offset)
            painter.scale(self.scale, self.scale)
            painter.setPen(QPen(tinted(theme.muted, 170), 0))
            if readable:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                for index in crossing:
                    painter.drawPath(_curve(self._lines[index]))
                for index in shown:
                    self._paint_node(painter, int(index))
                return
            painter.drawLines([self._lines[index] for index in crossing])
            painter.setBrush(theme.muted)
            painter.drawRects([self._boxes[index] for index in shown])
            marker = QPen(theme.accent, 7)
            marker.setCosmetic(True)
            painter.setPen(marker)
            painter.drawRects([self._boxes[index] for index in self.selected])

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom(1.002 ** event.angleDelta().y(), np.array(event.position().toTuple()))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed = self._last = event.position()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.offset = self.offset + np.array((event.position() - self._last).toTuple())
        self._last = event.position()
        self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if (event.position() - self._pressed).manhattanLength() < 4 and self._nodes:
            point = (np.array(event.position().toTuple()) - self.offset) / self.scale
            # A node that is smaller than the pointer can still be hit.
            gaps = (np.abs(self._corners + _BOX / 2 - point) - _BOX / 2).max(axis=1)
            if gaps.min() < 4 / self.scale:
                self.node_clicked.emit(int(gaps.argmin()))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if step := _KEYS.get(Qt.Key(event.key())):
            self.offset = self.offset + 80 * np.array(step)
            self.update()
        elif factor := {"+": 1.3, "=": 1.3, "-": 1 / 1.3}.get(event.text()):
            self.zoom(factor, self._size() / 2)
        elif event.text() == "0":
            self.fit()
        else:
            super().keyPressEvent(event)

    def _paint_node(self, painter: QPainter, index: int) -> None:
        node, box, theme = self._nodes[index], self._boxes[index], current_theme()
        chosen = index in self.selected
        painter.setPen(QPen(theme.accent if chosen else theme.muted, 2.5 if chosen else 1))
        painter.setBrush(self.palette().window())
        painter.drawRoundedRect(box, 5, 5)
        line, metrics = box.adjusted(4, 2, -4, -box.height() / 2), painter.fontMetrics()
        for text, colour, cut in (
            (node.op, self.palette().text().color(), Qt.TextElideMode.ElideRight),
            (node.name, theme.muted, Qt.TextElideMode.ElideLeft),
        ):
            painter.setPen(colour)
            short = metrics.elidedText(text, cut, int(line.width()))
            painter.drawText(line, Qt.AlignmentFlag.AlignCenter, short)
            line.translate(0, line.height())
        painter.setBrush(Qt.BrushStyle.NoBrush)

    def _size(self) -> Points:
        return np.array([self.width(), self.height()], float)

    def _extent(self) -> Points:
        return np.asarray(self._corners.max(axis=0, initial=0) + _BOX)

    def _fitting(self) -> float:
        return float((0.94 * self._size() / self._extent()).min())

    def _bounds(self) -> Points:
        return np.asarray((np.array([(0, 0), self._size()]) - self.offset) / self.scale)

    def _in_view(self, margin: Points) -> Points:
        low, high = self._bounds()
        inside = (self._corners + _BOX > low - margin) & (self._corners < high + margin)
        return np.flatnonzero(inside.all(axis=1))


def _curve(line: QLineF) -> QPainterPath:
    """An edge that skips columns arches over the nodes between."""
    lift = -_CELL[1] * 0.6 if line.dx() > _CELL[0] and not line.dy() else 0
    reach = min(line.dx() / 2, 40)
    path = QPainterPath(line.p1())
    if lift:
        path.quadTo(line.p1() + QPointF(8, lift * 0.8), line.p1() + QPointF(reach, lift * 0.8))
        path.lineTo(line.p2() + QPointF(-reach, lift * 0.8))
        path.quadTo(line.p2() + QPointF(-8, lift * 0.8), line.p2())
    else:
        path.cubicTo(line.p1() + QPointF(reach, 0), line.p2() - QPointF(reach, 0), line.p2())
    return path
