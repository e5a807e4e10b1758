"""An editor for the user's own pass, beside what the pass has printed."""

from PySide6.QtCore import QEvent, QObject
from PySide6.QtGui import QKeyEvent, QKeySequence, QTextCursor
from PySide6.QtWidgets import QPlainTextEdit, QPushButton, QWidget

from passbench.app.session.observers import follow
from passbench.app.session.pass_code import PassCode
from passbench.app.session.reading import Reading
from passbench.ui.panels.ir.text_editor import IR, Language, TextEditor
from passbench.ui.panels.passes.python_colours import PythonColours
from passbench.ui.widgets.construction import beside, column, having, row
from passbench.ui.widgets.labels import ElidedLabel, tooltip
from passbench.ui.widgets.theme import current_theme

_PYTHON = Language(PythonColours, "    ", ":")


class PassCodePanel(QWidget):
    """It saves when the editor loses the focus too, so that no other program's save is undone."""

    def __init__(self, code: PassCode, reading: Reading) -> None:
        super().__init__()
        self._code = code
        self.editor = having(TextEditor(reading), accessibleName="The pass's code")
        self.output = having(
            QPlainTextEdit(),
            readOnly=True,
            accessibleName="What the pass printed",
            placeholderText="What the pass prints shows here.",
        )
        self._printed = ""
        self.output.setFont(self.editor.font())
        self.title, self.message = ElidedLabel(bold=True), ElidedLabel()
        self.save = having(QPushButton("Save and Build"), toolTip="Ctrl+S in the editor")
        layout = column(self, 4, (6, 4, 6, 4))
        layout.addLayout(bar := row(self.title, self.message, self.save))
        bar.setStretch(0, 1)
        bar.setStretch(1, 3)
        layout.addWidget(beside((self.editor, 5), (self.output, 2)), 1)
        self.setFocusProxy(self.editor)
        follow(self._show_file, code.opened)
        code.text.watch(self.editor.replace_text)
        self.editor.textChanged.connect(lambda: code.text.set(self.editor.exact_text()))
        self.editor.installEventFilter(self)
        self.save.clicked.connect(code.save)
        code.is_edited.watch(self.save.setEnabled)
        code.printed.watch(self._show_printed)
        follow(self.restyle, code.problems.changed)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.FocusOut:
            self._code.save()
        elif isinstance(event, QKeyEvent) and event.matches(QKeySequence.StandardKey.Save):
            # Accepting the override keeps the keys from Save Pipeline.
            event.accept()
            self._code.save()
            return True
        return False

    def restyle(self) -> None:
        problems = self._code.problems.value
        self.editor.show_problems([each for each in problems if each.line])
        texts = [f"Line {p.line}: {p.message}" if p.line else p.message for p in problems]
        self.message.setText(texts[0] if texts else "")
        self.message.setStyleSheet(f"color: {current_theme().error.name()}")
        if problems and problems[0].line and not self.editor.hasFocus():
            self.editor.go_to(problems[0].line - 1)

    def _show_printed(self, text: str) -> None:
        """What comes while the pass runs is added, and is followed unless the user scrolls up."""
        if self._printed and text.startswith(self._printed):
            bar, end = self.output.verticalScrollBar(), QTextCursor(self.output.document())
            follows = bar.value() == bar.maximum()
            end.movePosition(QTextCursor.MoveOperation.End)
            end.insertText(text[len(self._printed) :])
            if follows:
                bar.setValue(bar.maximum())
        else:
            self.output.setPlainText(text)
        self._printed = text

    def _show_file(self) -> None:
        """Undo must not bring another file's text back."""
        if path := self._code.path:
            self.title.setText(path.name)
            self.title.setToolTip(tooltip(str(path)))
            self.editor.setPlainText(self._code.text.value)
            self.editor.set_language(_PYTHON if path.suffix.lower() == ".py" else IR)
