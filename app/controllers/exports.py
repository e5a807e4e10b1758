"""Exports the build, as a `.vmfb` or as a folder."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject

from passbench.app.controllers.builds import Builds
from passbench.app.controllers.run_requests import RunRequest
from passbench.app.settings import Settings
from passbench.engine.checks.export_folder import (
    ExportResult,
    export_file,
    export_folder,
    files_in_the_way,
)
from passbench.engine.jobs.control import Control
from passbench.engine.trace.results import Trace
from passbench.ui.shell.workbench import Workbench
from passbench.ui.widgets.file_dialogs import FileDialogs
from passbench.ui.widgets.job_slot import JobSlot

_Export = Callable[[Trace, Path, RunRequest, Control], ExportResult]


class Exports(QObject):
    def __init__(
        self, bench: Workbench, builds: Builds, dialogs: FileDialogs, settings: Settings
    ) -> None:
        super().__init__(bench)
        self.job = JobSlot(self)
        self._bench, self._builds, self._settings = bench, builds, settings
        self._path = Path()
        self.job.done.connect(self._on_done)
        self.job.failed.connect(self._on_failed)
        self.job.cancelled.connect(lambda: bench.status.show_idle("The export was cancelled."))
        bench.status.follow(self.job)
        bench.commands.export.triggered.connect(
            lambda: dialogs.ask_to_save("Export the Module", "vmfb", partial(self._export, _file))
        )
        bench.commands.export_folder.triggered.connect(
            lambda: dialogs.ask_folder("Export a Folder", self._export_folder, "-export")
        )

    def _export_folder(self, folder: Path) -> None:
        export = partial(self._export, _folder, folder)
        if names := files_in_the_way(folder):
            message = f"The export would replace your {', '.join(names)} in {folder}."
            self._bench.banner.offer(message, "Replace", export)
        else:
            export()

    def _export(self, export: _Export, path: Path) -> None:
        def start(trace: Trace) -> None:
            request, self._path = RunRequest.of(self._bench.run.setup), path
            self.job.start(partial(export, trace, path, request), self._settings.timeout)
            self._bench.status.show_busy("Testing and exporting…")

        self._builds.when_compiled(start)

    def _on_done(self, shipped: ExportResult) -> None:
        self._bench.status.show_idle(f"Exported {self._path}")
        if shipped.warnings:
            self._bench.banner.show_notice(" ".join(shipped.warnings))

    def _on_failed(self, message: str) -> None:
        self._bench.show_error(message)
        self._bench.status.show_idle("Nothing was exported.")


def _file(trace: Trace, path: Path, request: RunRequest, control: Control) -> ExportResult:
    return export_file(trace, path, control, request.uri)


def _folder(trace: Trace, path: Path, request: RunRequest, control: Control) -> ExportResult:
    return export_folder(trace, path, request.inputs(), control, request.entry, request.uri)
