"""The graph of a step, in which an op can be chosen and opened."""

from collections.abc import Collection, Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QMenu

from passbench.engine.ir.graph.step_graph import StepGraph
from passbench.ui.panels.graph.op_boxes import IN_A_LOOP
from passbench.ui.panels.model.diagram_view import MOVING_HELP, DiagramView
from passbench.ui.panels.model.graph_boxes import Diagram
from passbench.ui.panels.model.graph_layout import GraphLayout
from passbench.ui.widgets.labels import shortened, without_mnemonic
from passbench.ui.widgets.theme import current_theme

_HELP = (
    MOVING_HELP,
    "A double click goes to an op's line in the text.",
    f"{IN_A_LOOP} marks the ops inside a loop.",
)


class OpView(DiagramView):
    """Ops go by position. The `hint` shows while there are none."""

    op_clicked = Signal(int)
    op_opened = Signal(int)
    function_wanted = Signal(str)
    # Its boxes are wide, so few of them fit side by side.
    tall_pixels = 220

    def __init__(self) -> None:
        super().__init__("Graph of the IR")
        self.graph = StepGraph()
        self.selected: Collection[int] = ()
        self.hint = ""

    def show_graph(self, graph: StepGraph, diagram: Diagram, layout: GraphLayout) -> None:
        """It goes to the first change. With none, the view stays, if the ops are as many."""
        is_alike = (graph.function, len(graph.ops)) == (self.graph.function, len(self.graph.ops))
        self.graph = graph
        self.selected = ()
        self.show_diagram(diagram, layout)
        if not is_alike:
            self._go_to_start()
        self.reveal([position for position, op in enumerate(graph.ops) if op.change])

    def select(self, ops: Collection[int]) -> None:
        self.selected = frozenset(ops)
        self.reveal(ops)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.graph.ops:
            with QPainter(self) as painter:
                painter.setPen(current_theme().muted)
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, self.hint)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self.selected and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.op_opened.emit(min(self.selected))
        else:
            super().keyPressEvent(event)

    def _chosen(self) -> Collection[int]:
        return self.selected

    def _tip(self, box: int | None) -> Sequence[str]:
        if box is None:
            return _HELP
        op = self.graph.ops[box]
        name = f"{op.name}, {op.change}" if op.change else op.name
        return name, op.detail, op.type, *map(str, op.parts[:20])

    def _click(self, box: int) -> None:
        self.op_clicked.emit(box)

    def _double_click(self, box: int) -> None:
        self.op_opened.emit(box)

    def _fill_menu(self, menu: QMenu, box: int) -> None:
        menu.addAction("Go to Its Line", lambda: self.op_opened.emit(box))
        if callee := self.graph.ops[box].callee:
            title = without_mnemonic(f"Show {shortened(callee, 60)}")
            menu.addAction(title, lambda: self.function_wanted.emit(callee))
