"""Connects the settings to their menu entries, and to the window's size."""

from PySide6.QtCore import QObject, Qt
from PySide6.QtWidgets import QInputDialog

from passbench.app.settings import Settings
from passbench.ui.shell.appearance import Appearance
from passbench.ui.shell.main_window import MainWindow


class Preferences(QObject):
    def __init__(self, window: MainWindow, settings: Settings) -> None:
        super().__init__(window)
        self._window, self._settings, commands = window, settings, window.commands
        self._appearance = Appearance(self, settings.theme)
        for name, action in commands.themes.items():
            action.setChecked(name == settings.theme)
            action.triggered.connect(lambda _=False, name=name: self._set_theme(name))
        commands.check_builds.setChecked(settings.check_builds)
        commands.check_builds.toggled.connect(settings.set_check_builds)
        commands.timeout.triggered.connect(self._ask_timeout)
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
