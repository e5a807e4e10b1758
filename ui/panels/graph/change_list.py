"""What a step did to the graph, with equal changes in one row, and the chosen op in full."""

import html
from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor, QTextOption
from PySide6.QtWidgets import QTextBrowser, QTreeWidgetItem

from passbench.engine.ir.graph.ops import Role
from passbench.engine.ir.graph.step_graph import Change, GraphOp, Group, StepGraph
from passbench.engine.model.graph import printable
from passbench.ui.panels.graph.op_boxes import SIGNS, TONES, lines_of_parts, title_of
from passbench.ui.widgets.construction import having
from passbench.ui.widgets.labels import counted, tooltip
from passbench.ui.widgets.tables import Table
from passbench.ui.widgets.theme import LIGHT, code_font, current_theme

_MOST_ROWS = 200
_MOST_PARTS = 60


class ChangeList(Table):
    """Each click on a row goes on to the next of its ops."""

    op_chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__("What the step did", ("What the step did", "Times"))
        having(self, uniformRowHeights=False)
        self.header().setMinimumSectionSize(36)
        self.setVerticalScrollMode(self.ScrollMode.ScrollPerPixel)
        self._groups: Sequence[Group] = ()
        self._last: int | None = None
        self.itemClicked.connect(self._choose)
        self.itemActivated.connect(self._choose)

    def show_graph(self, graph: StepGraph, is_compared: bool) -> None:
        groups = graph.groups()
        self._groups = groups[:_MOST_ROWS]
        self._last = None
        self.hint = _why_empty(graph, is_compared)
        self.clear()
        for group in self._groups:
            item = self.add_row(_row_of(group, graph.ops[group.ops[0]]), f"{len(group.ops):,}")
            item.setToolTip(0, tooltip(group.change.capitalize(), group.summary))
        if rest := groups[_MOST_ROWS:]:
            self.add_row("Others", f"{sum(len(group.ops) for group in rest):,}")
        self.restyle()

    def restyle(self) -> None:
        for row, group in enumerate(self._groups):
            if item := self.topLevelItem(row):
                item.setForeground(0, ink_of(group.change))

    def _choose(self, item: QTreeWidgetItem) -> None:
        for group in self._groups[self.indexOfTopLevelItem(item) :][:1]:
            ops = group.ops
            following = ops.index(self._last) + 1 if self._last in ops else 0
            self._last = ops[following % len(ops)]
            self.op_chosen.emit(self._last)


class OpDetails(QTextBrowser):
    def __init__(self) -> None:
        super().__init__()
        having(self, accessibleName="The chosen op", placeholderText="Click an op.")
        self.setWordWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self._op: GraphOp | None = None

    def show_op(self, op: GraphOp | None) -> None:
        self._op = op
        self.restyle()

    def restyle(self) -> None:
        if self._op:
            self.setHtml(_described(self._op))
        else:
            self.clear()


def ink_of(change: Change) -> QColor:
    """Its colour, dark enough for text on a light ground."""
    theme = current_theme()
    colour: QColor = getattr(theme, TONES[change])
    return colour.darker(135) if theme is LIGHT else colour


def _row_of(group: Group, first: GraphOp) -> str:
    """Each of several parts has a line."""
    sign = SIGNS[group.change]
    if len(first.parts) < 2:
        return f"{sign} {printable(group.summary)}"
    whole = title_of(first) if first.role is Role.DISPATCH else f"{len(first.parts)} ops in one"
    return "\n      ".join([f"{sign} {whole}", *lines_of_parts(first)])


def _why_empty(graph: StepGraph, is_compared: bool) -> str:
    if not is_compared:
        return "No change is shown."
    if others := graph.changed - {graph.function}:
        return f"No op here has changed. See the {counted(len(others), 'function')} with a ●."
    return "No op was added, removed or changed."


def _described(op: GraphOp) -> str:
    muted = current_theme().muted.name()
    side = " of the IR before" if op.change is Change.REMOVED else ""
    change = (
        f' <span style="color:{ink_of(op.change).name()}">{op.change}</span>' if op.change else ""
    )
    lines = [
        f"<b>{html.escape(op.name)}</b>{change}",
        f'<span style="color:{muted}">Line {op.line + 1:,}{side}. {html.escape(op.type)}</span>',
    ]
    if op.detail:
        lines.append(html.escape(op.detail))
    for part in op.parts[:_MOST_PARTS]:
        sign = SIGNS[Change.FUSED] if part.is_new and op.change is Change.FUSED else "•"
        type = f'<span style="color:{muted}">{html.escape(part.type)}</span>'
        lines.append(f"{sign} {html.escape(str(part))} {type}")
    code = f"<p style=\"font-family:'{code_font().family()}'; font-size:small\">{{}}</p>"
    was = f'<span style="color:{muted}">Before:</span>' + code.format(html.escape(op.was))
    shows_old = op.was and op.was != op.text
    return "<br>".join(lines) + code.format(html.escape(op.text)) + (was if shows_old else "")
