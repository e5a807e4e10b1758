"""The open tabs: adds, finds and closes them."""

from pathlib import Path

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QApplication, QMessageBox

from passbench.app.controllers.installation import Installation
from passbench.app.session.paths import absolute
from passbench.app.settings import Settings
from passbench.app.window.file_reading import Opened
from passbench.app.window.log_tab import LogTab
from passbench.app.window.model_tab import ModelTab
from passbench.app.window.module_tab import ModuleTab
from passbench.app.window.results_tab import ResultsTab
from passbench.app.window.tab import Tab
from passbench.engine import close_workers
from passbench.engine.checks.results import Results
from passbench.engine.modules.module import Module
from passbench.ui.shell.main_window import MainWindow
from passbench.ui.shell.page import Page


class Tabs(QObject):
    added = Signal(object)
    open_requested = Signal(object, str)

    def __init__(self, window: MainWindow, settings: Settings) -> None:
        super().__init__(window)
        self._window, self._settings = window, settings
        self._tabs: dict[Page, Tab] = {}
        self.installation = Installation(window.welcome)
        self.installation.failed.connect(lambda text: window.page.banner.show_error(text))
        window.close_requested.connect(self._close)
        window.pages_changed.connect(self._note_visible)
        window.closing.connect(self._remember_layout)
        window.may_close = lambda: self._may_close(self.all)

    @property
    def all(self) -> list[Tab]:
        return [self._tabs[page] for page in self._window.pages]

    @property
    def current(self) -> Tab | None:
        return self._tabs.get(self._window.page)

    def find(self, path: str) -> Tab | None:
        return next((tab for tab in self.all if tab.path == absolute(path)), None)

    def show(self, tab: Tab) -> None:
        self._window.tabs.setCurrentWidget(tab.page)

    def make(self, opened: Opened) -> Tab:
        """A tab for `add`, with the layout of the current one."""
        if isinstance(opened, Path):
            return LogTab(opened, self._settings)
        if isinstance(opened, Results):
            return ResultsTab(opened)
        if isinstance(opened, Module):
            return ModuleTab(opened, self._settings, self.installation)
        self._remember_layout()
        tab = ModelTab(opened, self._settings, self.installation)
        tab.page.restore_layout(self._settings.layout)
        tab.open_requested.connect(self.open_requested.emit)
        return tab

    def add(self, tab: Tab) -> None:
        self._remember_layout()
        self._tabs[tab.page] = tab
        self._window.add_page(tab.page, tab.path)
        tab.start()
        self.added.emit(tab)

    def _note_visible(self) -> None:
        for tab in self.all:
            tab.session.visible.set(tab is self.current)

    def _close(self, page: Page) -> None:
        if self._may_close([self._tabs[page]]):
            self._remember_layout()
            self._window.remove_page(page)
            del self._tabs[page]
            if not self._tabs:
                close_workers()

    def _may_close(self, tabs: list[Tab]) -> bool:
        """Edits go to disk as they are made. It asks where that has failed, or a file waits."""
        # What has been typed into a field counts once the field is left.
        if field := QApplication.focusWidget():
            field.clearFocus()
            field.setFocus()
        if unsaved := [tab for tab in tabs if not tab.secure()]:
            names = ", ".join(tab.path.name for tab in unsaved)
            text = (
                f"Your edits of {names} could not be kept. Save the pipeline first, or lose them."
            )
            return self._may_discard(unsaved[0], "Unsaved Edits", text)
        if waiting := [tab for tab in tabs if tab.unwritten()]:
            names = ", ".join(file.name for tab in waiting for file in tab.unwritten())
            text = f"This has not been written yet: {names}."
            return self._may_discard(waiting[0], "Unwritten Files", text)
        return True

    def _may_discard(self, tab: Tab, title: str, text: str) -> bool:
        self.show(tab)
        button = QMessageBox.StandardButton
        box = QMessageBox(QMessageBox.Icon.Warning, title, text, parent=self._window)
        box.setTextFormat(Qt.TextFormat.PlainText)
        box.setStandardButtons(button.Discard | button.Cancel)
        box.setDefaultButton(button.Cancel)
        return box.exec() == button.Discard

    def _remember_layout(self) -> None:
        if isinstance(self.current, ModelTab):
            self._settings.set_layout(self.current.page.layout_state())
