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
from passbench.ui.widgets.construction import having
from passbench.ui.widgets.labels import plain_label, selectable_label, tooltip
from passbench.ui.widgets.theme import scaled_font

_DEFAULT = "(default)"


class OptionsForm(QScrollArea):
    options_changed = Signal(str, object)

    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setAccessibleName("Options of the step")
        self.editors: dict[str, QWidget] = {}
        self._step: Step | None = None
        self._values: dict[str, str] = {}
        self._fill(None, None)

    def show_step(self, step: Step | None, info: PassInfo | None) -> None:
        # Filling the form again after its own edit would take the focus from the user.
        if step and self._step and (step.id, dict(step.options)) == (self._step.id, self._values):
            return
        self._fill(step, info)

    def take_focus(self) -> None:
        next(iter(self.editors.values()), self).setFocus()

    def _fill(self, step: Step | None, info: PassInfo | None) -> None:
        for editor in self.editors.values():
            editor.blockSignals(True)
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
            absent = step.locked or ("" if options else "This pass has no options.")
            for text in filter(None, (info.description if info else "", absent)):
                form.addRow(plain_label(text, wrap=True))
            for option in options:
                self._add_row(form, option)
        if old := self.takeWidget():
            old.deleteLater()
        self.setWidget(page)
        # The tab's own colour shows through, as in the other tabs.
        for layer in (self.viewport(), page):
            layer.setAutoFillBackground(False)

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
