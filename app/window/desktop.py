"""Puts the desktop application together."""

import gc
import signal
import sys
from collections.abc import Sequence
from types import TracebackType

from PySide6.QtWidgets import QApplication

from passbench.app.settings import Settings
from passbench.app.window.error_reports import ErrorReports
from passbench.app.window.opening import Opening
from passbench.app.window.preferences import Preferences
from passbench.app.window.recovery import Recovery
from passbench.app.window.scratches import Scratches
from passbench.app.window.tabs import Tabs
from passbench.app.window.workspaces import Workspaces
from passbench.engine.internal_errors import internal_error, log_if_internal
from passbench.ui.shell.main_window import MainWindow


class Desktop:
    def __init__(self) -> None:
        self.window = window = MainWindow()
        self.settings = settings = Settings(window)
        Preferences(window, settings)
        ErrorReports(window)
        self.tabs = tabs = Tabs(window, settings)
        self.opening = opening = Opening(window, tabs, settings)
        Scratches(window, tabs, opening)
        self.recovery = Recovery(window, opening, Workspaces(window, tabs, opening, settings))
        window.assemble()

    def start(self, files: Sequence[str] = ()) -> None:
        self.window.show()
        self.recovery.recover(in_front=not files)
        self.opening.open_files(files)


def make_application() -> QApplication:
    application = QApplication(["passbench"])
    application.setApplicationName("Passbench")
    application.setDesktopFileName("passbench")
    application.setStyle("Fusion")
    # Python would not see Ctrl+C inside Qt's loop. The edits are on disk, and workers end with us.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # A job's thread holds the interpreter lock this long each time that the window wants it back.
    sys.setswitchinterval(0.0005)
    # A full collection stalls the window, and most of what it would visit was made by imports.
    gc.freeze()
    return application


def run_desktop(files: Sequence[str]) -> None:
    application, desktop = make_application(), Desktop()

    def report(kind: type[BaseException], error: BaseException, _: TracebackType | None) -> None:
        log_if_internal(internal_error(error))

    sys.excepthook = report
    desktop.start(files)
    application.exec()
