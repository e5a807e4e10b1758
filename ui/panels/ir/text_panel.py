"""The model's text, with a lit test's choices above it and its first error below."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QComboBox, QWidget

from passbench.app.session.model_text import ModelText
from passbench.app.session.observers import follow
from passbench.app.session.reading import Reading
from passbench.ui.panels.ir.text_editor import TextEditor
from passbench.ui.widgets.commands import Commands
from passbench.ui.widgets.construction import column, having, row
from passbench.ui.widgets.labels import ElidedLabel, shortened, tooltip
from passbench.ui.widgets.theme import current_theme


class _Message(ElidedLabel):
    clicked = Signal()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.clicked.emit()


class TextPanel(QWidget):
    run_chosen = Signal(int)

    def __init__(
        self, text: ModelText, reading: Reading, commands: Commands, corner: QWidget
    ) -> None:
        super().__init__()
        self._text, self.editor = text, TextEditor(reading)
        self.title, self.message = ElidedLabel(bold=True), _Message()
        self.cases, self.runs = _choice("Case of the test"), _choice("RUN line")
        self.runs.setPlaceholderText("RUN line")
        self.message.setContentsMargins(8, 2, 8, 3)
        self._saving = commands.buttons("save_text", "revert_text")
        bar = row(
            self.title, self.cases, self.runs, *commands.buttons("pass_list"), *self._saving, corner
        )
        bar.setStretch(0, 1)
        bar.setSpacing(4)
        bar.setContentsMargins(8, 3, 2, 3)
        layout = column(self, 0)
        layout.addLayout(bar)
        layout.addWidget(self.editor, 1)
        layout.addWidget(self.message)
        self.setFocusProxy(self.editor)
        self.editor.setPlainText(text.content.value)
        self.editor.textChanged.connect(lambda: text.edit(self.editor.exact_text()))
        self.cases.activated.connect(self._choose_case)
        self.runs.activated.connect(self.run_chosen)
        self.message.clicked.connect(self._go_to_problem)
        text.content.watch(self.editor.replace_text)
        follow(self._show_title, text.is_edited.changed)
        follow(self._show_cases, text.cases.changed, text.case.changed)
        follow(self._show_runs, text.runs.changed, text.run.changed)
        follow(self.restyle, text.problems.changed)
        self._go_to_case()

    def restyle(self) -> None:
        problems, theme = self._text.problems.value, current_theme()
        self.editor.show_problems(problems)
        first = min(problems, key=lambda each: not each.is_error, default=None)
        where = f"Line {first.line}: " if first and first.line else ""
        self.message.setText(where + first.message if first else "No errors")
        self.message.setToolTip(tooltip(*(each.message for each in problems)) if first else "")
        self.message.setCursor(
            Qt.CursorShape.PointingHandCursor if where else Qt.CursorShape.ArrowCursor
        )
        colour = theme.muted if not first else theme.error if first.is_error else theme.warning
        self.message.setStyleSheet(f"color: {colour.name()}")

    def _show_title(self) -> None:
        text = self._text
        edited = text.is_edited.value and not text.is_scratch
        self.title.setText(f"{text.original.name}, edited" if edited else text.original.name)
        self._saving[1].setVisible(not text.is_scratch)

    def _show_cases(self) -> None:
        cases, chosen = self._text.cases.value, self._text.case.value
        self.cases.setVisible(len(cases) > 1)
        self.cases.clear()
        self.cases.addItems(["All cases as one", *(f"Case {c.number} {c.name}" for c in cases)])
        self.cases.setCurrentIndex(chosen)
        self.editor.focus = None
        for case in cases[chosen - 1 : chosen] if chosen else ():
            self.editor.focus = range(case.line, case.line + case.text.count("\n"))
        self.editor.viewport().update()

    def _show_runs(self) -> None:
        runs = self._text.runs.value
        self.runs.setVisible(len(runs) > 1)
        self.runs.clear()
        for number, run in enumerate(runs, 1):
            self.runs.addItem(f"RUN {number}: {shortened(' '.join((*run.flags, run.passes)), 110)}")
        self.runs.setCurrentIndex(self._text.run.value)

    def _choose_case(self, number: int) -> None:
        self._text.case.set(number)
        self._go_to_case()

    def _go_to_case(self) -> None:
        if number := self._text.case.value:
            self.editor.go_to(self._text.cases.value[number - 1].first_code_line, at_top=True)

    def _go_to_problem(self) -> None:
        for problem in sorted(self._text.problems.value, key=lambda each: not each.is_error)[:1]:
            self.editor.go_to(max(problem.line - 1, 0), max(problem.column - 1, 0))
            self.editor.setFocus()


def _choice(name: str) -> QComboBox:
    box = having(QComboBox(), accessibleName=name, toolTip=name, minimumContentsLength=22)
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    box.view().setMinimumWidth(520)
    return box
