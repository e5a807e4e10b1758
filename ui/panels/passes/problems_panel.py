"""Errors, warnings, and notes on what Passbench did on its own."""

from dataclasses import dataclass

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QPlainTextEdit,
    QSplitter,
    QStyle,
    QTreeWidgetItem,
    QWidget,
)

from passbench.engine.checks.advice import in_plain_words
from passbench.engine.compiler.diagnostics import Diagnostic
from passbench.ui.widgets.construction import column, having
from passbench.ui.widgets.labels import selectable_label, tooltip
from passbench.ui.widgets.offers import OfferBar
from passbench.ui.widgets.tables import Table
from passbench.ui.widgets.theme import code_font

_LONGEST = 300
_ICONS = {
    "error": QStyle.StandardPixmap.SP_MessageBoxCritical,
    "warning": QStyle.StandardPixmap.SP_MessageBoxWarning,
}


@dataclass(frozen=True)
class Problem:
    diagnostic: Diagnostic
    step: str = ""
    round: int = 0


class ProblemsPanel(QSplitter):
    chosen = Signal(object)
    count_changed = Signal(int)

    def __init__(self) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.problems: list[Problem] = []
        self.list = Table("Problems", ("Message", "Step", "Line"), range(2, 3), "No problems.")
        self.detail = having(
            QPlainTextEdit(), readOnly=True, font=code_font(), accessibleName="Details"
        )
        self.message = selectable_label()
        self.message.setContentsMargins(4, 0, 4, 0)
        self.offers, left = OfferBar(), QWidget()
        self.offers.setContentsMargins(4, 0, 4, 4)
        layout = column(left, 4)
        layout.addWidget(self.list, 1)
        layout.addWidget(self.message)
        layout.addWidget(self.offers)
        self.addWidget(left)
        self.addWidget(self.detail)
        self.setSizes([4 << 16, 3 << 16])
        self.list.currentItemChanged.connect(self._show_detail)
        self.list.itemClicked.connect(self._choose)
        self.list.itemActivated.connect(self._choose)
        self.clear()

    def clear(self) -> None:
        self.list.clear()
        self.problems = []
        self.offers.show_offers([])
        self._show_detail(None)
        self.count_changed.emit(0)

    def add_note(self, text: str) -> None:
        self.add(Problem(Diagnostic("note", text)))

    def add(self, problem: Problem) -> None:
        if problem in self.problems:
            return
        diagnostic = problem.diagnostic
        node = f"{diagnostic.node}: " if diagnostic.node else ""
        message = node + in_plain_words(diagnostic.message)
        step = problem.step.rpartition("/")[2]
        item = self.list.add_row(message, step, str(diagnostic.line or ""))
        icon = _ICONS.get(diagnostic.severity, QStyle.StandardPixmap.SP_MessageBoxInformation)
        item.setIcon(0, self.style().standardIcon(icon))
        item.setToolTip(1, tooltip(problem.step))
        self.problems.append(problem)
        current = self.list.currentItem()
        if not current or (diagnostic.severity == "error" != self._of(current).diagnostic.severity):
            self.list.setCurrentItem(item)
        self.count_changed.emit(len(self.problems))

    def _of(self, item: QTreeWidgetItem) -> Problem:
        return self.problems[self.list.indexOfTopLevelItem(item)]

    def _choose(self, item: QTreeWidgetItem) -> None:
        self.chosen.emit(self._of(item))

    def _show_detail(self, item: QTreeWidgetItem | None) -> None:
        diagnostic = self._of(item).diagnostic if item else Diagnostic("", "")
        self.detail.setVisible(item is not None)
        # The list cuts a message short, and a log beside it may lack it.
        self.message.setText(item.text(0)[:_LONGEST] if item else "")
        self.message.setVisible(bool(diagnostic.detail))
        # A log keeps its lines, and a sentence is wrapped.
        text, mode = diagnostic.detail or diagnostic.message, QPlainTextEdit.LineWrapMode
        self.detail.setLineWrapMode(mode.NoWrap if text.count("\n") > 3 else mode.WidgetWidth)
        self.detail.setPlainText(text)
