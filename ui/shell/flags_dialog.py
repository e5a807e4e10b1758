"""The editor of a recipe's flags, with a list of all that the compiler has."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QHeaderView,
    QPlainTextEdit,
    QPushButton,
    QWidget,
)

from passbench.engine.errors import InputError
from passbench.engine.passes.info import OptionInfo
from passbench.engine.pipeline.flags import flags_of, target_of
from passbench.engine.pipeline.recipe import Recipe
from passbench.ui.shell.recipe_dialogs import RecipeDialog
from passbench.ui.widgets.construction import having, row
from passbench.ui.widgets.labels import selectable_label, tooltip
from passbench.ui.widgets.search_field import SearchField, best_matches
from passbench.ui.widgets.tables import Table
from passbench.ui.widgets.theme import code_font


class FlagsDialog(RecipeDialog):
    def __init__(self, parent: QWidget, recipe: Recipe, known: Sequence[OptionInfo]) -> None:
        super().__init__(parent, "Compiler Flags", recipe)
        self._known, self._shown = known, list(known)
        self._add_settings(recipe)
        self._add_list()
        self.flags = having(QPlainTextEdit(), font=code_font(), tabChangesFocus=True)
        having(self.flags, accessibleName="Your flags", placeholderText="--iree-opt-level=O2")
        self.flags.setFixedHeight(5 * self.flags.fontMetrics().height() + 12)
        self.flags.setPlainText("\n".join(map(shlex.quote, recipe.flags)))
        self._form.addRow("Your &flags", self.flags)
        for signal in (self.flags.textChanged, self.fast.toggled):
            signal.connect(self._show_values)
        self._filter()
        self.search.setFocus()
        self.resize(860, 640)

    def recipe(self) -> Recipe:
        return replace(
            self._recipe,
            fast_flags=self.fast.isChecked(),
            microkernels=self.microkernels.isChecked(),
            strict_symbolic_shapes=self.strict.isChecked(),
            flags=_words(self.flags.toPlainText()),
        )

    def _add_settings(self, recipe: Recipe) -> None:
        target = target_of(recipe)
        self.fast = having(QCheckBox("Start from the flags for s&peed"), checked=recipe.fast_flags)
        self.fast.setToolTip(tooltip(*target.fast_flags or ["This target has none."]))
        self.microkernels = QCheckBox("Use &microkernels where they fit")
        self.microkernels.setChecked(recipe.microkernels)
        for box in (self.fast, self.microkernels):
            box.setDisabled(recipe.stock)
        self.strict = QCheckBox("S&trict symbolic shapes: no dynamic dimension broadcasts in Torch")
        self.strict.setChecked(recipe.strict_symbolic_shapes)
        self._form.addRow(row(self.fast, self.microkernels, None))
        self._form.addRow(self.strict)

    def _add_list(self) -> None:
        hint = "No flag has these words." if self._known else "The flags are not listed yet."
        self.list = Table("The compiler's flags", ("Flag", "Set to"), range(0), hint)
        self.list.header().setSectionResizeMode(1, QHeaderView.ResizeMode.Fixed)
        self.list.header().resizeSection(1, 170)
        self.search = SearchField("Search the compiler's flags", self.list)
        self.about = selectable_label()
        self.about.setFixedHeight(4 * self.fontMetrics().height())
        self.value = having(QComboBox(), editable=True, accessibleName="Value", minimumWidth=200)
        self.set = QPushButton("Set", autoDefault=False)
        self.unset = QPushButton("&Unset", autoDefault=False)
        chosen = row(self.about, self.value, self.set, self.unset)
        chosen.setStretch(0, 1)
        self._form.addRow(self.search)
        self._form.addRow(self.list)
        self._form.addRow(chosen)
        self.search.textChanged.connect(self._filter)
        self.list.currentItemChanged.connect(self._describe)
        for signal in (self.search.returnPressed, self.list.itemActivated):
            signal.connect(self._enter_value)
        self.set.clicked.connect(lambda: self._write(self.value.currentText().strip()))
        self.unset.clicked.connect(lambda: self._write(""))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        entered = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
        if entered and self.focusWidget() is self.value:
            self.set.click()
            self.flags.setFocus()
        elif not (entered and self.focusWidget() is self.list):
            super().keyPressEvent(event)

    @property
    def _current(self) -> OptionInfo | None:
        index = self.list.current_row
        return self._shown[index] if 0 <= index < len(self._shown) else None

    def _filter(self) -> None:
        words = self.search.words()
        self.list.clear()
        self._shown = best_matches(self._known, words)
        for flag in self._shown:
            self.list.add_row(f"--{flag.name}")
        self.list.choose_row(0)
        self._show_values()

    def _values(self) -> dict[str, str]:
        """Of all flags in force, Passbench's own too."""
        try:
            parts = (flag[2:].partition("=") for flag in flags_of(self.recipe()))
        except (InputError, ValueError):
            # It is being typed. OK says what is wrong with it.
            return {}
        return {name: value or "true" for name, _, value in parts}

    def _show_values(self) -> None:
        values = self._values()
        for number, flag in enumerate(self._shown):
            if item := self.list.topLevelItem(number):
                item.setText(1, values.get(flag.name, ""))
        self._describe()

    def _describe(self) -> None:
        flag = self._current
        self.about.setText(flag.description if flag else "")
        self.about.setToolTip(tooltip(self.about.text()))
        self.value.clear()
        for control in (self.value, self.set, self.unset):
            control.setEnabled(flag is not None)
        if flag:
            self.value.addItems(("true", "false") if flag.kind == "bool" else flag.choices)
            self.value.setCurrentText(self._values().get(flag.name, self.value.currentText()))
            if line := self.value.lineEdit():
                line.setPlaceholderText(flag.kind)

    def _enter_value(self) -> None:
        self.value.setFocus(Qt.FocusReason.TabFocusReason)

    def _write(self, value: str) -> None:
        """An empty value takes the current flag out."""
        assert self._current
        name = f"--{self._current.name}"
        try:
            kept = [flag for flag in self.recipe().flags if flag.partition("=")[0] != name]
        except ValueError as error:
            self.complain(error)
            return
        flags = (*kept, f"{name}={value}") if value else kept
        self.flags.setPlainText("\n".join(map(shlex.quote, flags)))


def _words(text: str) -> tuple[str, ...]:
    """As from a shell script, where such lists are pasted from. A path keeps its backslashes."""
    lexer = shlex.shlex(text.replace("\\\n", " "), posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", ""
    return tuple(lexer)
