"""Dialogs that steer code generation."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QPlainTextEdit, QPushButton, QWidget

from passbench.engine.errors import InputError
from passbench.engine.kernels.listing import Kernel
from passbench.engine.pipeline.kernel_edits import kernel_edit, with_kernel_edit
from passbench.engine.pipeline.recipe import Recipe, fingerprint
from passbench.engine.storage.files import read_text
from passbench.ui.shell.recipe_dialogs import RecipeDialog
from passbench.ui.widgets.construction import having, row
from passbench.ui.widgets.file_dialogs import FileDialogs
from passbench.ui.widgets.labels import plain_label
from passbench.ui.widgets.theme import code_font


class SourceDialog(RecipeDialog):
    def __init__(self, parent: QWidget, recipe: Recipe, kernel: Kernel) -> None:
        super().__init__(parent, "Kernel IR", recipe)
        self._edit, self._original = kernel_edit(recipe, kernel.name), kernel.original
        self.text = _editor("Kernel IR", self._edit.source or kernel.original)
        self._form.addRow(plain_label(f"{kernel.name}. Keep its names and its layout."))
        self._form.addRow(self.text)
        self.resize(1000, 620)

    def recipe(self) -> Recipe:
        text = self.text.toPlainText()
        source = "" if text.strip() in ("", self._original.strip()) else text
        replaces = fingerprint(self._original) if source else ""
        return with_kernel_edit(self._recipe, replace(self._edit, source=source, replaces=replaces))


class ScriptsDialog(RecipeDialog):
    def __init__(self, parent: QWidget, recipe: Recipe) -> None:
        super().__init__(parent, "Code Generation Scripts", recipe)
        self.script = self._add("Transform script", "@__kernel_config", recipe.transform_script)
        self.spec = self._add(
            "Tuning spec", "iree_codegen.tuning_spec_entrypoint", recipe.tuning_spec
        )
        self.resize(860, 620)

    def recipe(self) -> Recipe:
        script, spec = (each.toPlainText() for each in (self.script, self.spec))
        return replace(
            self._recipe,
            transform_script=script if script.strip() else "",
            tuning_spec=spec if spec.strip() else "",
        )

    def load(self, editor: QPlainTextEdit, path: Path) -> None:
        try:
            editor.setPlainText(read_text(path))
        except InputError as error:
            self.complain(error)

    def _add(self, title: str, entry: str, text: str) -> QPlainTextEdit:
        editor, button = _editor(title, text), QPushButton("Load…", autoDefault=False)
        editor.setPlaceholderText(f"A module in the transform dialect, with {entry}")
        button.clicked.connect(lambda: self._ask_file(title, editor))
        self._form.addRow(row(plain_label(title), None, button))
        self._form.addRow(editor)
        return editor

    def _ask_file(self, title: str, editor: QPlainTextEdit) -> None:
        FileDialogs(self).ask_file(title, "MLIR (*.mlir)", partial(self.load, editor))


def _editor(name: str, text: str) -> QPlainTextEdit:
    editor = having(QPlainTextEdit(text), font=code_font(), accessibleName=name)
    editor.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
    return editor
