"""Holds the tabs, shows the current one's menus, and takes files that are dropped anywhere."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from importlib import metadata
from pathlib import Path

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QIcon
from PySide6.QtWidgets import (
    QMainWindow,
    QMenu,
    QMessageBox,
    QStackedWidget,
    QTabBar,
    QToolButton,
)

from passbench.app.session.conditions import Condition
from passbench.resources import ICON
from passbench.ui.shell.command_palette import CommandPalette
from passbench.ui.shell.field_keys import FieldKeys
from passbench.ui.shell.help import KeyList, Manual
from passbench.ui.shell.page import Page
from passbench.ui.shell.welcome import Welcome
from passbench.ui.widgets.commands import Commands
from passbench.ui.widgets.construction import having
from passbench.ui.widgets.icons import coloured_icon, restyle_icons
from passbench.ui.widgets.labels import tooltip, without_mnemonic
from passbench.ui.widgets.tab_widget import TabWidget
from passbench.ui.widgets.theme import current_theme

_SIZE = QSize(1360, 860)


class MainWindow(QMainWindow):
    """`may_close` is asked before the window closes."""

    files_dropped = Signal(list)
    close_requested = Signal(object)
    pages_changed = Signal()
    closing = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setWindowIcon(QIcon(str(ICON)))
        self.setAcceptDrops(True)
        self.may_close: Callable[[], bool] = lambda: True
        self.commands = Commands(self)
        self.welcome = Welcome()
        self.tabs = having(TabWidget("Open models"), documentMode=True)
        having(self.tabs, movable=True, tabBarAutoHide=True)
        self.tabs.setElideMode(Qt.TextElideMode.ElideMiddle)
        self._stack = QStackedWidget()
        self._stack.addWidget(self.welcome)
        self._stack.addWidget(self.tabs)
        self.setCentralWidget(self._stack)
        self._paths: dict[Page, Path] = {}
        self._menus: dict[Page, list[QMenu]] = {}
        self.tabs.currentChanged.connect(self._show_current)
        self.tabs.tabBar().tabMoved.connect(self.pages_changed)
        self._add_commands()
        FieldKeys(self)
        self.resize(self.screen().availableSize().boundedTo(_SIZE))

    @property
    def pages(self) -> list[Page]:
        """Those of the tabs, in their order."""
        return sorted(self._paths, key=self.tabs.indexOf)

    @property
    def page(self) -> Page:
        current = self.tabs.currentWidget()
        return current if isinstance(current, Page) else self.welcome

    def assemble(self) -> None:
        """Call it once the window's commands are all there."""
        self._adopt(self.welcome)
        self._show_current()

    def add_page(self, page: Page, path: Path) -> None:
        self._paths[page] = path
        self._adopt(page)
        for state in (page.status.is_busy, page.has_failed):
            state.changed.connect(self._mark_tabs)
        close = having(QToolButton(), text="×", autoRaise=True, accessibleName="Close the tab")
        close.setFixedSize(18, 18)
        close.clicked.connect(lambda: self.close_requested.emit(page))
        index = self.tabs.addTab(page, "")
        self.tabs.tabBar().setTabButton(index, QTabBar.ButtonPosition.RightSide, close)
        self.tabs.setCurrentWidget(page)
        self._show_current()

    def remove_page(self, page: Page) -> None:
        page.end_jobs()
        del self._paths[page]
        del self._menus[page]
        self.tabs.removeTab(self.tabs.indexOf(page))
        page.deleteLater()
        self._show_current()

    def restyle(self) -> None:
        restyle_icons(self)
        self._mark_tabs()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if _files_in(event):
            event.setDropAction(Qt.DropAction.CopyAction)
            event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        if files := _files_in(event):
            # After a move, a file manager would delete the model.
            event.setDropAction(Qt.DropAction.CopyAction)
            event.accept()
            self.files_dropped.emit(files)

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self.may_close():
            event.ignore()
            return
        self.closing.emit()
        for page in (self.welcome, *self.pages):
            page.end_jobs()

    def _add_commands(self) -> None:
        add = self.commands.add
        has_tabs = Condition(lambda: self._paths, self.pages_changed)
        has_others = Condition(lambda: len(self._paths) > 1, self.pages_changed)
        add("close_tab", "close", "Close &Tab", self._close_tab, "Ctrl+W", enabled=has_tabs)
        add("quit", "close", "&Quit", self.close, "Ctrl+Q")
        for id, title, direction, keys in (
            ("next_tab", "Ne&xt Tab", 1, "Ctrl+Tab; Ctrl+PgDown"),
            ("previous_tab", "Previous Ta&b", -1, "Ctrl+Shift+Tab; Ctrl+PgUp"),
        ):
            add(id, "tabs", title, partial(self._turn, direction), keys, enabled=has_others)
        add("palette", "palette", "C&ommand Palette…", self._open_palette, "Ctrl+Shift+P")
        add("manual", "help", "&Manual", lambda: Manual(self).show(), "F1")
        add("keys", "help", "&Keys", lambda: KeyList(self).show(), "Ctrl+F1")
        add("about", "about", "&About Passbench", self._show_about)

    def _adopt(self, page: Page) -> None:
        self._menus[page] = page.assemble(self.commands)

    def _close_tab(self) -> None:
        self.close_requested.emit(self.page)

    def _open_palette(self) -> None:
        CommandPalette(self).open()

    def _show_about(self) -> None:
        names = ("passbench", "iree-base-compiler", "torch-mlir", "PySide6-Essentials")
        versions = "\n".join(f"{name} {metadata.version(name)}" for name in names)
        QMessageBox.about(self, "About Passbench", f"{versions}\n\n'passbench doctor' tells more.")

    def _turn(self, direction: int) -> None:
        self.tabs.setCurrentIndex((self.tabs.currentIndex() + direction) % self.tabs.count())

    def _mark_tabs(self) -> None:
        """The current tab has its status bar and its badge to say so."""
        theme = current_theme()
        for page, path in self._paths.items():
            icon = QIcon()
            state = ""
            if page.status.is_busy.value:
                icon = coloured_icon("busy", theme.accent.name())
                state = "At work"
            elif page.has_failed.value:
                icon = coloured_icon("failed", theme.error.name())
                state = "The build has failed"
            index = self.tabs.indexOf(page)
            self.tabs.setTabIcon(index, QIcon() if page is self.page else icon)
            self.tabs.setTabToolTip(index, tooltip(str(path), state))

    def _show_current(self) -> None:
        current = self.page
        self._stack.setCurrentWidget(self.tabs if self._paths else self.welcome)
        # Each tab has the same keys. Merely hidden, its menus would still answer Alt+F in turn.
        menus = [menu.menuAction() for menu in self._menus.get(current, ())]
        if menus != self.menuBar().actions():
            self.menuBar().clear()
            self.menuBar().addActions(menus)
        # Half the world's models are called model.onnx.
        names = Counter(path.name for path in self._paths.values())
        for page, path in self._paths.items():
            name = f"{path.name} in {path.parent.name}" if names[path.name] > 1 else path.name
            self.tabs.setTabText(self.tabs.indexOf(page), without_mnemonic(name))
        name = f"{self._paths[current].name} – " if current in self._paths else ""
        # Qt replaces a lone [*] in a title, and shows a doubled one as it is.
        self.setWindowTitle(f"{name.replace('[*]', '[*][*]')}Passbench")
        self._mark_tabs()
        current.setFocus()
        self.pages_changed.emit()


def _files_in(event: QDropEvent) -> list[str]:
    return [url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile()]
