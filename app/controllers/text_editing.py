"""The editor of a scratch or a text model: builds as the user types, saves, and shows errors."""

import re
from functools import partial
from pathlib import Path

from PySide6.QtCore import QTimer

from passbench.app.controllers.context import Context, Controller
from passbench.app.controllers.pass_lists import use_pass_list
from passbench.app.controllers.small_files import save
from passbench.app.session.conditions import Condition
from passbench.app.session.model_text import ModelText, TextProblem
from passbench.app.session.observers import Value, follow
from passbench.engine.errors import InputError
from passbench.engine.pipeline.pass_lists import PassList
from passbench.ui.panels.ir.text_panel import TextPanel
from passbench.ui.widgets.job_slot import JobSlot
from passbench.ui.widgets.panel import Panel

_TYPING_MS = 400


def install(tab: Context) -> None:
    text = tab.session.text
    shown = text.is_shown if text else Value(False)
    has_text = Condition(lambda: text)
    title = "Edit the Model's Te&xt"
    tab.page.commands.add_switch("edit_text", "text", title, shown, "F2", enabled=has_text)
    if text:
        TextEditing(tab, text)


class TextEditing(Controller):
    def __init__(self, tab: Context, text: ModelText) -> None:
        super().__init__(tab)
        self._text = text
        self._runs = text.runs.value
        self._run = 0
        self.panel = Panel(self._make_view)
        self._writing = JobSlot(self)
        self._writing.failed.connect(
            lambda why: tab.page.banner.show_error(f"Save the text to keep your edits. {why}")
        )
        self.typing = QTimer(self, singleShot=True, interval=_TYPING_MS)
        self.typing.timeout.connect(self._on_pause)
        tab.page.editor.addWidget(self.panel)
        add = tab.page.commands.add
        group = "save text"
        unsaved = Condition(
            lambda: text.is_edited.value and not text.is_scratch, text.is_edited.changed
        )
        if text.is_scratch:
            add("save_text", group, "Save the Te&xt As…", self._ask, "Shift+F2", "Save As…")
        else:
            title = "Save the Te&xt"
            add("save_text", group, title, self._save, "Shift+F2", "Save", enabled=unsaved)
        title = "Re&vert the Text"
        add("revert_text", group, title, self._revert, button="Revert", enabled=unsaved)
        text.typed.connect(self._on_typed)
        text.case.changed.connect(tab.builds.start)
        text.is_shown.watch(self._show)
        follow(self._note_run, tab.session.document.changed, text.runs.changed)
        tab.session.build.finished.connect(self._show_problems)

    def _make_view(self) -> TextPanel:
        corner = self._page.panes.buttons(self._page.editor)
        view = TextPanel(self._text, self._tab.reading, self._page.commands, corner)
        view.run_chosen.connect(self._use_run)
        self._page.editor.setFocusProxy(view)
        return view

    def _show(self, shown: bool) -> None:
        panes = self._page.panes
        editor = self._page.editor
        if not shown and panes.is_floating(editor):
            panes.toggle_floating(editor)
        panes.restore()
        editor.setVisible(shown)
        if shown:
            self.panel.view.setFocus()

    def _on_typed(self) -> None:
        self._writing.start(lambda _: self._text.pending.flush())
        self._tab.builds.put_off()
        self.typing.start()

    def _on_pause(self) -> None:
        self._text.find_cases()
        runs = self._text.runs.value
        earlier = self._runs
        self._runs = runs
        if runs and runs != earlier:
            self._use_run(min(self._run, len(runs) - 1))
        self._tab.builds.start()

    def _use_run(self, index: int) -> None:
        self._run = index
        use_pass_list(self._tab, self._text.runs.value[index], "The RUN line")

    def _note_run(self) -> None:
        recipe = self._document.recipe
        runs = self._text.runs.value
        used = PassList(recipe.passes, recipe.flags) if recipe.passes is not None else None
        self._text.run.set(runs.index(used) if used in runs else -1)

    def _show_problems(self) -> None:
        """The compiler's messages have places in the text, since its ops keep their locations."""
        found = []
        if error := self._build.text_error:
            found.append(TextProblem(error.cause, error.line, error.column))
        place = re.compile(rf'{re.escape(self._text.original.name)}":(\d+):(\d+)')
        for said in (each.diagnostic for each in self._session.problems.listed if each.step):
            if said.severity == "error" or (
                said.severity == "warning" and place.search(said.location)
            ):
                at = place.search(said.location)
                line, column = map(int, at.groups()) if at else (0, 0)
                found.append(TextProblem(said.message, line, column, said.severity == "error"))
        self._text.problems.set(found)

    def _save(self) -> None:
        write = partial(self._write, self._text.original)
        if self._text.has_changed_on_disk:
            message = f"Another program has changed {self._text.original.name} since you began."
            self._page.banner.offer(message, "Overwrite It", write)
        else:
            write()

    def _ask(self) -> None:
        self._tab.dialogs.ask_to_save("Save the Text", "mlir", self._write)

    def _write(self, path: Path) -> None:
        if save(self._page, self._text.save_to, path):
            self._writing.start(lambda _: self._text.pending.flush())
            if not self._text.is_scratch:
                self._tab.builds.start()

    def _revert(self) -> None:
        try:
            self._text.revert()
        except InputError as error:
            self._page.banner.show_error(str(error))
