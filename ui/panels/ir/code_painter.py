"""Paints rows of IR on a grid of characters."""

import re
import unicodedata
from dataclasses import dataclass

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QFont, QFontMetricsF, QPainter, QPalette

from passbench.engine.ir.columns import Columns
from passbench.engine.ir.diff import NO_LINE
from passbench.engine.ir.text import Position
from passbench.engine.ir.tokens import tokens
from passbench.ui.panels.ir.code_rows import CodeRows
from passbench.ui.widgets.labels import counted
from passbench.ui.widgets.theme import current_theme, tinted

# Colours need the text from the start of the line, unless that is further back than this.
_LOOK_BACK = 4000


@dataclass(frozen=True)
class Grid:
    """Sizes in pixels. They are fractions, since whole ones drift along a line."""

    advance: float
    height: float
    ascent: float
    gutter: float

    @staticmethod
    def of(font: QFont, line_count: int) -> "Grid":
        metrics = QFontMetricsF(font)
        advance = metrics.horizontalAdvance("0" * 100) / 100
        gutter = advance * (max(3, len(str(line_count))) + 3)
        return Grid(advance, round(metrics.height()) + 2, metrics.ascent() + 1, gutter)


@dataclass
class Marks:
    """What the user has picked out in a pane."""

    anchor: Position = Position(0, 0)  # noqa: RUF009
    cursor: Position = Position(0, 0)  # noqa: RUF009
    needle: str = ""
    line: int | None = None
    lines: frozenset[int] = frozenset()

    @property
    def selection(self) -> tuple[Position, Position]:
        return min(self.anchor, self.cursor), max(self.anchor, self.cursor)


class CodePainter:
    def __init__(
        self, painter: QPainter, palette: QPalette, grid: Grid, first_column: int, marks: Marks
    ) -> None:
        self._painter, self._palette, self._grid, self._marks = painter, palette, grid, marks
        self._theme = current_theme()
        self._width = painter.device().width()
        self._first = first_column
        self._last = first_column + int((self._width - grid.gutter) / grid.advance) + 1
        self._top, self._columns = 0.0, Columns("")

    def paint(self, rows: CodeRows, row: int, top: float) -> None:
        self._top = top
        theme, painter = self._theme, self._painter
        band = QRectF(0, top, self._width, self._grid.height)
        if count := rows.folding.folded_count(row):
            painter.fillRect(band, tinted(theme.muted, 26))
            self._draw(self._grid.gutter, f"… {counted(count, 'unchanged line')}", theme.muted)
            return
        number = rows.line_at(row)
        if number == NO_LINE:
            painter.fillRect(band, QBrush(tinted(theme.muted, 45), Qt.BrushStyle.BDiagPattern))
            return
        sign, self._columns = " ", rows.columns(number)
        if rows.is_changed(row):
            colour, sign = (theme.removed, "−") if rows.old else (theme.added, "+")
            painter.fillRect(band, tinted(colour, 30))
            for start, end in rows.changed_spans(row):
                self._fill(start, end, tinted(colour, 62))
        if number in self._marks.lines:
            painter.fillRect(band, tinted(theme.traced, 40))
            painter.fillRect(QRectF(0, top, 4, self._grid.height), theme.traced)
        if number == self._marks.line:
            painter.fillRect(band, tinted(theme.match, 110))
        digits = round(self._grid.gutter / self._grid.advance) - 2
        self._draw(0, f"{number + 1:>{digits}}{sign}", theme.muted)
        self._paint_line(number, rows.text.line(number))

    def _paint_line(self, number: int, line: str) -> None:
        first, last = self._columns.index_at(self._first), self._columns.index_at(self._last)
        if needle := self._marks.needle:
            # As in the search, only ASCII letters match in either case.
            pattern = re.compile(re.escape(needle), re.IGNORECASE | re.ASCII)
            for match in pattern.finditer(line, max(0, first - len(needle)), last + len(needle)):
                self._fill(*match.span(), self._theme.match)
        start, end = self._marks.selection
        if start != end and start.line <= number <= end.line:
            self._fill(
                start.column if number == start.line else 0,
                end.column if number == end.line else len(line) + 1,
                tinted(self._palette.highlight().color(), 100),
            )
        offset, plain = max(0, first - _LOOK_BACK), self._palette.text().color()
        for begin, stop, kind in tokens(line[offset : last + 40]):
            begin, stop = max(begin + offset, first), min(stop + offset, last)
            for span in self._columns.pieces(begin, stop) if begin < stop else ():
                self._draw_piece(line, *span, self._theme.tokens.get(kind, plain))

    def _draw_piece(self, line: str, start: int, end: int, colour: QColor) -> None:
        text = line[start:end]
        left, right = self._columns.cell_of(start), self._columns.cell_of(end)
        # Half of a wide character would reach into the line numbers.
        if text.isspace() or left < self._first:
            return
        if text.isascii() and text.isprintable():
            self._draw(self._x(left), text, colour)
            return
        if unicodedata.category(text[0]) == "Cc":
            text = "\N{REPLACEMENT CHARACTER}"
        # The glyph may come from another font, and must not reach into the next cell.
        room = (right - left) * self._grid.advance
        width = QFontMetricsF(self._painter.font()).horizontalAdvance(text)
        self._painter.save()
        self._painter.translate(self._x(left) + max(0, room - width) / 2, 0)
        self._painter.scale(room / width if width > room > 0 else 1, 1)
        self._draw(0, text, colour)
        self._painter.restore()

    def _x(self, cell: int) -> float:
        return self._grid.gutter + (cell - self._first) * self._grid.advance

    def _fill(self, start: int, end: int, colour: QColor) -> None:
        """Behind these characters of the line."""
        left = self._x(max(self._columns.cell_of(start), self._first))
        right = self._x(min(self._columns.cell_of(end), self._last))
        if left < right:
            self._painter.fillRect(QRectF(left, self._top, right - left, self._grid.height), colour)

    def _draw(self, x: float, text: str, colour: QColor) -> None:
        self._painter.setPen(colour)
        self._painter.drawText(QPointF(x, self._top + self._grid.ascent), text)
