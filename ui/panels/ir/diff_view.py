"""One pane of IR, or two side by side that scroll together."""

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QSplitter, QWidget

from passbench.engine.ir.comparison import Comparison
from passbench.engine.ir.text import Position
from passbench.ui.panels.ir.code_rows import CodeRows, Folding
from passbench.ui.panels.ir.code_view import CodeView
from passbench.ui.widgets.construction import column
from passbench.ui.widgets.labels import ElidedLabel

_ROWS_ABOVE_A_CHANGE = 4


class DiffView(QSplitter):
    step_requested = Signal(int)

    def __init__(self) -> None:
        super().__init__(Qt.Orientation.Horizontal, childrenCollapsible=False)
        self.comparison: Comparison | None = None
        self.before, self.after = CodeView(), CodeView()
        self.before_title, self.after_title = ElidedLabel(bold=True), ElidedLabel(bold=True)
        self.before.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        for view, other, title, name in (
            (self.before, self.after, self.before_title, "IR before"),
            (self.after, self.before, self.after_title, "IR after"),
        ):
            side = QWidget()
            layout = column(side, 0)
            title.setContentsMargins(8, 2, 8, 4)
            layout.addWidget(title)
            layout.addWidget(view)
            self.addWidget(side)
            view.setAccessibleName(name)
            view.verticalScrollBar().valueChanged.connect(other.verticalScrollBar().setValue)
            view.horizontalScrollBar().valueChanged.connect(other.horizontalScrollBar().setValue)
            view.unfolded.connect(other.refresh)
            view.step_requested.connect(self.step_requested)
        self.setSizes([1 << 16, 1 << 16])
        self.show_message("", "")

    def show_message(self, title: str, message: str) -> None:
        self.comparison = None
        self._show_before(False)
        self.after_title.setText(title)
        self.before.show_message("")
        self.after.show_message(message)

    def show_comparison(self, comparison: Comparison, fold: bool) -> None:
        self.comparison = comparison
        folding, top = Folding(comparison, fold), self.after.verticalScrollBar().value()
        columns = max(comparison.after.width, comparison.before.width if comparison.before else 0)
        self._show_before(comparison.diff is not None)
        self.before.show_rows(CodeRows(comparison, folding, old=True), columns)
        self.after.show_rows(CodeRows(comparison, folding), columns)
        changes = self._changes()
        top = changes[0] - _ROWS_ABOVE_A_CHANGE if changes else top
        for view in (self.before, self.after):
            view.verticalScrollBar().setValue(top)

    def change_count(self) -> int:
        return len(self._changes())

    def go_to_change(self, direction: int) -> None:
        bar = self.after.verticalScrollBar()
        here = bar.value() + _ROWS_ABOVE_A_CHANGE
        ahead = [row for row in self._changes() if (row - here) * direction > 0]
        if ahead:
            bar.setValue(ahead[0 if direction > 0 else -1] - _ROWS_ABOVE_A_CHANGE)

    def find_text(self, needle: str, *, backward: bool = False, again: bool = True) -> int:
        """Select the next match, going round both panes. Returns how many there are in all."""
        views = [self.after, self.before]
        for view in views:
            view.marks.needle = needle
            view.viewport().update()
        if self.before.marks.anchor != self.before.marks.cursor:
            views.reverse()
        here = views[0].marks.selection[1 if again and not backward else 0]
        for view, start in ((views[0], here), (views[1], None), (views[0], None)):
            text = view.rows.text
            edge = Position(len(text) if backward else 0, 0)
            if found := text.find(needle, start or edge, backward):
                for each in views:
                    each.select(Position(0, 0), Position(0, 0))
                view.select(found, Position(found.line, found.column + len(needle)))
                view.reveal(found, len(needle))
                break
        return sum(view.rows.text.count(needle) for view in views)

    def _show_before(self, shown: bool) -> None:
        side = self.widget(0)
        assert side
        side.setVisible(shown)

    def _changes(self) -> list[int]:
        """The first row of each run of changed rows."""
        if not self.comparison or not self.comparison.diff:
            return []
        starts = np.flatnonzero(np.diff(self.comparison.diff.changed.astype(int), prepend=0) == 1)
        return self.after.rows.folding.rows_of(starts)
