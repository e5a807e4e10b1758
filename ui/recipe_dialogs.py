"""Dialogs for the parts of a recipe that are not steps. Each opens without blocking the window."""

import shlex
from dataclasses import replace

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QLineEdit,
    QPlainTextEdit,
    QSpinBox,
    QVBoxLayout,
    QWidget,
)

from passbench.engine.errors import InputError
from passbench.engine.model.model import Model
from passbench.engine.pipeline.pins import check_numbers, format_numbers, parse_numbers
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.pipeline.targets import flags_of, target_of
from passbench.ui.construction import having
from passbench.ui.labels import plain_label, tooltip
from passbench.ui.theme import code_font, theme_of


class RecipeDialog(QDialog):
    chosen = Signal(object)

    def __init__(self, parent: QWidget, title: str, recipe: Recipe) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._recipe = recipe
        self._form = QFormLayout()
        self.complaint = plain_label(wrap=True)
        self.complaint.setStyleSheet(f"color: {theme_of(self.palette()).error.name()}")
        self.complaint.hide()
        buttons = QDialogButtonBox(
            QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel
        )
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        layout = QVBoxLayout(self)
        layout.addLayout(self._form)
        layout.addWidget(self.complaint)
        layout.addWidget(buttons)

    def recipe(self) -> Recipe:
        raise NotImplementedError

    def complain(self, error: Exception) -> None:
        self.complaint.setText(str(error))
        self.complaint.show()

    def accept(self) -> None:
        try:
            recipe = self.recipe()
            flags_of(recipe)
        except (InputError, ValueError) as error:
            self.complain(error)
            return
        super().accept()
        self.chosen.emit(recipe)


class DimensionsDialog(RecipeDialog):
    def __init__(self, parent: QWidget, recipe: Recipe, model: Model) -> None:
        super().__init__(parent, "Dimensions", recipe)
        if model.dimensions:
            self._form.addRow(plain_label("A pinned dimension is compiled for that size only."))
        self.sizes = {name: QSpinBox(maximum=1 << 30) for name in model.dimensions}
        for name, box in self.sizes.items():
            box.setSpecialValueText("dynamic")
            box.setValue(dict(recipe.dims).get(name, 0))
            self._form.addRow(plain_label(name), box)
        self._deciders, pinned = model.deciders, dict(recipe.values)
        self.values: dict[str, QLineEdit] = {}
        for tensor in self._deciders:
            text = format_numbers(pinned[tensor.name]) if tensor.name in pinned else ""
            self.values[tensor.name] = line = QLineEdit(text, placeholderText=str(tensor))
            self._form.addRow(plain_label(f"IREE needs {tensor.decides} as a constant."))
            self._form.addRow(plain_label(tensor.name), line)

    def recipe(self) -> Recipe:
        sizes = dict(self._recipe.dims) | {name: box.value() for name, box in self.sizes.items()}
        values = {name: pin for name, pin in self._recipe.values if name not in self.values}
        for tensor in self._deciders:
            if text := self.values[tensor.name].text().strip():
                values[tensor.name] = parse_numbers(text)
                check_numbers(tensor, values[tensor.name])
        dims = tuple(pin for pin in sizes.items() if pin[1])
        return replace(self._recipe, dims=dims, values=tuple(values.items()))


class FlagsDialog(RecipeDialog):
    def __init__(self, parent: QWidget, recipe: Recipe) -> None:
        super().__init__(parent, "Compiler Flags", recipe)
        target = target_of(recipe)
        self.stock = QCheckBox("Stock IREE: no added rewrites, flags or retries")
        self.fast = having(QCheckBox("Start from the flags for speed"), checked=recipe.fast_flags)
        self.fast.setToolTip(tooltip(*target.fast_flags or ["This target has none."]))
        self.microkernels = having(
            QCheckBox("Use Passbench's microkernels where they fit"), checked=recipe.microkernels
        )
        for box in (self.fast, self.microkernels):
            self.stock.toggled.connect(box.setDisabled)
        self.stock.setChecked(recipe.stock)
        self.strict = having(
            QCheckBox("Strict symbolic shapes: no dynamic dimension of a Torch op broadcasts"),
            checked=recipe.strict_symbolic_shapes,
        )
        self.arch = QLineEdit(recipe.arch, placeholderText=target.default_arch or "default")
        self.arch.setToolTip("Such as x86-64-v3, aarch64, riscv64, sm_86, gfx942 or ampere")
        self.flags = having(
            QPlainTextEdit(), font=code_font(), placeholderText="--iree-opt-level=O2"
        )
        self.flags.setPlainText("\n".join(map(shlex.quote, recipe.flags)))
        self.flags.setTabChangesFocus(True)
        self._form.addRow(self.stock)
        self._form.addRow(self.fast)
        self._form.addRow(self.microkernels)
        self._form.addRow(self.strict)
        self._form.addRow("Architecture", self.arch)
        self._form.addRow("More flags", self.flags)
        self.resize(600, 300)

    def recipe(self) -> Recipe:
        return replace(
            self._recipe,
            stock=self.stock.isChecked(),
            fast_flags=self.fast.isChecked(),
            microkernels=self.microkernels.isChecked(),
            strict_symbolic_shapes=self.strict.isChecked(),
            arch=self.arch.text().strip(),
            # As from a shell script, which is where such lists are pasted from.
            flags=tuple(shlex.split(self.flags.toPlainText().replace("\\\n", " "))),
        )
