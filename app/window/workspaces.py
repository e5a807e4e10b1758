"""Saves the open tabs as a workspace, and opens one."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject

from passbench.app.controllers.small_files import load, save
from passbench.app.session.conditions import Condition
from passbench.app.session.paths import absolute, is_scratch, scratch_with
from passbench.app.settings import Settings
from passbench.app.window.opening import Opening, OpenRequest
from passbench.app.window.tab import Tab
from passbench.app.window.tabs import Tabs
from passbench.engine.errors import InputError
from passbench.engine.pipeline.workspace import (
    SUFFIX,
    SavedTab,
    Workspace,
    load_workspace,
    save_workspace,
)
from passbench.ui.shell.main_window import MainWindow
from passbench.ui.widgets.file_dialogs import FileDialogs


class Workspaces(QObject):
    """A workspace's tab that does not open, as on a drive that is away, is saved with it again."""

    def __init__(
        self, window: MainWindow, tabs: Tabs, opening: Opening, settings: Settings
    ) -> None:
        super().__init__(window)
        self._window, self._tabs, self._opening, self._settings = window, tabs, opening, settings
        self._file: Path | None = None
        self._unopened: list[SavedTab] = []
        self._front = ""
        opening.workspace_chosen.connect(self._read)
        opening.finished.connect(self._show_front)
        tabs.open_requested.connect(self._open_tab)
        has_tabs = Condition(lambda: window.pages, window.pages_changed)
        window.commands.add(
            "save_workspace",
            "workspace",
            "Save &Workspace…",
            self._ask,
            "Ctrl+Alt+S",
            enabled=has_tabs,
        )

    def current(self) -> Workspace:
        tabs, front = self._tabs.all, self._tabs.current
        return Workspace(tuple(tab.saved() for tab in tabs), tabs.index(front) if front else 0)

    def restore(self, workspace: Workspace, *, in_front: bool = True) -> None:
        """Its tabs join those that are open. With `in_front`, its current one is shown last."""
        fronts = workspace.tabs[workspace.current :]
        self._front = fronts[0].model if fronts and in_front else ""
        self._opening.open(
            [OpenRequest(tab.model, partial(self._fill, tab)) for tab in workspace.tabs]
        )

    def _open_tab(self, saved: SavedTab, notice: str) -> None:
        def fill(tab: Tab) -> None:
            self._fill(saved, tab)
            if notice:
                tab.page.banner.show_notice(notice)

        self._front = saved.model
        self._opening.open([OpenRequest(saved.model, fill)])

    def _read(self, path: Path) -> None:
        load(self._window.page, load_workspace, self._open, path)

    def _open(self, path: Path, workspace: Workspace) -> None:
        try:
            workspace = replace(workspace, tabs=tuple(map(_with_its_file, workspace.tabs)))
        except (InputError, OSError) as error:
            self._window.page.banner.show_error(
                f"A scratch in {path.name} cannot be opened. {error}"
            )
            return
        self._file, self._unopened = absolute(path), list(workspace.tabs)
        self._settings.add_recent(self._file)
        self.restore(workspace)

    def _fill(self, saved: SavedTab, tab: Tab) -> None:
        self._unopened = [each for each in self._unopened if each.model != saved.model]
        tab.restore(saved)

    def _show_front(self) -> None:
        if self._front and (tab := self._tabs.find(self._front)):
            self._tabs.show(tab)
        self._front = ""

    def _ask(self) -> None:
        first = self._tabs.all[0].path
        dialogs = FileDialogs(
            self._window, self._file or (Path(first.name) if is_scratch(first) else first)
        )
        dialogs.ask_to_save("Save the Workspace", SUFFIX[1:], self._save)

    def _save(self, path: Path) -> None:
        workspace = self.current()
        kept = [tab for tab in self._unopened if not self._tabs.find(tab.model)]
        if absolute(path) != self._file:
            self._unopened = kept = []
        workspace = replace(workspace, tabs=(*workspace.tabs, *kept))
        if save(self._window.page, partial(save_workspace, workspace), path):
            self._file = absolute(path)
            self._settings.add_recent(self._file)


def _with_its_file(tab: SavedTab) -> SavedTab:
    return (
        replace(tab, model=str(scratch_with(tab.text, Path(tab.model).name)))
        if tab.scratch
        else tab
    )
