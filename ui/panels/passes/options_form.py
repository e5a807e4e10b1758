"""The options of the selected step."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFormLayout,
    QFrame,
    QLineEdit,
    QScrollArea,
    QWidget,
)

from passbench.engine.passes.info import OptionInfo, PassInfo
from passbench.engine.pipeline.steps import Step
from passbench.engine.planner.pass_info import has_anchors
from passbench.ui.panels.passes.runs_on_box import RunsOnBox
from passbench.ui.widgets.construction import having
from passbench.ui.widgets.labels import plain_label, selectable_label, tooltip
from passbench.ui.widgets.theme import scaled_font

_DEFAULT = "(default)"


class OptionsForm(QScrollArea):
    options_changed = Signal(str, object)
    runs_on_changed = Signal(str, object)

    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setAccessibleName("Options of the step")
        self.editors: dict[str, QWidget] = {}
        self.runs_on: RunsOnBox | None = None
        self._step: Step | None = None
        self._values: dict[str, str] = {}
        self._fill(None, None)

    def show_step(self, step: Step | None, info: PassInfo | None) -> None:
        # Filling the form again after its own edit would take the focus from the user.
        if step and self._step and (step.id, dict(step.options)) == (self._step.id, self._values):
            if self.runs_on:
                self.runs_on.show_choice(step.runs_on)
            return
        self._fill(step, info)

    def show_anchors(self, anchors: tuple[str, ...] | None) -> None:
        """Where the step runs unless the user chooses. None, if that is not known yet."""
        if self.runs_on:
            self.runs_on.show_automatic(anchors)

    def take_focus(self) -> None:
        next(iter(self.editors.values()), self.runs_on or self).setFocus()

    def _fill(self, step: Step | None, info: PassInfo | None) -> None:
        for editor in self.editors.values():
            editor.blockSignals(True)
        if self.runs_on:
            self.runs_on.blockSignals(True)
        self.runs_on = None
        self._step, self._values, self.editors = step, dict(step.options) if step else {}, {}
        page = QWidget()
        form = QFormLayout(page)
        form.setRowWrapPolicy(QFormLayout.RowWrapPolicy.WrapLongRows)
        if step is None:
            form.addRow(plain_label("Select a step to see its options."))
        else:
            title = having(selectable_label(), text=step.name, font=scaled_font(1, bold=True))
            form.addRow(title)
            options = info.options if info and not step.locked else ()
            has_choice = has_anchors(step) and not step.locked
            absent = step.locked or ("" if options or has_choice else "This pass has no options.")
            for text in filter(None, (info.description if info else "", absent)):
                form.addRow(plain_label(text, wrap=True))
            if has_choice:
                self._add_runs_on(form, step)
            for option in options:
                self._add_row(form, option)
        if old := self.takeWidget():
            old.deleteLater()
        self.setWidget(page)
        # The tab's own colour shows through, as in the other tabs.
        for layer in (self.viewport(), page):
            layer.setAutoFillBackground(False)

    def _add_runs_on(self, form: QFormLayout, step: Step) -> None:
        self.runs_on = box = RunsOnBox()
        box.show_choice(step.runs_on)
        box.chosen.connect(lambda ops: self.runs_on_changed.emit(step.id, ops))
        form.addRow("Runs on", box)

    def _add_row(self, form: QFormLayout, option: OptionInfo) -> None:
        name, value = option.name, self._values.get(option.name)
        choices = ("true", "false") if option.kind == "bool" else option.choices
        editor: QWidget
        if option.kind == "bool" and value in choices:
            editor = check = having(QCheckBox(name), checked=value == "true")
            check.toggled.connect(lambda on: self._set(name, "true" if on else "false"))
            form.addRow(check)
        elif choices:
            editor = box = QComboBox()
            box.addItems(list(dict.fromkeys((*choices, value) if value else (_DEFAULT, *choices))))
            box.setCurrentText(value or _DEFAULT)
            box.currentTextChanged.connect(lambda text: self._set(name, text.replace(_DEFAULT, "")))
            form.addRow(name, box)
        else:
            editor = line = having(
                QLineEdit(value or ""), placeholderText=option.kind, acceptDrops=False
            )
            line.setCursorPosition(0)
            line.editingFinished.connect(lambda: self._set(name, line.text().strip()))
            form.addRow(name, line)
        editor.setAccessibleName(name)
        editor.setToolTip(tooltip(option.description))
        self.editors[name] = editor

    def _set(self, name: str, value: str) -> None:
        if self._step and value != self._values.get(name, ""):
            self._values[name] = value
            if not value:
                del self._values[name]
            self.options_changed.emit(self._step.id, tuple(self._values.items()))
