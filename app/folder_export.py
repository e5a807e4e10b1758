"""Exports the build as a folder, for the File menu."""

from pathlib import Path

from PySide6.QtCore import QObject

from passbench.app.builds import Builds
from passbench.app.run_requests import RunRequest
from passbench.app.settings import Settings
from passbench.engine.checks.shipping import Shipped, export_folder
from passbench.engine.jobs.control import Control
from passbench.engine.trace.results import Trace
from passbench.ui.job_slot import JobSlot
from passbench.ui.main_window import MainWindow


class FolderExport(QObject):
    def __init__(self, window: MainWindow, builds: Builds, settings: Settings) -> None:
        super().__init__(window)
        self.job = JobSlot(self)
        self._window, self._builds, self._settings = window, builds, settings
        self._folder = Path()
        self.job.done.connect(self._on_done)
        self.job.failed.connect(self._on_failed)
        self.job.cancelled.connect(lambda: window.status.show_idle("The export was cancelled."))
        window.commands.cancel.triggered.connect(self.job.cancel)
        window.closing.connect(self.job.close)

    def export(self, folder: Path) -> None:
        def start(trace: Trace) -> None:
            request, self._folder = RunRequest.of(self._window.run.setup), folder
            device = request.chosen.uri if request.chosen else None

            def work(control: Control) -> Shipped:
                return export_folder(
                    trace, folder, request.inputs(), control, request.entry, device
                )

            self.job.start(work, self._settings.timeout)
            self._window.status.show_busy("Checking and exporting…")

        self._builds.when_compiled(start)

    def _on_done(self, shipped: Shipped) -> None:
        self._window.status.show_idle(f"Exported {self._folder}")
        if shipped.warnings:
            self._window.banner.show_notice(" ".join(shipped.warnings))

    def _on_failed(self, message: str) -> None:
        self._window.show_error(message)
        self._window.status.show_idle("Nothing was exported.")
