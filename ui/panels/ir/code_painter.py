"""Paints rows of IR on a grid of characters."""

import unicodedata
from dataclasses import dataclass, field

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QFont, QFontMetricsF, QPainter, QPalette, QPen

from passbench.engine.ir.diff import NO_LINE
from passbench.engine.ir.search import Needle
from passbench.engine.ir.structure import opens_region
from passbench.engine.ir.text import Position
from passbench.engine.ir.tokens import tokens
from passbench.ui.panels.ir.code_rows import CodeRows, ShownLine
from passbench.ui.panels.ir.folding import Fold
from passbench.ui.panels.ir.strips import Strip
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
        gutter = advance * (max(3, len(str(line_count))) + 4)
        return Grid(advance, round(metrics.height()) + 1, metrics.ascent() + 0.5, gutter)


@dataclass
class Marks:
    """What the user has picked out in a pane.

    `lines` are those of a source node. `name` is at the columns that `places` has for each line.
    """

    anchor: Position = Position(0, 0)  # noqa: RUF009
    cursor: Position = Position(0, 0)  # noqa: RUF009
    needle: Needle = field(default_factory=Needle)
    line: int | None = None
    lines: frozenset[int] = frozenset()
    name: str = ""
    places: dict[int, list[int]] = field(default_factory=dict)
    definition: Position | None = None

    @property
    def selection(self) -> tuple[Position, Position]:
        return min(self.anchor, self.cursor), max(self.anchor, self.cursor)


class CodePainter:
    def __init__(
        self, painter: QPainter, palette: QPalette, grid: Grid, rows: CodeRows, marks: Marks
    ) -> None:
        self._painter, self._palette, self._grid = painter, palette, grid
        self._rows, self._marks, self._theme = rows, marks, current_theme()
        self._width = painter.device().width()
        self._top, self._strip = 0.0, Strip(0, 0, 0, 0)

    def paint(self, strip: Strip, top: float) -> None:
        self._top, self._strip = top, strip
        theme, painter, rows = self._theme, self._painter, self._rows
        band = QRectF(0, top, self._width, self._grid.height)
        if not strip.number and rows.folding.follows_hidden(strip.row):
            painter.setPen(QPen(theme.muted, 0, Qt.PenStyle.DotLine))
            painter.drawLine(band.topLeft(), band.topRight())
        if rows.folding.fold_at(strip.row):
            painter.fillRect(band, tinted(theme.muted, 26))
            self._draw(self._grid.gutter, rows.folding.label(strip.row), theme.muted)
            return
        number = rows.line_at(strip.row)
        if number == NO_LINE:
            painter.fillRect(band, QBrush(tinted(theme.muted, 45), Qt.BrushStyle.BDiagPattern))
            return
        sign, line, (is_old, own_number) = " ", rows.shown(number), rows.source_of(number)
        if rows.is_changed(strip.row):
            colour, sign = (theme.removed, "−") if is_old else (theme.added, "+")
            painter.fillRect(band, tinted(colour, 30))
            for span in line.changes:
                painter.fillRect(self._box(line, *span), tinted(colour, 62))
        if number in self._marks.lines:
            painter.fillRect(band, tinted(theme.traced, 40))
            painter.fillRect(QRectF(0, top, 4, self._grid.height), theme.traced)
        if number == self._marks.line:
            painter.fillRect(band, tinted(theme.match, 110))
        if not strip.number:
            digits = round(self._grid.gutter / self._grid.advance - 3)
            self._draw(0, f"{own_number + 1:>{digits}}{sign}", theme.muted)
            if opens_region(line.short.line):
                self._paint_arrow(rows.folding.fold_at(strip.row + 1) is Fold.REGION)
        if strip.first < strip.last:
            self._paint_marks(number, line)
            self._paint_text(line)
        if rows.is_outside(strip.row):
            painter.fillRect(band, tinted(self._palette.base().color(), 140))

    def _paint_arrow(self, folded: bool) -> None:
        size = self._grid.advance * 0.4
        centre = QPointF(
            self._grid.gutter - self._grid.advance * 1.2, self._top + self._grid.height / 2
        )
        corners = ((-0.5, -1), (0.6, 0), (-0.5, 1)) if folded else ((-1, -0.5), (0, 0.6), (1, -0.5))
        self._painter.save()
        self._painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        self._painter.setPen(QPen(tinted(self._theme.muted, 255 if folded else 150), 1.2))
        self._painter.drawPolyline([centre + QPointF(x, y) * size for x, y in corners])
        self._painter.restore()

    def _paint_marks(self, number: int, line: ShownLine) -> None:
        painter, marks, theme = self._painter, self._marks, self._theme
        for span in line.short.hidden:
            painter.fillRect(self._box(line, *span).adjusted(0, 2, 0, -2), tinted(theme.muted, 70))
        for span in marks.needle.spans_in(line.short.line):
            painter.fillRect(self._box(line, *span), theme.match)
        for column in marks.places.get(number, ()):
            if (box := self._box(line, column, column + len(marks.name))).isValid():
                is_definition = marks.definition == Position(number, column)
                painter.fillRect(box, tinted(theme.named, 110 if is_definition else 50))
                painter.setPen(QPen(theme.named, 0))
                painter.drawRect(box.adjusted(0, 0, 0, -1))
        start, end = marks.selection
        if start != end and start.line <= number <= end.line:
            first = start.column if number == start.line else 0
            last = end.column if number == end.line else len(line.short.line) + 1
            colour = tinted(self._palette.highlight().color(), 100)
            painter.fillRect(self._box(line, first, last), colour)

    def _paint_text(self, line: ShownLine) -> None:
        text, columns = line.short.text, line.columns
        first, last = columns.index_at(self._strip.first), columns.index_at(self._strip.last)
        offset, plain = max(0, first - _LOOK_BACK), self._palette.text().color()
        for begin, stop, kind in tokens(text[offset : last + 40]):
            begin, stop = max(begin + offset, first), min(stop + offset, last)
            for start, end in columns.pieces(begin, stop) if begin < stop else ():
                cells = columns.cell_of(start), columns.cell_of(end)
                self._draw_piece(text[start:end], *cells, self._theme.tokens.get(kind, plain))

    def _draw_piece(self, text: str, left: int, right: int, colour: QColor) -> None:
        # Half of a wide character would reach into the line numbers.
        if text.isspace() or left < self._strip.first:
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
        strip = self._strip
        return self._grid.gutter + (cell - strip.first + strip.indent) * self._grid.advance

    def _box(self, line: ShownLine, start: int, end: int) -> QRectF:
        """Behind the part of these columns that is in the strip. It is empty if none is."""
        left = self._x(max(line.cell_of(start), self._strip.first))
        right = self._x(min(max(line.cell_of(end), line.cell_of(start) + 1), self._strip.last))
        return (
            QRectF(left, self._top, right - left, self._grid.height) if left < right else QRectF()
        )

    def _draw(self, x: float, text: str, colour: QColor) -> None:
        self._painter.setPen(colour)
        self._painter.drawText(QPointF(x, self._top + self._grid.ascent), text)
