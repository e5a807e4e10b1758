"""A read-only pane of IR. It touches only the lines on screen, so any size opens at once."""

import re
from collections.abc import Collection

from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import (
    QAction,
    QGuiApplication,
    QKeyEvent,
    QKeySequence,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
)
from PySide6.QtWidgets import QAbstractScrollArea, QFrame

from passbench.engine.ir.comparison import Comparison
from passbench.engine.ir.text import IrText, Position
from passbench.ui.panels.ir.code_painter import CodePainter, Grid, Marks
from passbench.ui.panels.ir.code_rows import CodeRows, Folding
from passbench.ui.widgets.theme import code_font, current_theme

_WORD = re.compile(r"[%@#^!]?[\w$.]+")
_MOST_REVEALED = 40


class CodeView(QAbstractScrollArea):
    unfolded = Signal()
    line_clicked = Signal(int)
    step_requested = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.setFont(code_font())
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.viewport().setCursor(Qt.CursorShape.IBeamCursor)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        for text, keys, slot in (
            ("Copy", QKeySequence.StandardKey.Copy, self.copy),
            ("Select All", QKeySequence.StandardKey.SelectAll, self.select_all),
        ):
            action = QAction(text, self)
            action.setShortcut(keys)
            action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
            action.triggered.connect(slot)
            self.addAction(action)
        self.marks = Marks()
        self.show_message("")

    def show_message(self, message: str) -> None:
        empty = Comparison(IrText(), [])
        self.message = message
        self.show_rows(CodeRows(empty, Folding(empty, False)), 0)

    def show_rows(self, rows: CodeRows, columns: int) -> None:
        self.rows, self._columns, policy = rows, columns, Qt.ScrollBarPolicy
        # The two panes of a diff stay aligned only if both have the bar.
        self.setHorizontalScrollBarPolicy(
            policy.ScrollBarAlwaysOn if columns else policy.ScrollBarAlwaysOff
        )
        self.marks = Marks(needle=self.marks.needle)
        self.grid = Grid.of(self.font(), len(rows.text))
        self.refresh()

    def refresh(self) -> None:
        size, grid = self.viewport().size(), self.grid
        for bar, total, page in (
            (self.verticalScrollBar(), len(self.rows), int(size.height() / grid.height)),
            (
                self.horizontalScrollBar(),
                self._columns,
                (size.width() - grid.gutter) / grid.advance,
            ),
        ):
            bar.setRange(0, max(0, total - int(page)))
            bar.setPageStep(max(1, int(page)))
        self.horizontalScrollBar().setSingleStep(4)
        self.viewport().update()

    def select(self, start: Position, end: Position) -> None:
        self.marks.anchor, self.marks.cursor = start, end
        self.viewport().update()

    def select_all(self) -> None:
        self.select(Position(0, 0), Position(len(self.rows.text), 0))

    def selected_text(self) -> str:
        return self.rows.text.between(*self.marks.selection)

    def copy(self) -> None:
        if text := self.selected_text():
            QGuiApplication.clipboard().setText(text)

    def go_to_line(self, line: int) -> None:
        """Mark a line, counted from 0, and bring it into view."""
        if 0 <= line < len(self.rows.text):
            self.marks.line = line
            self.select(Position(line, 0), Position(line, 0))
            self.reveal(Position(line, 0))

    def mark_lines(self, lines: Collection[int], shown: int | None) -> None:
        """Those of a source node. If one is to be `shown`, their folds open."""
        self.marks.lines = frozenset(line for line in lines if line < len(self.rows.text))
        if shown is not None and shown in self.marks.lines:
            nearest = sorted(self.marks.lines, key=lambda line: abs(line - shown))
            for line in nearest[:_MOST_REVEALED]:
                self._opened_row(line)
            self.select(Position(shown, 0), Position(shown, 0))
            self.reveal(Position(shown, 0))
        self.viewport().update()

    def go_to_marked_line(self, direction: int) -> None:
        """The next of a source node's lines from the cursor, going round at the ends."""
        if lines := sorted(self.marks.lines, reverse=direction < 0):
            here = self.marks.cursor.line
            self.go_to_line(next((n for n in lines if (n - here) * direction > 0), lines[0]))

    def reveal(self, position: Position, length: int = 0) -> None:
        row = self._opened_row(position.line)
        cell_of = self.rows.columns(position.line).cell_of
        left, right = cell_of(position.column), cell_of(position.column + length)
        for bar, start, end in (
            (self.verticalScrollBar(), row, row + 1),
            (self.horizontalScrollBar(), left, right),
        ):
            if start < bar.value() or end > bar.value() + bar.pageStep():
                bar.setValue(start - bar.pageStep() // 3)

    def paintEvent(self, event: QPaintEvent) -> None:
        area, height = self.viewport().rect(), self.grid.height
        with QPainter(self.viewport()) as painter:
            painter.fillRect(area, self.palette().base())
            if not len(self.rows):
                painter.setFont(QGuiApplication.font())
                painter.setPen(current_theme().muted)
                painter.drawText(area, Qt.AlignmentFlag.AlignCenter, self.message)
                return
            painter.setFont(self.font())
            top, column = self.verticalScrollBar().value(), self.horizontalScrollBar().value()
            code = CodePainter(painter, self.palette(), self.grid, column, self.marks)
            for row in range(top, min(len(self.rows), top + int(area.height() / height) + 1)):
                code.paint(self.rows, row, (row - top) * height)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.refresh()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.LeftButton or not len(self.rows):
            return
        row = self._row_at(event.position())
        if self.rows.folding.folded_count(row):
            self._unfold(row)
        position = self._position_at(event.position())
        extend = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        self.select(self.marks.anchor if extend else position, position)
        self.line_clicked.emit(position.line)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if not (event.buttons() & Qt.MouseButton.LeftButton and len(self.rows)):
            return
        point, area = event.position(), self.viewport().rect()
        for bar, at, size in (
            (self.verticalScrollBar(), point.y(), area.height()),
            (self.horizontalScrollBar(), point.x(), area.width()),
        ):
            bar.setValue(bar.value() + bar.singleStep() * ((at > size) - (at < 0)))
        self.select(self.marks.anchor, self._position_at(point))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if len(self.rows):
            at = self._position_at(event.position())
            for word in _WORD.finditer(self.rows.text.line(at.line)):
                if word.start() <= at.column <= word.end():
                    self.select(Position(at.line, word.start()), Position(at.line, word.end()))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, bar = event.key(), self.verticalScrollBar()
        shifted = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        if key in (Qt.Key.Key_Left, Qt.Key.Key_Right) and not shifted:
            self.step_requested.emit(-1 if key == Qt.Key.Key_Left else 1)
        elif key in (Qt.Key.Key_Home, Qt.Key.Key_End):
            bar.setValue(0 if key == Qt.Key.Key_Home else bar.maximum())
        else:
            super().keyPressEvent(event)

    def _opened_row(self, line: int) -> int:
        if self.rows.folding.folded_count(row := self.rows.row_of_line(line)):
            self._unfold(row)
        return self.rows.row_of_line(line)

    def _unfold(self, row: int) -> None:
        self.rows.folding.unfold(row)
        self.refresh()
        self.unfolded.emit()

    def _row_at(self, point: QPointF) -> int:
        row = self.verticalScrollBar().value() + int(point.y() // self.grid.height)
        return max(0, min(row, len(self.rows) - 1))

    def _position_at(self, point: QPointF) -> Position:
        line = self.rows.nearest_line(self._row_at(point))
        cell = self.horizontalScrollBar().value()
        cells_in = (point.x() - self.grid.gutter) / self.grid.advance
        return Position(line, self.rows.columns(line).nearest_gap(cell + cells_in))
