"""A diagram of boxes and arrows, to move about in and to zoom."""

from collections.abc import Collection, Sequence

import numpy as np
from PySide6.QtCore import QEvent, QPointF, Qt
from PySide6.QtGui import (
    QContextMenuEvent,
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QMenu, QToolTip, QWidget

from passbench.ui.panels.model.graph_boxes import Diagram
from passbench.ui.panels.model.graph_layout import GraphLayout, layout_of
from passbench.ui.panels.model.graph_picture import READABLE, GraphPicture, Points, Shades
from passbench.ui.widgets.labels import tooltip

MOVING_HELP = "Drag or scroll to move. Ctrl+wheel, + and − zoom, and 0 shows it all."
FIRST_SCALE = 0.9
_LARGEST = 2.0
_KEYS = {
    Qt.Key.Key_Left: (1, 0),
    Qt.Key.Key_Right: (-1, 0),
    Qt.Key.Key_Up: (0, 1),
    Qt.Key.Key_Down: (0, -1),
}


class DiagramView(QWidget):
    """A point of the picture is at `point * scale + offset` in the widget.

    A subclass says what its boxes stand for, and what a click on one does.
    """

    picture: GraphPicture
    # In a lower pane, the layers go from left to right.
    tall_pixels = 380

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumSize(160, 60)
        self.scale = FIRST_SCALE
        self.offset: Points = np.zeros(2)
        self.shades: Shades | None = None
        self._pressed = self._last = QPointF()
        empty = Diagram([], [], [])
        self.show_diagram(empty, layout_of(empty))

    def show_diagram(self, diagram: Diagram, layout: GraphLayout) -> None:
        self._layout = layout
        self.picture = GraphPicture(diagram, layout, self._is_tall())
        self.update()

    def place_of(self, box: int) -> Points:
        """That of its centre, in the widget."""
        return np.asarray(self.picture.centres[box] * self.scale + self.offset)

    def reveal(self, boxes: Collection[int]) -> None:
        """The first comes to the middle, unless one of them is in view."""
        in_view = self.picture.boxes_in(self._view(), whole=True).tolist()
        if boxes and set(boxes).isdisjoint(in_view):
            self._centre(min(boxes))
        self.update()

    def zoom(self, factor: float, about: Points) -> None:
        scale = min(max(self.scale * factor, min(self._fitting(), READABLE)), _LARGEST)
        self.offset, self.scale = about - (about - self.offset) * scale / self.scale, scale
        self.update()

    def fit(self) -> None:
        self.scale = min(self._fitting(), 1)
        self.offset = self._size() / 2 - self.picture.bounds().mean(axis=0) * self.scale
        self.update()

    def event(self, event: QEvent) -> bool:
        if not isinstance(event, QHelpEvent):
            return super().event(event)
        lines = self._tip(self._box_at(QPointF(event.pos())))
        QToolTip.showText(event.globalPos(), tooltip(*lines), self)
        return True

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), self.palette().base())
            painter.setPen(self.palette().mid().color())
            painter.drawRect(self.rect().adjusted(0, 0, -1, -1))
            painter.setClipRect(self.rect().adjusted(1, 1, -1, -1))
            painter.translate(*self.offset)
            painter.scale(self.scale, self.scale)
            chosen = self._chosen()
            self.picture.paint(
                painter, self.palette(), self._view(), self.scale, chosen, self.shades
            )

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self._is_tall() != self.picture.downward:
            self.show_diagram(self.picture.diagram, self._layout)
            self._go_to_start()
        elif event.oldSize().isValid():
            # What is in the middle of a layer stays in the middle.
            growth = (self._size() - event.oldSize().toTuple()) / 2
            self.offset = self.offset + growth * ((1, 0) if self.picture.downward else (0, 1))
        else:
            self._go_to_start()

    def wheelEvent(self, event: QWheelEvent) -> None:
        turned = np.array(event.angleDelta().toTuple(), float)
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.zoom(1.002 ** turned[1], np.array(event.position().toTuple()))
        else:
            self._move(np.zeros(2), turned if self.picture.downward or turned[0] else turned[::-1])

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed = self._last = event.position()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._move(np.array(self._last.toTuple()), np.array(event.position().toTuple()))
        self._last = event.position()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        is_click = (event.position() - self._pressed).manhattanLength() < 4
        if is_click and (box := self._box_at(event.position())) is not None:
            self._click(box)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self._pressed = QPointF(-10, -10)
        self._last = event.position()
        if (box := self._box_at(event.position())) is not None:
            self._double_click(box)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        if (box := self._box_at(QPointF(event.pos()))) is not None:
            self._fill_menu(menu, box)
        menu.addAction("Show It All", self.fit)
        menu.popup(event.globalPos())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if step := _KEYS.get(Qt.Key(event.key())):
            self._move(np.zeros(2), 80 * np.array(step))
        elif factor := {"+": 1.3, "=": 1.3, "-": 1 / 1.3}.get(event.text()):
            self.zoom(factor, self._size() / 2)
        elif event.text() == "0":
            self.fit()
        else:
            super().keyPressEvent(event)

    def _chosen(self) -> Collection[int]:
        """The boxes that are selected."""
        raise NotImplementedError

    def _tip(self, box: int | None) -> Sequence[str]:
        raise NotImplementedError

    def _click(self, box: int) -> None:
        raise NotImplementedError

    def _double_click(self, box: int) -> None:
        raise NotImplementedError

    def _fill_menu(self, menu: QMenu, box: int) -> None:
        raise NotImplementedError

    def _go_to_start(self) -> None:
        """A selected box, or else the first."""
        if len(self.picture.centres):
            self._centre(min(self._chosen(), default=0))

    def _centre(self, box: int) -> None:
        """As far as that leaves no empty room before the first layer."""
        self._move(self.place_of(box), self._size() / 2)
        room = np.maximum(self.picture.bounds()[0] * self.scale + self.offset, 0)
        self._move(room * ((0, 1) if self.picture.downward else (1, 0)), np.zeros(2))

    def _move(self, source: Points, target: Points) -> None:
        self.offset = self.offset + target - source
        self.update()

    def _box_at(self, point: QPointF) -> int | None:
        """A box that is smaller than the pointer can still be hit."""
        there = (np.array(point.toTuple()) - self.offset) / self.scale
        gaps = (np.abs(self.picture.centres - there) - self.picture.sizes / 2).max(axis=1)
        return int(gaps.argmin()) if len(gaps) and gaps.min() < 4 / self.scale else None

    def _is_tall(self) -> bool:
        return self.height() >= self.tall_pixels

    def _size(self) -> Points:
        return np.array([self.width(), self.height()], float)

    def _fitting(self) -> float:
        low, high = self.picture.bounds()
        return float((self._size() / (high - low)).min())

    def _view(self) -> Points:
        return np.asarray((np.array([(0, 0), self._size()]) - self.offset) / self.scale)
