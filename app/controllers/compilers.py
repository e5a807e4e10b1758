"""Chooses the IREE that compiles a model."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QToolButton

from passbench.app.controllers.context import Context, Controller
from passbench.app.controllers.tasks import WritingTask
from passbench.app.session.observers import follow
from passbench.engine import InputError
from passbench.engine.jobs.control import Control
from passbench.engine.pipeline.workspace import SavedTab
from passbench.engine.storage import toolchains
from passbench.engine.trace.tool_dumps import write_dumps
from passbench.ui.widgets.construction import having
from passbench.ui.widgets.labels import tooltip, without_mnemonic
from passbench.ui.widgets.menus import menu

FOLDER_OF_IREE = "Choose IREE's Environment, Build Folder or Tools"


class Compilers(Controller):
    def __init__(self, tab: Context) -> None:
        super().__init__(tab)
        self.dumping = WritingTask(tab.page, tab.settings, if_cancelled="Cancelled.")
        page = tab.page
        ask = partial(tab.dialogs.ask_existing_folder, FOLDER_OF_IREE, self._choose)
        title = f"The &Installed {toolchains.title_of('')}"
        uses_other = self._document.when(lambda: self._document.recipe.compiler)
        installed = page.commands.add(
            "installed_iree", None, title, partial(self._use, ""), enabled=uses_other
        )
        other = page.commands.add("other_iree", None, "&Another IREE…", ask)
        choices = menu(page, "Co&mpiler", installed, other)
        page.commands.place("compiler", choices)
        # The toolbar names the compiler only while it is not the usual one.
        self.button = having(QToolButton(), accessibleName="Compiler", autoRaise=True)
        self.button.setMenu(choices)
        self.button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self._sign = page.commands.add_control("compiler", self.button)
        self.dumping.done.connect(self._open_log)
        self.dumping.failed.connect(page.banner.show_error)
        follow(self._show, self._document.changed, self._document.refreshed)

    def _show(self) -> None:
        path = self._document.recipe.compiler
        self._sign.setVisible(bool(path))
        self.button.setToolTip(tooltip(f"The compiler is {path}"))
        try:
            self.button.setText(without_mnemonic(toolchains.title_of(path)))
        except InputError:
            # The build says what is wrong with it.
            self.button.setText("IREE is missing")

    def _use(self, path: str) -> None:
        self._document.change("Compiler", replace(self._document.recipe, compiler=path))

    def _choose(self, folder: Path) -> None:
        banner = self._page.banner
        try:
            toolchain = toolchains.find(str(folder))
        except InputError as error:
            banner.show_error(str(error))
            return
        if toolchain.has_bindings:
            self._use(toolchain.path)
            return
        message = (
            f"{folder.name} has IREE's tools, but no packages that this Python can load. Its dumps "
            "give a read-only trace."
        )
        dump = partial(self._dump, toolchain.path)
        ask = partial(self._tab.dialogs.ask_to_save, "Save the Dumps", "log", dump, "-dumps")
        banner.offer(message, "Trace with It…", ask)

    def _dump(self, compiler: str, log: Path) -> None:
        model = self._document.model
        recipe = self._document.working_recipe.unedited()

        def work(control: Control) -> Path:
            write_dumps(model, replace(recipe, compiler=compiler, passes=None), log, control)
            return log

        self.dumping.write(log, work, "Compiling with the other IREE's tools…")

    def _open_log(self, log: Path) -> None:
        self._page.status.show_idle(f"Saved {log}")
        self._tab.open_requested.emit(SavedTab(str(log)), "")
