"""Exports the build, as a `.vmfb` or as a folder."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from passbench.app.controllers.context import Context, Controller
from passbench.app.controllers.request_queue import BuildRequest
from passbench.app.controllers.tasks import WritingTask
from passbench.app.session.run_choices import RunRequest
from passbench.engine.checks.export_folder import (
    ExportResult,
    export_file,
    export_folder,
    files_in_the_way,
)
from passbench.engine.jobs.control import Control
from passbench.engine.trace.results import Trace

_Export = Callable[[Trace, Path, RunRequest, Control], ExportResult]


class Exports(Controller):
    def __init__(self, tab: Context) -> None:
        super().__init__(tab)
        self.job = WritingTask(tab.page, tab.settings, if_cancelled="The export was cancelled.")
        dialogs = tab.dialogs
        self._path = Path()
        self.job.done.connect(self._on_done)
        self.job.list_errors(tab.session.problems, "Nothing was exported.")
        ask_file = partial(dialogs.ask_to_save, "Export the Module", "vmfb", self._export_file)
        ask_folder = partial(dialogs.ask_folder, "Export a Folder", self._export_folder, "-export")
        add = tab.page.commands.add
        add("export", "export", "&Export .vmfb…", ask_file, "Ctrl+E", "Export")
        add("export_folder", "export", "Export &Folder…", ask_folder, "Ctrl+Shift+E")

    def _export_file(self, path: Path) -> None:
        self._export(_file, path)

    def _export_folder(self, folder: Path) -> None:
        export = partial(self._export, _folder, folder)
        generates = self._document.model.contents.language is not None
        if names := files_in_the_way(folder, generates=generates):
            message = f"The export would replace your {', '.join(names)} in {folder}."
            self._page.banner.offer(message, "Replace", export)
        else:
            export()

    def _export(self, export: _Export, path: Path) -> None:
        def start(trace: Trace) -> None:
            request = self._session.choices.request()
            self._path = path
            self.job.write(path, partial(export, trace, path, request), "Testing and exporting…")

        self._tab.builds.when_compiled(BuildRequest("Export", start, self.job, path))

    def _on_done(self, result: ExportResult) -> None:
        self._tab.builds.queue.announce(f"Exported {self._path}", result.warnings)


def _file(trace: Trace, path: Path, request: RunRequest, control: Control) -> ExportResult:
    return export_file(trace, path, control, request.uri)


def _folder(trace: Trace, path: Path, request: RunRequest, control: Control) -> ExportResult:
    return export_folder(trace, path, request.inputs(), control, request.entry, request.uri)
