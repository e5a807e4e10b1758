"""One pane of IR, or two side by side that scroll together."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QSplitter, QWidget

from passbench.app.session.reading import Reading
from passbench.engine.ir.comparison import IrComparison
from passbench.engine.ir.search import Needle
from passbench.engine.ir.text import Position
from passbench.ui.panels.ir.change_map import ChangeMap
from passbench.ui.panels.ir.code_rows import rows_of
from passbench.ui.panels.ir.code_view import CodeView
from passbench.ui.widgets.construction import column, row
from passbench.ui.widgets.labels import ElidedLabel

_ROWS_ABOVE_A_CHANGE = 4
_NO_LINES = "No op here comes from this layer. It may have been folded away, or into another."


class DiffView(QSplitter):
    """`rearranged` comes when it shows the same comparison in another way, without its marks."""

    step_requested = Signal(int)
    rearranged = Signal()

    def __init__(self, reading: Reading | None = None) -> None:
        super().__init__(Qt.Orientation.Horizontal, childrenCollapsible=False)
        self.comparison: IrComparison | None = None
        # The top row when a change was last gone to, and that change's row.
        self._change = (-1, 0)
        self._reading = reading = reading or Reading()
        self.before, self.after = CodeView(), CodeView()
        self.before_title, self.after_title = ElidedLabel(bold=True), ElidedLabel(bold=True)
        self.before.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        # With a bar that comes and goes, wrapped lines would never settle.
        self.after.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.map = ChangeMap(self.after)
        self._add_side(self.before, self.before_title, "IR before")
        self._add_side(self.after, self.after_title, "IR after", self.map)
        self.setSizes([1 << 16, 1 << 16])
        self.show_message("", "")
        for option in (reading.unified, reading.fold_unchanged, reading.fold_constants):
            option.changed.connect(self._rearrange)
        reading.fold_attributes.changed.connect(self._fold_attributes)
        reading.wrap.watch(self._wrap)

    @property
    def is_side_by_side(self) -> bool:
        return self.after.partner is not None

    @property
    def focused(self) -> CodeView:
        return self.before if self.before.hasFocus() else self.after

    def show_titles(self, shown: bool) -> None:
        for title in (self.before_title, self.after_title):
            title.setVisible(shown)

    def show_message(self, title: str, message: str) -> None:
        self.comparison = None
        self._show_before(False)
        self.after_title.setText(title)
        self.before.show_message("")
        self.after.show_message(message)

    def show_comparison(self, comparison: IrComparison) -> None:
        top = self.after.verticalScrollBar().value()
        self._arrange(comparison)
        self.after.verticalScrollBar().setValue(top if comparison.outside is None else 0)
        self.after.horizontalScrollBar().setValue(0)
        if changes := self.after.rows.folding.changes():
            self._show_change(changes[0])

    def change_count(self) -> int:
        return len(self.after.rows.folding.changes())

    def go_to_change(self, direction: int) -> None:
        """From the last one that was shown, unless the user has scrolled since."""
        top = self.after.verticalScrollBar().value()
        here = self._change[1] if self._change[0] == top else top + _ROWS_ABOVE_A_CHANGE
        changes = self.after.rows.folding.changes()
        if ahead := [row for row in changes if (row - here) * direction > 0]:
            self._show_change(ahead[0 if direction > 0 else -1])

    def find_text(self, needle: Needle, *, backward: bool = False, again: bool = True) -> int:
        """Select the next match, going round both panes. Returns how many there are in all."""
        views = [self.after, self.before]
        for view in views:
            view.marks.needle = needle
            view.viewport().update()
        if self.before.marks.anchor != self.before.marks.cursor:
            views.reverse()
        count = sum(needle.count(view.rows.text) for view in views)
        here = views[0].marks.selection[1 if again and not backward else 0]
        for view, start in ((views[0], here), (views[1], None), (views[0], None)):
            text = view.rows.text
            edge = Position(len(text) if backward else 0, 0)
            if found := count and needle.find(text, start or edge, backward):
                for each in views:
                    each.select(Position(0, 0), Position(0, 0))
                first, last = found
                view.select(first, last)
                view.has_cursor = True
                view.reveal(first, last.column - first.column if last.line == first.line else 1)
                break
        return count

    def _add_side(self, view: CodeView, title: ElidedLabel, name: str, *beside: QWidget) -> None:
        side, body = QWidget(), row(view, *beside)
        layout = column(side, 0)
        title.setContentsMargins(8, 2, 8, 4)
        layout.addWidget(title)
        layout.addLayout(body)
        self.addWidget(side)
        view.setAccessibleName(name)
        view.verticalScrollBar().valueChanged.connect(self._scroll_together)
        view.horizontalScrollBar().valueChanged.connect(self._scroll_together)
        view.step_requested.connect(self.step_requested)
        view.zoom_requested.connect(lambda points: self._reading.zoom_by(points))
        self._reading.zoom.watch(view.set_zoom)

    def _scroll_together(self, value: int) -> None:
        if self.is_side_by_side:
            views = (self.before, self.after)
            is_down = any(self.sender() is view.verticalScrollBar() for view in views)
            for view in views:
                (view.verticalScrollBar() if is_down else view.horizontalScrollBar()).setValue(
                    value
                )

    def _arrange(self, comparison: IrComparison) -> None:
        self.comparison, self._change, reading = comparison, (-1, 0), self._reading
        old, new = rows_of(
            comparison,
            as_one=reading.unified.value,
            unchanged=reading.fold_unchanged.value,
            constants=reading.fold_constants.value,
        )
        columns = max(comparison.after.width, comparison.before.width if comparison.before else 0)
        self.before.partner = self.after.partner = None
        for view, rows in ((self.before, old), (self.after, new)):
            if rows is None:
                view.show_message("")
            else:
                rows.fold_attributes(reading.fold_attributes.value)
                view.show_rows(rows, columns)
        is_limited = comparison.outside is not None
        self.after.message = _NO_LINES if is_limited and not len(new.folding) else ""
        self._show_before(old is not None and not self.after.message)
        self.after.refresh_both()

    def _rearrange(self) -> None:
        """The line at the top stays there."""
        if not self.comparison:
            return
        rows, bar, top = self.after.rows, self.after.verticalScrollBar(), None
        if len(rows):
            lines = range(rows.nearest_line(bar.value()), len(rows.text))
            top = next((n for is_old, n in map(rows.source_of, lines) if not is_old), None)
        self._arrange(self.comparison)
        if top is not None:
            rows = self.after.rows
            self._scroll_to(rows.row_of_line(rows.lines_of(False, [top])[0]))
        self.rearranged.emit()

    def _fold_attributes(self) -> None:
        for view in (self.before, self.after):
            view.rows.fold_attributes(self._reading.fold_attributes.value)
        self.after.refresh_both()

    def _wrap(self, on: bool) -> None:
        for view in (self.before, self.after):
            view.wraps = on
        for view in (self.before, self.after):
            view.refresh()

    def _show_before(self, shown: bool) -> None:
        side = self.widget(0)
        assert side
        self.before.partner, self.after.partner = (
            (self.after, self.before) if shown else (None, None)
        )
        side.setVisible(shown)

    def _scroll_to(self, top: int) -> None:
        for view in (self.before, self.after):
            view.verticalScrollBar().setValue(top)

    def _show_change(self, row: int) -> None:
        self._scroll_to(row - (1 if self.after.wraps else _ROWS_ABOVE_A_CHANGE))
        self._change = self.after.verticalScrollBar().value(), row
        self.after.horizontalScrollBar().setValue(0)
