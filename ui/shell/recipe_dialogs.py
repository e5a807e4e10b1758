"""Dialogs for the parts of a recipe that are not steps. Each opens without blocking the window."""

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QLineEdit,
    QSpinBox,
    QVBoxLayout,
    QWidget,
)

from passbench.engine.errors import InputError
from passbench.engine.model.model import Model
from passbench.engine.pipeline.flags import flags_of
from passbench.engine.pipeline.pins import check_numbers, format_numbers, parse_numbers
from passbench.engine.pipeline.recipe import Recipe
from passbench.ui.widgets.construction import having
from passbench.ui.widgets.labels import plain_label
from passbench.ui.widgets.theme import current_theme


class RecipeDialog(QDialog):
    chosen = Signal(object)

    def __init__(self, parent: QWidget, title: str, recipe: Recipe) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._recipe = recipe
        self._form = QFormLayout()
        self.complaint = plain_label(wrap=True)
        self.complaint.setStyleSheet(f"color: {current_theme().error.name()}")
        self.complaint.hide()
        buttons = QDialogButtonBox(
            QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel
        )
        for button in buttons.buttons():
            button.setIcon(QIcon())
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        layout = QVBoxLayout(self)
        layout.addLayout(self._form)
        layout.addWidget(self.complaint)
        layout.addWidget(buttons)

    def ask(self, use: Callable[[Recipe], None]) -> None:
        """Open it. `use` gets the new recipe, if the user accepts."""
        self.chosen.connect(use)
        self.open()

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
            having(box, specialValueText="dynamic", accessibleName=name)
            box.setValue(dict(recipe.dims).get(name, 0))
            self._form.addRow(plain_label(name), box)
        self._deciders, pinned = model.shape_inputs, dict(recipe.values)
        self.values: dict[str, QLineEdit] = {}
        for tensor in self._deciders:
            text = format_numbers(pinned[tensor.name]) if tensor.name in pinned else ""
            self.values[tensor.name] = line = QLineEdit(text, placeholderText=str(tensor))
            line.setAccessibleName(tensor.name)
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
