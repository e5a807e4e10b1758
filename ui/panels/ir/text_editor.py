"""An editor of MLIR or ONNX text, with colours, line numbers, and errors in their places."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import (
    QKeyEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QSyntaxHighlighter,
    QTextCharFormat,
    QTextCursor,
    QWheelEvent,
)
from PySide6.QtWidgets import QFrame, QPlainTextEdit, QTextEdit, QWidget

from passbench.app.session.model_text import TextProblem
from passbench.app.session.reading import Reading
from passbench.engine.ir.tokens import tokens
from passbench.ui.widgets.theme import code_font, current_theme, tinted

# The rest of a longer line is weights.
_COLOURED_COLUMNS = 2000


class _Colours(QSyntaxHighlighter):
    def highlightBlock(self, text: str) -> None:
        colours = current_theme().tokens
        for start, end, kind in tokens(text[:_COLOURED_COLUMNS]):
            if kind in colours:
                self.setFormat(start, end - start, colours[kind])


@dataclass(frozen=True)
class Language:
    """The line after one that ends with the `opener` gets another `indent`."""

    colours: type[QSyntaxHighlighter]
    indent: str
    opener: str


IR = Language(_Colours, "  ", "{")


class _Gutter(QWidget):
    def __init__(self, editor: "TextEditor") -> None:
        super().__init__(editor)
        self._editor = editor

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), self._editor.palette().base())
            self._editor.paint_numbers(painter, self.width())


class TextEditor(QPlainTextEdit):
    """Lines outside `focus`, such as the other cases of a lit test, have paler numbers."""

    def __init__(self, reading: Reading) -> None:
        super().__init__()
        self.setAccessibleName("The model's text")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.focus: range | None = None
        self._reading = reading
        self._problems: Sequence[TextProblem] = ()
        self._language = IR
        self._colours = IR.colours(self.document())
        self._gutter = _Gutter(self)
        self.blockCountChanged.connect(self._place_gutter)
        self.updateRequest.connect(lambda: self._gutter.update())
        reading.zoom.watch(self._zoom)
        reading.wrap.watch(self._wrap)

    def set_language(self, language: Language) -> None:
        if language != self._language:
            self._colours.setDocument(None)
            self._colours.deleteLater()
            self._language = language
            self._colours = language.colours(self.document())

    def replace_text(self, text: str) -> None:
        """Undo can take it back."""
        if text != self.exact_text():
            cursor, top = QTextCursor(self.document()), self.verticalScrollBar().value()
            cursor.select(QTextCursor.SelectionType.Document)
            cursor.insertText(text)
            self.verticalScrollBar().setValue(top)

    def exact_text(self) -> str:
        """`toPlainText` would turn a no-break space in a name into a plain one."""
        return self.document().toRawText().replace("\N{PARAGRAPH SEPARATOR}", "\n")

    def go_to(self, line: int, column: int = 0, *, at_top: bool = False) -> None:
        """Both count from 0."""
        self.setTextCursor(self._cursor_at(line, column))
        if at_top:
            self.verticalScrollBar().setValue(self.textCursor().block().firstLineNumber())

    def show_problems(self, problems: Sequence[TextProblem]) -> None:
        self._problems, selections = [each for each in problems if each.line], []
        for problem in self._problems:
            colour = current_theme().error if problem.is_error else current_theme().warning
            band, word = QTextEdit.ExtraSelection(), QTextEdit.ExtraSelection()
            band.cursor = self._cursor_at(problem.line - 1, 0)
            band.format.setBackground(tinted(colour, 28))
            band.format.setProperty(QTextCharFormat.Property.FullWidthSelection, True)
            cursor = self._cursor_at(problem.line - 1, max(problem.column - 1, 0))
            rest = re.match(r"[%@#!^]?[\w.$]+|.", cursor.block().text()[cursor.positionInBlock() :])
            # An error at the end of a line is shown on its last character.
            cursor.setPosition(
                max(cursor.position() + (len(rest[0]) if rest else -1), 0),
                cursor.MoveMode.KeepAnchor,
            )
            word.cursor = cursor
            word.format.setUnderlineStyle(QTextCharFormat.UnderlineStyle.WaveUnderline)
            word.format.setUnderlineColor(colour)
            selections += [band, word]
        self.setExtraSelections(selections)
        self._gutter.update()

    def paint_numbers(self, painter: QPainter, width: int) -> None:
        theme, block = current_theme(), self.firstVisibleBlock()
        faulty = {each.line - 1 for each in self._problems if each.is_error}
        painter.setFont(self.font())
        while block.isValid():
            top = round(self.blockBoundingGeometry(block).translated(self.contentOffset()).top())
            if top > self.height():
                return
            number = block.blockNumber()
            is_pale = self.focus is not None and number not in self.focus
            painter.setPen(
                theme.error if number in faulty else tinted(theme.muted, 90 if is_pale else 255)
            )
            box = QRect(0, top, width - 8, self.fontMetrics().height())
            painter.drawText(box, Qt.AlignmentFlag.AlignRight, str(number + 1))
            if self.focus is not None and not is_pale:
                painter.fillRect(
                    0, top, 3, round(self.blockBoundingRect(block).height()), theme.accent
                )
            block = block.next()

    def restyle(self) -> None:
        self._colours.rehighlight()
        self.show_problems(self._problems)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        cursor, is_plain = (
            self.textCursor(),
            not event.modifiers() & Qt.KeyboardModifier.ControlModifier,
        )
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and is_plain:
            before = cursor.block().text()[: cursor.positionInBlock()]
            indent = before[: len(before) - len(before.lstrip())]
            opens_block = before.endswith(self._language.opener)
            self.insertPlainText("\n" + indent + (self._language.indent if opens_block else ""))
            self.ensureCursorVisible()
        elif event.key() == Qt.Key.Key_Tab and is_plain and not cursor.hasSelection():
            self.insertPlainText(self._language.indent)
        else:
            super().keyPressEvent(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self._reading.zoom_by(round(event.angleDelta().y() / 120))
        else:
            super().wheelEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._place_gutter()

    def _cursor_at(self, line: int, column: int) -> QTextCursor:
        block = self.document().findBlockByNumber(min(line, self.blockCount() - 1))
        cursor = QTextCursor(block)
        cursor.setPosition(block.position() + min(column, block.length() - 1))
        return cursor

    def _zoom(self, points: int) -> None:
        self.setFont(code_font(points))
        self._place_gutter()

    def _wrap(self, on: bool) -> None:
        self.setLineWrapMode(self.LineWrapMode.WidgetWidth if on else self.LineWrapMode.NoWrap)

    def _place_gutter(self) -> None:
        digits = max(3, len(str(self.blockCount())))
        width = self.fontMetrics().horizontalAdvance("0" * (digits + 1)) + 12
        self.setViewportMargins(width, 0, 0, 0)
        self._gutter.setGeometry(0, 0, width, self.viewport().height())
