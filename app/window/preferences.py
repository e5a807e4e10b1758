"""Connects the settings to their menu entries, and to the window's size."""

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QActionGroup
from PySide6.QtWidgets import QInputDialog

from passbench.app.session.observers import Value
from passbench.app.settings import Settings
from passbench.ui.shell.appearance import Appearance
from passbench.ui.shell.main_window import MainWindow
from passbench.ui.widgets.menus import menu, switch
from passbench.ui.widgets.theme import THEMES


class Preferences(QObject):
    def __init__(self, window: MainWindow, settings: Settings) -> None:
        super().__init__(window)
        self._window, self._settings, commands = window, settings, window.commands
        self._appearance = Appearance(self, settings.theme)
        themes = QActionGroup(self)
        for name, title in THEMES.items():
            action = themes.addAction(switch(self, title))
            action.setChecked(name == settings.theme)
            action.triggered.connect(lambda _=False, name=name: self._set_theme(name))
        commands.place("theme", menu(window, "&Theme", *themes.actions()))
        checks = Value(settings.check_builds)
        checks.changed.connect(lambda: settings.set_check_builds(checks.value))
        commands.add_switch("check_builds", "check builds", "Check After &Each Build", checks)
        commands.add("timeout", "timeout", "&Time-out…", self._ask_timeout)
        window.restoreGeometry(settings.geometry)
        window.closing.connect(lambda: settings.set_geometry(window.saveGeometry()))

    def _set_theme(self, name: str) -> None:
        self._settings.set_theme(name)
        self._appearance.choose(name)

    def _ask_timeout(self) -> None:
        dialog = QInputDialog(self._window)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setWindowTitle("Time-out")
        dialog.setLabelText("Seconds for one compile or run (0 for no limit)")
        dialog.setIntRange(0, 86_400)
        dialog.setIntValue(self._settings.timeout or 0)
        dialog.intValueSelected.connect(self._settings.set_timeout)
        dialog.open()
