"""Puts the desktop application together."""

import signal
import sys
from types import TracebackType

from PySide6.QtWidgets import QApplication, QInputDialog

from passbench.app.builds import Builds
from passbench.app.document import Document
from passbench.app.editing import Editing
from passbench.app.file_commands import FileCommands
from passbench.app.kernel_views import KernelViews
from passbench.app.runs import Runs
from passbench.app.settings import Settings
from passbench.app.trace_views import TraceViews
from passbench.app.tuning import Tuner
from passbench.ui.main_window import MainWindow


class Desktop:
    def __init__(self) -> None:
        self.settings = settings = Settings()
        self.window = window = MainWindow()
        self.document = document = Document(window)
        self.editing = Editing(window, document)
        self.builds = builds = Builds(window, document, settings)
        self.runs = runs = Runs(window, document, builds, settings)
        self.kernels = KernelViews(window, document, builds, runs, settings)
        self.tuner = Tuner(window, document, builds, runs, settings)
        self.views = TraceViews(window, document, builds)
        self.files = FileCommands(window, document, builds, settings)
        window.status.follow(
            builds.job, runs.job, self.kernels.profiling, self.tuner.job, self.files.opening
        )
        document.warned.connect(window.banner.show_error)
        window.commands.timeout.triggered.connect(self._ask_timeout)

    def _ask_timeout(self) -> None:
        dialog = QInputDialog(self.window)
        dialog.setWindowTitle("Time-out")
        dialog.setLabelText("Seconds for one compile or run (0 for no limit)")
        dialog.setIntRange(0, 86_400)
        dialog.setIntValue(self.settings.timeout or 0)
        dialog.intValueSelected.connect(self.settings.set_timeout)
        dialog.open()


def make_application() -> QApplication:
    application = QApplication(["passbench"])
    application.setApplicationName("Passbench")
    application.setDesktopFileName("passbench")
    application.setStyle("Fusion")
    # Python would not see Ctrl+C inside Qt's loop. The edits are on disk, and workers end with us.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # A job's thread holds the interpreter lock this long each time that the window wants it back.
    sys.setswitchinterval(0.0005)
    return application


def run_desktop(model: str | None) -> None:
    application, desktop = make_application(), Desktop()

    def report(kind: type[BaseException], error: BaseException, _: TracebackType | None) -> None:
        desktop.window.banner.show_error(f"Internal error: {error!r}")

    sys.excepthook = report
    desktop.window.show()
    if model:
        desktop.files.open_files([model])
    application.exec()
