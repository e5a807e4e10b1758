"""Puts the desktop application together."""

import signal
import sys
from types import TracebackType

from PySide6.QtWidgets import QApplication, QInputDialog

from passbench.app.builds import Builds
from passbench.app.checks import Checks
from passbench.app.comparisons import Comparisons
from passbench.app.document import Document
from passbench.app.editing import Editing
from passbench.app.file_commands import FileCommands
from passbench.app.folder_export import FolderExport
from passbench.app.kernel_views import KernelViews
from passbench.app.node_links import NodeLinks
from passbench.app.reloading import Reloading
from passbench.app.runs import Runs
from passbench.app.settings import Settings
from passbench.app.step_commands import StepCommands
from passbench.app.trace_views import TraceViews
from passbench.app.tuning import Tuner
from passbench.ui.main_window import MainWindow
from passbench.ui.problems_panel import Problem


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
        self.checks = checks = Checks(window, document, builds, settings)
        self.links = NodeLinks(window, document, builds, self.kernels)
        self.comparisons = Comparisons(window, builds, runs, settings)
        checks.node_blamed.connect(self.links.select)
        window.problems.chosen.connect(self._show_node)
        commands, files = window.commands, self.files
        commands.side_file.triggered.connect(lambda: files.ask_pipeline(self.comparisons.with_file))
        commands.save_report.triggered.connect(
            lambda: files.ask_to_save("Save", "zip", checks.save_report, "-bug")
        )
        self.folder_export = folder_export = FolderExport(window, builds, settings)
        commands.export_folder.triggered.connect(lambda: files.ask_folder(folder_export.export))
        self.steps = StepCommands(window, builds, files)
        Reloading(window, document, builds)
        window.restore_layout(settings.layout)
        window.closing.connect(lambda: settings.set_layout(window.layout_state()))
        commands.save_reduced.triggered.connect(self._ask_reduced)
        jobs = (
            runs.job,
            self.kernels.profiling,
            self.tuner.job,
            self.comparisons.job,
            folder_export.job,
        )
        window.status.follow(builds.job, files.opening, checks.searching, checks.saving, *jobs)
        document.warned.connect(window.banner.show_error)
        window.commands.timeout.triggered.connect(self._ask_timeout)

    def _show_node(self, problem: Problem) -> None:
        if problem.diagnostic.node:
            self.window.model.select([problem.diagnostic.node])

    def _ask_reduced(self) -> None:
        if reduction := self.checks.reduction:
            self.files.ask_to_save("Save", reduction.suffix[1:], self.checks.save_model, "-reduced")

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
