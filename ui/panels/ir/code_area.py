"""Lays out, scrolls and paints rows of IR. It touches only those on screen, whatever the size."""

from collections.abc import Iterator
from itertools import islice

from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QGuiApplication, QPainter, QPaintEvent, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QAbstractScrollArea, QFrame

from passbench.engine.ir.comparison import IrComparison
from passbench.engine.ir.text import NO_LINE, IrText, Position
from passbench.ui.panels.ir.code_painter import CodePainter, Grid, Marks
from passbench.ui.panels.ir.code_rows import CodeRows, rows_of
from passbench.ui.panels.ir.strips import Strip, wrapped
from passbench.ui.widgets.theme import code_font, current_theme

# In eighths of a degree: one notch of a wheel, and the part of it that scrolls a line.
_NOTCH, _LINE = 120, 40


class CodeArea(QAbstractScrollArea):
    """The scroll bar counts rows. A `partner` is the other side of a diff, with rows as tall."""

    refreshed = Signal()
    zoom_requested = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.setFont(code_font())
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.partner: CodeArea | None = None
        self.marks, self.wraps = Marks(), False
        # The strips of the top row that are scrolled out of view.
        self._skipped = self._turned = 0
        self.verticalScrollBar().valueChanged.connect(self._start_at_row)
        self.show_message("")

    def show_message(self, message: str) -> None:
        self.message = message
        self.show_rows(rows_of(IrComparison(IrText(), []))[1], 0)

    def show_rows(self, rows: CodeRows, columns: int) -> None:
        self.rows, self._columns, self._skipped = rows, columns, 0
        self.marks = Marks(needle=self.marks.needle)
        self.refresh()

    def set_zoom(self, points: int) -> None:
        self.setFont(code_font(points))
        self.refresh()

    def refresh(self) -> None:
        self.grid, policy = Grid.of(self.font(), len(self.rows.text)), Qt.ScrollBarPolicy
        # The two panes of a diff stay aligned only if both have the bar.
        scrolls = self._columns and not self.wraps
        self.setHorizontalScrollBarPolicy(
            policy.ScrollBarAlwaysOn if scrolls else policy.ScrollBarAlwaysOff
        )
        self.rows.fit_into(None if self.wraps else self._shared_width())
        across, down = self.horizontalScrollBar(), self.verticalScrollBar()
        across.setRange(0, max(0, self._columns - self._width()) if scrolls else 0)
        across.setPageStep(self._width())
        across.setSingleStep(4)
        last_top = self._top_to_show(len(self.rows) - 1, self._height())
        down.setRange(0, last_top)
        down.setPageStep(max(1, len(self.rows) - last_top if last_top else self._height()))
        self.viewport().update()
        self.refreshed.emit()

    def reveal(self, position: Position, length: int = 0) -> None:
        """Opens what hides it, and scrolls if it is out of view."""
        if self.rows.shown(position.line).short.hides(position.column, position.column + length):
            self.rows.show_whole(position.line)
        row, line = self.opened_row(position.line), self.rows.shown(position.line)
        left, right = line.cell_of(position.column), line.cell_of(position.column + length)
        self.scroll_across(left, right)
        number = max((s.number for s in self._own_strips(row) if s.first <= left), default=0)
        on_screen = islice(self._strips(), self._height())
        if not any((strip.row, strip.number) == (row, number) for strip in on_screen):
            self.verticalScrollBar().setValue(self._top_to_show(row, self._height() // 3 + 1))
            self._skip(0)
            self._scroll_by(number - self._height() // 3 if number >= self._height() else 0)

    def scroll_across(self, left: int, right: int) -> None:
        """So that these cells are in view."""
        bar = self.horizontalScrollBar()
        if left < bar.value() or right > bar.value() + bar.pageStep():
            bar.setValue(0 if right <= bar.pageStep() else left - bar.pageStep() // 3)

    def opened_row(self, line: int) -> int:
        if self.rows.folding.bring_in(self.rows.index_of_line(line)):
            self.refresh_both()
        if self.rows.folding.fold_at(row := self.rows.row_of_line(line)):
            self.rows.folding.unfold(row)
            self.refresh_both()
        return self.rows.row_of_line(line)

    def refresh_both(self) -> None:
        for area in filter(None, (self.partner, self)):
            area.refresh()

    def strip_at(self, point: QPointF) -> Strip:
        """The nearest one. There must be rows."""
        return list(islice(self._strips(), max(0, int(point.y() // self.grid.height)) + 1))[-1]

    def cell_at(self, strip: Strip, point: QPointF) -> float:
        cells_in = (point.x() - self.grid.gutter) / self.grid.advance - strip.indent
        return (
            min(strip.first + max(cells_in, 0), strip.last)
            if self.wraps
            else strip.first + cells_in
        )

    def paintEvent(self, event: QPaintEvent) -> None:
        area = self.viewport().rect()
        with QPainter(self.viewport()) as painter:
            painter.fillRect(area, self.palette().base())
            if not len(self.rows):
                painter.setFont(QGuiApplication.font())
                painter.setPen(current_theme().muted)
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(area, flags, self.message)
                return
            painter.setFont(self.font())
            code = CodePainter(painter, self.palette(), self.grid, self.rows, self.marks)
            for place, strip in enumerate(islice(self._strips(), self._height() + 1)):
                code.paint(strip, place * self.grid.height)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.refresh_both()

    def wheelEvent(self, event: QWheelEvent) -> None:
        zooms = bool(event.modifiers() & Qt.KeyboardModifier.ControlModifier)
        if not zooms and not (self.wraps and len(self.rows)):
            super().wheelEvent(event)
            return
        self._turned += event.angleDelta().y()
        unit = _NOTCH if zooms else _LINE
        steps = int(self._turned / unit)
        self._turned -= steps * unit
        if zooms:
            self.zoom_requested.emit(steps)
        else:
            self._scroll_by(-steps)

    def _scroll_by(self, strips: int) -> None:
        """A wrapped row can be taller than the pane, so the wheel moves by strips."""
        bar = self.verticalScrollBar()
        row, skipped = bar.value(), self._skipped + strips
        while skipped < 0 < row:
            row -= 1
            skipped += self._row_height(row)
        while row < bar.maximum() and skipped >= self._row_height(row):
            skipped -= self._row_height(row)
            row += 1
        if row == bar.maximum():
            skipped = min(skipped, self._row_height(row) - self._height())
        bar.setValue(row)
        self._skip(max(skipped, 0))

    def _start_at_row(self) -> None:
        self._skipped = 0

    def _skip(self, skipped: int) -> None:
        for area in filter(None, (self.partner, self)):
            area._skipped = skipped
            area.viewport().update()

    def _width(self) -> int:
        return max(8, int((self.viewport().width() - self.grid.gutter) / self.grid.advance))

    def _shared_width(self) -> int:
        """So that the two sides of a diff are shortened alike."""
        return min(area._width() for area in (self, self.partner) if area)

    def _height(self) -> int:
        return max(1, int(self.viewport().height() / self.grid.height))

    def _top_to_show(self, row: int, height: int) -> int:
        """The first row of those that end with this one, and fit in so many strips."""
        top = max(row, 0)
        height -= self._row_height(top) if len(self.rows) else height
        while top > 0 and (height := height - self._row_height(top - 1)) >= 0:
            top -= 1
        return top

    def _row_height(self, row: int) -> int:
        if not self.wraps:
            return 1
        aligned = self.partner and self.partner.rows.folding is self.rows.folding
        theirs = self.partner._own_strips(row) if self.partner and aligned else ()
        return max(len(self._own_strips(row)), len(theirs))

    def _own_strips(self, row: int) -> list[Strip]:
        has_text = self.wraps and len(self.rows) and not self.rows.folding.fold_at(row)
        if has_text and (line := self.rows.line_at(row)) != NO_LINE:
            return wrapped(row, self.rows.shown(line), self._width())
        first = self.horizontalScrollBar().value()
        return [Strip(row, 0, first, first + self._width() + 1)]

    def _strips(self) -> Iterator[Strip]:
        """From the top of the pane to the end of the text."""
        skipped = self._skipped
        for row in range(min(self.verticalScrollBar().value(), len(self.rows) - 1), len(self.rows)):
            own = self._own_strips(row)
            end = own[-1].last
            blank = [Strip(row, n, end, end) for n in range(len(own), self._row_height(row))]
            yield from [*own, *blank][skipped:] or own[-1:]
            skipped = 0
