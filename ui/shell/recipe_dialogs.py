"""Dialogs for the parts of a recipe that are not steps. Each opens without blocking the window."""

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import Signal
from PySide6.QtWidgets import (
    QComboBox,
    QLineEdit,
    QPlainTextEdit,
    QRadioButton,
    QSpinBox,
    QWidget,
)

from passbench.engine.errors import InputError
from passbench.engine.model.model import Model
from passbench.engine.pipeline.flags import flags_of
from passbench.engine.pipeline.pass_lists import parse_pass_list
from passbench.engine.pipeline.pins import check_numbers, format_numbers, parse_numbers
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.targets.registry import TARGETS
from passbench.ui.widgets.construction import having
from passbench.ui.widgets.form_dialog import FormDialog
from passbench.ui.widgets.labels import hint_label, plain_label
from passbench.ui.widgets.theme import code_font


class RecipeDialog(FormDialog):
    chosen = Signal(object)

    def __init__(self, parent: QWidget, title: str, recipe: Recipe) -> None:
        super().__init__(parent, title)
        self._recipe = recipe

    def ask(self, use: Callable[[Recipe], None]) -> None:
        """Open it. `use` gets the new recipe, if the user accepts."""
        self.chosen.connect(use)
        self.open()

    def recipe(self) -> Recipe:
        raise NotImplementedError

    def accept(self) -> None:
        try:
            recipe = self.recipe()
            flags_of(recipe)
        except (InputError, ValueError) as error:
            self.complain(error)
            return
        super().accept()
        self.chosen.emit(recipe)


class TargetDialog(RecipeDialog):
    """For a machine that has no preset."""

    def __init__(self, parent: QWidget, recipe: Recipe) -> None:
        super().__init__(parent, "Another Target", recipe)
        self.target = having(QComboBox(), accessibleName="Kind of device")
        for target in TARGETS.values():
            self.target.addItem(target.title, target.name)
        self.target.setCurrentIndex(self.target.findData(recipe.target))
        self.arch = QLineEdit(recipe.arch, placeholderText="That of this machine")
        self._form.addRow("&Device", self.target)
        self._form.addRow("&Architecture", self.arch)
        self._form.addRow(
            hint_label("IREE's name for it, such as znver4, cortex-a55, sm_70 or gfx1151")
        )
        self.arch.setFocus()

    def recipe(self) -> Recipe:
        return replace(
            self._recipe, target=self.target.currentData(), arch=self.arch.text().strip()
        )


class PassListDialog(RecipeDialog):
    def __init__(self, parent: QWidget, recipe: Recipe) -> None:
        super().__init__(parent, "Passes", recipe)
        self.irees = QRadioButton("&IREE's pipeline, which makes a module to run and export")
        self.own = QRadioButton("&These passes alone. With none, drag them in from the library")
        self.passes = having(QPlainTextEdit(recipe.passes or ""), font=code_font())
        having(self.passes, tabChangesFocus=True, accessibleName="Passes")
        self.passes.setPlaceholderText(
            "builtin.module(func.func(canonicalize,cse))\n"
            "or --pass-pipeline=…\nor --canonicalize --cse"
        )
        (self.irees if recipe.passes is None else self.own).setChecked(True)
        self.passes.textChanged.connect(lambda: self.own.setChecked(True))
        for widget in (self.irees, self.own, self.passes):
            self._form.addRow(widget)
        self.passes.setFocus()
        self.resize(640, 280)

    def recipe(self) -> Recipe:
        recipe, text = self._recipe, self.passes.toPlainText()
        if (None if self.irees.isChecked() else text) == recipe.passes:
            return recipe
        if self.irees.isChecked():
            return replace(recipe.unedited(), passes=None)
        chosen = parse_pass_list(text)
        return replace(
            chosen.in_recipe(recipe), flags=tuple(dict.fromkeys((*recipe.flags, *chosen.flags)))
        )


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
