"""Errors, warnings, and notes on what Passbench did on its own."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QPlainTextEdit,
    QSplitter,
    QStyle,
    QTreeWidgetItem,
    QWidget,
)

from passbench.app.session.observers import follow
from passbench.app.session.problems import Problem, Problems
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


class ProblemsPanel(QSplitter):
    def __init__(self, problems: Problems) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self._problems = problems
        self._shown: list[Problem] = []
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
        self._show_detail(None)
        problems.offers.watch(self.offers.show_offers)
        follow(self._show, problems.changed)

    def _show(self) -> None:
        listed = self._problems.listed
        if listed[: len(self._shown)] != self._shown:
            self.list.clear()
            self._shown = []
            self._show_detail(None)
        for problem in listed[len(self._shown) :]:
            self._add(problem)

    def _add(self, problem: Problem) -> None:
        diagnostic = problem.diagnostic
        node = f"{diagnostic.node}: " if diagnostic.node else ""
        message = node + in_plain_words(diagnostic.message)
        step = problem.step.rpartition("/")[2]
        item = self.list.add_row(message, step, str(diagnostic.line or ""))
        icon = _ICONS.get(diagnostic.severity, QStyle.StandardPixmap.SP_MessageBoxInformation)
        item.setIcon(0, self.style().standardIcon(icon))
        item.setToolTip(1, tooltip(problem.step))
        self._shown.append(problem)
        current = self.list.currentItem()
        if not current or (diagnostic.severity == "error" != self._of(current).diagnostic.severity):
            self.list.setCurrentItem(item)

    def _of(self, item: QTreeWidgetItem) -> Problem:
        return self._shown[self.list.indexOfTopLevelItem(item)]

    def _choose(self, item: QTreeWidgetItem) -> None:
        self._problems.chosen.emit(self._of(item))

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
