"""A pane of IR with both its faces: the text, and the graph."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cached_property

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QApplication, QBoxLayout, QToolButton, QWidget

from passbench.app.session.observers import Value
from passbench.app.session.reading import Reading
from passbench.engine.errors import InputError
from passbench.engine.ir.graph.step_graph import Change, GraphOp
from passbench.engine.ir.text import Position
from passbench.engine.trace.results import TracedStep
from passbench.ui.panels.graph.graph_face import GraphFace
from passbench.ui.panels.ir.ir_panel import IrPanel
from passbench.ui.widgets.construction import having, row


class IrPane(IrPanel):
    """The graph is of the same comparison as the text, and its selection is the text's cursor.

    A message, such as that a step has not run, shows on the text's face.
    """

    shows_graph = False

    def __init__(self, reading: Reading) -> None:
        super().__init__(reading)
        self._choices = reading
        self._cursor: int | None = None
        self.faces = FaceSwitch(reading.as_graph)
        self.bar.append(self.faces)
        self.bar.previous.clicked.connect(lambda: self._go_to_op_change(-1))
        self.bar.next.clicked.connect(lambda: self._go_to_op_change(1))
        self.jump.activated.connect(self._follow_cursor)
        self.shown.connect(self._show_face)
        self.loader.failed.connect(self._show_face)
        reading.as_graph.changed.connect(self._show_face)

    @cached_property
    def graph(self) -> GraphFace:
        face = having(GraphFace(self._choices), visible=False)
        layout = self.layout()
        assert isinstance(layout, QBoxLayout)
        layout.insertWidget(layout.indexOf(self.view), face, 1)
        face.op_chosen.connect(self._on_chosen)
        face.op_opened.connect(self._open_in_text)
        return face

    def show_step(self, name: str, results: Sequence[TracedStep], message: str = "") -> None:
        super().show_step(name, results, message)
        if self.shows_graph and not self.view.comparison:
            self._show_face()

    def go_to_change(self, direction: int) -> None:
        self.view.go_to_change(direction)
        self._go_to_op_change(direction)

    def select_lines(self, lines: Collection[int]) -> None:
        """In the graph, the ops that have them."""
        if self.shows_graph:
            self.graph.select_lines(lines)

    def find_again(self, backward: bool = False, *, again: bool = True) -> None:
        """The graph has only the new text's matches, and one for each line."""
        here = self._cursor or 0
        super().find_again(backward, again=again)
        if not (self.shows_graph and self.view.comparison):
            return
        text = self.view.comparison.after
        start = Position(here + (again and not backward), 0)
        edge = Position(len(text) if backward else 0, 0)
        find = self.bar.needle.find
        # The text's search has said what is wrong with the pattern.
        with suppress(InputError):
            if found := find(text, start, backward) or find(text, edge, backward):
                self.view.after.go_to_line(found[0].line)
                self._follow_cursor()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._show_title()

    def _show_face(self) -> None:
        comparison = self.view.comparison
        shows_graph = self._choices.as_graph.value and comparison is not None
        if shows_graph != self.shows_graph:
            self._turn(shows_graph)
        if shows_graph:
            self.graph.show_comparison(comparison)
            self._show_title()
            if self.view.after.cursor_line != self._cursor:
                self._follow_cursor()

    def _turn(self, to_graph: bool) -> None:
        self.shows_graph = to_graph
        self._cursor = None
        shown, hidden = (self.graph, self.view) if to_graph else (self.view, self.graph)
        focus = QApplication.focusWidget()
        self.setFocusProxy(self.graph if to_graph else self.view.after)
        if to_graph:
            self.graph.show_comparison(self.view.comparison)
        shown.show()
        if focus and hidden.isAncestorOf(focus):
            self.setFocus()
        hidden.hide()
        for button in self.bar.findChildren(QToolButton):
            if button in (self.bar.unified, self.bar.wrap) or button.menu() is self.bar.folds:
                button.setEnabled(not to_graph)

    def _show_title(self) -> None:
        """In a row of its own, if the text has it so."""
        if self.shows_graph:
            self.graph.title.setText(self.view.after_title.text())
            self.graph.title.setVisible(self.view.after_title.isVisibleTo(self.view))

    def _follow_cursor(self) -> None:
        self._cursor = self.view.after.cursor_line
        if self.shows_graph and self._cursor is not None:
            self.graph.go_to_line(self._cursor)

    def _go_to_op_change(self, direction: int) -> None:
        if self.shows_graph:
            self.graph.go_to_change(direction)

    def _on_chosen(self, op: GraphOp) -> None:
        """As a click on its line, so that its layer is selected and F9 follows it."""
        if op.change is not Change.REMOVED:
            self.view.after.go_to_line(op.line)
            self._cursor = op.line
            self.view.after.line_clicked.emit(op.line)

    def _open_in_text(self, op: GraphOp) -> None:
        self._choices.as_graph.set(False)
        # The text scrolls by its size, which it has only now.
        if layout := self.layout():
            layout.activate()
        if op.change is not Change.REMOVED:
            self.view.after.go_to_line(op.line)
            return
        side = self.view.before if self.view.is_side_by_side else self.view.after
        (line,) = side.rows.lines_of(True, [op.line])
        start = Position(line, 0)
        side.select(start, Position(line, len(side.rows.text.line(line))))
        side.reveal(start, 0)


class FaceSwitch(QWidget):
    def __init__(self, as_graph: Value[bool]) -> None:
        super().__init__()
        self.text = _button("Text", "The IR as text")
        self.graph = _button("Graph", "The IR as a graph")
        self.setLayout(layout := row(self.text, self.graph))
        layout.setContentsMargins(4, 0, 0, 0)
        layout.setSpacing(0)
        as_graph.watch(lambda on: (self.graph if on else self.text).setChecked(True))
        self.graph.toggled.connect(lambda on: as_graph.set(on))


def _button(face: str, tip: str) -> QToolButton:
    button = having(QToolButton(), text=face, checkable=True, autoExclusive=True, autoRaise=True)
    button.setToolTip(f"{tip} (Ctrl+Shift+G)")
    button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    return button
