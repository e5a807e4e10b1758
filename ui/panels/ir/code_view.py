"""A read-only pane of IR, in which the user selects, folds, and follows names."""

import re
from collections import defaultdict
from collections.abc import Collection

from PySide6.QtCore import QEvent, QPoint, QPointF, Qt, Signal
from PySide6.QtGui import (
    QAction,
    QGuiApplication,
    QHelpEvent,
    QKeyEvent,
    QKeySequence,
    QMouseEvent,
)

from passbench.engine.ir.names import Occurrences, occurrences
from passbench.engine.ir.structure import enclosing_region, opens_region, region_end
from passbench.engine.ir.text import NO_LINE, Position
from passbench.ui.panels.ir.code_area import CodeArea
from passbench.ui.panels.ir.code_rows import CodeRows
from passbench.ui.panels.ir.folding import Fold

_WORD = re.compile(r"[%@#^!]?[\w$.]+")
_MOST_REVEALED = 40


class CodeView(CodeArea):
    """Its signals and `go_to_line` count the lines of the new text, also in a unified diff."""

    line_clicked = Signal(int)
    step_requested = Signal(int)
    hovered = Signal(object, QPoint)

    def __init__(self) -> None:
        super().__init__()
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

    def show_rows(self, rows: CodeRows, columns: int) -> None:
        self._way_back: list[Position] = []
        self.has_cursor = False
        super().show_rows(rows, columns)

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

    @property
    def cursor_line(self) -> int | None:
        """In the new text, if the user has put the cursor there."""
        if not self.has_cursor or self.marks.cursor.line >= len(self.rows.text):
            return None
        is_old, line = self.rows.source_of(self.marks.cursor.line)
        return None if is_old else line

    def go_to_line(self, line: int) -> None:
        """Mark a line, counted from 0, and bring it into view."""
        if 0 <= line < len(self.rows.side(old=False)):
            self._go_to(Position(self.rows.lines_of(False, [line])[0], 0))

    def mark_lines(self, lines: Collection[int], shown: int | None) -> None:
        """Those of a source node. If one is to be `shown`, their folds open."""
        known = [line for line in lines if line < len(self.rows.side(old=False))]
        own = dict(zip(known, self.rows.lines_of(False, known), strict=True))
        self.marks.lines = frozenset(own.values())
        if shown in own:
            for line in sorted(own, key=lambda line: abs(line - shown))[:_MOST_REVEALED]:
                self.opened_row(own[line])
            self._put_cursor(Position(own[shown], 0))
        self.refresh()

    def go_to_marked_line(self, direction: int) -> None:
        """The next of a source node's lines from the cursor, going round at the ends."""
        if lines := sorted(self.marks.lines, reverse=direction < 0):
            here = self.marks.cursor.line
            self._go_to(
                Position(next((n for n in lines if (n - here) * direction > 0), lines[0]), 0)
            )

    def name_at(self, position: Position) -> Occurrences | None:
        """Its places are in the text of the side that the position is on."""
        if position.line >= len(self.rows.text):
            return None
        is_old, line = self.rows.source_of(position.line)
        return occurrences(self.rows.side(is_old), Position(line, position.column))

    def go_to_definition(self) -> None:
        if definition := self.marks.definition:
            self._way_back.append(self.marks.cursor)
            self._put_cursor(definition, len(self.marks.name))

    def go_back(self) -> None:
        if self._way_back:
            self._mark_name(place := self._way_back.pop())
            self._put_cursor(place, 1)

    def go_to_use(self, direction: int) -> None:
        """Of the marked name, going round at the ends."""
        places = [Position(n, c) for n, columns in self.marks.places.items() for c in columns]
        here, width = self.marks.cursor, len(self.marks.name)
        others = [
            p for p in places if p.line != here.line or not 0 <= here.column - p.column < width
        ]
        if ordered := sorted(others, reverse=direction < 0):
            ahead = (place for place in ordered if (place > here) == (direction > 0))
            self._put_cursor(next(ahead, ordered[0]), width)

    def fold_at_cursor(self) -> None:
        """The region that the cursor's line opens, or else the one around it."""
        if self.has_cursor and (line := self.marks.cursor.line) < len(self.rows.text):
            is_old, number = self.rows.source_of(line)
            side = self.rows.side(is_old)
            start = number if opens_region(side.line(number)) else enclosing_region(side, number)
            if start is not None:
                self._put_cursor(Position(self.rows.lines_of(is_old, [start])[0], 0))
                self._toggle_region(self.marks.cursor.line)

    def fold_functions(self) -> None:
        """Each function's and kernel's body."""
        after = self.rows.side(old=False)
        starts = [symbol.line for symbol in self.rows.comparison.symbols]
        self._fold(False, [(line, region_end(after, line)) for line in starts])

    def unfold_all(self) -> None:
        self.rows.folding.unfold_all()
        self.refresh_both()

    def viewportEvent(self, event: QEvent) -> bool:
        if not isinstance(event, QHelpEvent):
            return super().viewportEvent(event)
        self.hovered.emit(self._character_at(QPointF(event.pos())), event.globalPos())
        return True

    def mousePressEvent(self, event: QMouseEvent) -> None:
        is_left, point = event.button() == Qt.MouseButton.LeftButton, event.position()
        # The context menu acts on what is under the pointer, unless there is a selection to copy.
        if not len(self.rows) or not (is_left or self.marks.anchor == self.marks.cursor):
            return
        if is_left and self._open_or_fold(point):
            return
        position, self.has_cursor = self._position_at(point), True
        extend = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        self.select(self.marks.anchor if extend else position, position)
        self._mark_name(self._character_at(point))
        if (line := self.cursor_line) is not None:
            self.line_clicked.emit(line)
        if is_left and event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.go_to_definition()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.BackButton:
            self.go_back()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        is_jump = event.modifiers() & Qt.KeyboardModifier.ControlModifier
        if is_jump or not (event.buttons() & Qt.MouseButton.LeftButton and self.has_cursor):
            return
        point, area = event.position(), self.viewport().rect()
        for bar, at, size in (
            (self.verticalScrollBar(), point.y(), area.height()),
            (self.horizontalScrollBar(), point.x(), area.width()),
        ):
            bar.setValue(bar.value() + bar.singleStep() * ((at > size) - (at < 0)))
        self.select(self.marks.anchor, self._position_at(point))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if len(self.rows) and not self._open_or_fold(event.position()):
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

    def _go_to(self, position: Position) -> None:
        self.marks.line = position.line
        self._put_cursor(position)

    def _put_cursor(self, position: Position, length: int = 0) -> None:
        self.has_cursor = True
        self.select(position, position)
        self.reveal(position, length)

    def _mark_name(self, position: Position | None) -> None:
        found, marks = self.name_at(position) if position else None, self.marks
        marks.name, marks.places, marks.definition = "", defaultdict(list), None
        if found and position:
            is_old, marks.name = self.rows.source_of(position.line)[0], found.name
            lines = self.rows.lines_of(is_old, [place.line for place in found.places])
            for line, place in zip(lines, found.places, strict=True):
                # An unchanged line of a unified diff has the new side's names.
                if self.rows.source_of(line)[0] == is_old:
                    marks.places[line].append(place.column)
                if place == found.definition:
                    marks.definition = Position(line, place.column)
        self.refresh()

    def _open_or_fold(self, point: QPointF) -> bool:
        """Whether the click was on a fold, on a region's arrow, or on a folded attribute."""
        row = self.strip_at(point).row
        line, at = self.rows.line_at(row), self._character_at(point)
        if self.rows.folding.fold_at(row):
            self.rows.folding.unfold(row)
        elif line != NO_LINE and point.x() < self.grid.gutter:
            if not opens_region(self.rows.text.line(line)):
                return False
            self._toggle_region(line)
        elif at and self.rows.shown(at.line).short.hides(at.column, at.column + 1):
            self.rows.show_whole(at.line)
        else:
            return False
        self.has_cursor = False
        self.refresh_both()
        return True

    def _toggle_region(self, line: int) -> None:
        if self.rows.folding.fold_at(below := self.rows.row_of_line(line) + 1) is Fold.REGION:
            self.rows.folding.unfold(below)
            self.refresh_both()
        else:
            is_old, number = self.rows.source_of(line)
            self._fold(is_old, [(number, region_end(self.rows.side(is_old), number))])

    def _fold(self, is_old: bool, regions: list[tuple[int, int]]) -> None:
        lines = self.rows.lines_of(is_old, [line for region in regions for line in region])
        indexes = [self.rows.index_of_line(line) for line in lines]
        insides = zip((index + 1 for index in indexes[::2]), indexes[1::2], strict=True)
        self.rows.folding.fold_regions(list(insides))
        self.refresh_both()

    def _position_at(self, point: QPointF) -> Position:
        """The nearest gap between two characters."""
        strip = self.strip_at(point)
        line = self.rows.shown(number := self.rows.nearest_line(strip.row))
        index = line.columns.nearest_gap(self.cell_at(strip, point))
        return Position(number, line.short.column_at(index))

    def _character_at(self, point: QPointF) -> Position | None:
        if not len(self.rows) or point.x() < self.grid.gutter:
            return None
        strip = self.strip_at(point)
        if self.rows.folding.fold_at(strip.row) or (number := self.rows.line_at(strip.row)) < 0:
            return None
        line = self.rows.shown(number)
        index = line.columns.index_at(self.cell_at(strip, point))
        return (
            Position(number, line.short.column_at(index)) if index < len(line.short.text) else None
        )
