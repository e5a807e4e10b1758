"""The model's graph, to move about in, to zoom, and to fold by module."""

from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np
from PySide6.QtCore import QEvent, QPointF, Qt, Signal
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

from passbench.engine.model.graph import SourceGraph
from passbench.ui.panels.model.graph_boxes import MODULE, diagram_of, modules_of, outer_modules
from passbench.ui.panels.model.graph_layout import layout_of
from passbench.ui.panels.model.graph_picture import BOX, READABLE, GraphPicture, Points, Shades
from passbench.ui.widgets.labels import tooltip, without_mnemonic

_LARGEST = 2.0
# In a lower pane, the layers go from left to right.
_TALL_PIXELS = 380
_HELP = (
    "Drag or scroll to move. Ctrl+wheel, + and − zoom, and 0 shows it all.",
    "A double click folds a node's module, or opens it.",
)
_KEYS = {
    Qt.Key.Key_Left: (1, 0),
    Qt.Key.Key_Right: (-1, 0),
    Qt.Key.Key_Up: (0, 1),
    Qt.Key.Key_Down: (0, -1),
}
# Takes the figures of a box's nodes, and gives the box's own, with that in words.
Summary = Callable[[Sequence[float]], tuple[float, str]]


class GraphView(QWidget):
    """A point of the picture is at `point * scale + offset` in the widget. Nodes go by position."""

    nodes_clicked = Signal(list)
    picture: GraphPicture

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Graph of the model")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumSize(160, 60)
        self._pressed = self._last = QPointF()
        self._figures: tuple[Mapping[int, float], Summary] | None = None
        self.show_graph(SourceGraph((), (), ()))

    def show_graph(self, graph: SourceGraph, input_types: Sequence[str] = ()) -> None:
        self._graph, self._input_types = graph, input_types
        self.selected: Collection[int] = ()
        self.folded: set[str] = set()
        self.scale, self.offset = 0.9, np.zeros(2)
        self._lay_out()
        self._go_to_start()

    def select(self, nodes: Collection[int]) -> None:
        self.selected = nodes
        in_view = self.picture.boxes_in(self._view(), -BOX / 2).tolist()
        if nodes and not self._boxes_of(nodes).intersection(in_view):
            self._move(self.centre_of(min(nodes)), self._size() / 2)
        self.update()

    def shade_by(self, figures: Mapping[int, float] | None, summary: Summary) -> None:
        """With no figures, each kind of op has its colour."""
        self._figures = None if figures is None else (figures, summary)
        self._shade()

    def fold_to(self, depth: int) -> None:
        """All modules at this depth, or with 0 none."""
        self.folded = outer_modules(self._graph.nodes, depth) if depth else set()
        self._lay_out()
        self._go_to_start()

    def toggle_module(self, module: str, node: int) -> None:
        """The node's box stays where it is. A module opens by one level."""
        place = self.centre_of(node)
        if module in self.folded:
            paths = (modules_of(each.name) for each in self._graph.nodes)
            inner = (path[path.index(module) + 1 :][:1] for path in paths if module in path)
            self.folded = self.folded.union(*inner) - {module}
        else:
            self.folded.add(module)
        self._lay_out()
        self._move(self.centre_of(node), place)

    def centre_of(self, node: int) -> Points:
        """That of its box, in the widget."""
        return np.asarray(self.picture.centres[self._box_of[node]] * self.scale + self.offset)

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
        lines: Sequence[str] = _HELP
        if (index := self._box_at(QPointF(event.pos()))) is not None:
            box = self.picture.diagram.boxes[index]
            lines = (box.title, box.subtitle)
            if len(box.nodes) == 1:
                node = self._graph.nodes[box.nodes[0]]
                lines = (node.name, node.op, node.type, node.place)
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
            chosen = self._boxes_of(self.selected)
            self.picture.paint(
                painter, self.palette(), self._view(), self.scale, chosen, self.shades
            )

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self._is_tall() != self.picture.downward:
            self.picture = GraphPicture(self.picture.diagram, self._layout, self._is_tall())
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
        index = self._box_at(event.position()) if is_click else None
        if index is not None and (nodes := self.picture.diagram.boxes[index].nodes):
            self.nodes_clicked.emit(list(nodes))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self._pressed = QPointF(-10, -10)
        index = self._box_at(event.position())
        if index is not None and (box := self.picture.diagram.boxes[index]).module:
            self.toggle_module(box.module, box.nodes[0])

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu, index = QMenu(self), self._box_at(QPointF(event.pos()))
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        if index is not None and (box := self.picture.diagram.boxes[index]).nodes:
            node = box.nodes[0]
            modules = modules_of(self._graph.nodes[node].name)
            for module in modules[: modules.index(box.module) + 1] if box.module else ():
                verb = "Open" if box.kind == MODULE and module == box.module else "Fold"
                entry = menu.addAction(without_mnemonic(f"{verb} {module}"))
                entry.triggered.connect(lambda _=False, name=module: self.toggle_module(name, node))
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

    def _lay_out(self) -> None:
        diagram = diagram_of(self._graph, self._input_types, self.folded)
        self._layout = layout_of(diagram)
        self.picture = GraphPicture(diagram, self._layout, self._is_tall())
        self._box_of = {node: n for n, box in enumerate(diagram.boxes) for node in box.nodes}
        self._shade()

    def _shade(self) -> None:
        self.shades: Shades | None = None
        if self._figures:
            figures, summary = self._figures
            boxes = enumerate(self.picture.diagram.boxes)
            known = {
                n: [figures[node] for node in box.nodes if node in figures] for n, box in boxes
            }
            found = {n: summary(values) for n, values in known.items() if values}
            most = max((value for value, _ in found.values()), default=0) or 1
            self.shades = {n: (value / most, words) for n, (value, words) in found.items()}
        self.update()

    def _go_to_start(self) -> None:
        """The selected node, or else the first layer."""
        if self._boxes_of(self.selected):
            self._move(self.centre_of(min(self.selected)), self._size() / 2)
        elif len(self.picture.centres):
            first, margin = (
                self.picture.centres[0] * self.scale + self.offset,
                BOX * self.scale / 2 + 16,
            )
            middle = self._size() / 2
            self._move(first, np.where((0, 1) if self.picture.downward else (1, 0), margin, middle))

    def _move(self, source: Points, target: Points) -> None:
        self.offset = self.offset + target - source
        self.update()

    def _boxes_of(self, nodes: Collection[int]) -> set[int]:
        return {self._box_of[node] for node in nodes if node in self._box_of}

    def _box_at(self, point: QPointF) -> int | None:
        """A box that is smaller than the pointer can still be hit."""
        there = (np.array(point.toTuple()) - self.offset) / self.scale
        gaps = (np.abs(self.picture.centres - there) - BOX / 2).max(axis=1)
        return int(gaps.argmin()) if len(gaps) and gaps.min() < 4 / self.scale else None

    def _is_tall(self) -> bool:
        return self.height() >= _TALL_PIXELS

    def _size(self) -> Points:
        return np.array([self.width(), self.height()], float)

    def _fitting(self) -> float:
        low, high = self.picture.bounds()
        return float((self._size() / (high - low)).min())

    def _view(self) -> Points:
        return np.asarray((np.array([(0, 0), self._size()]) - self.offset) / self.scale)
