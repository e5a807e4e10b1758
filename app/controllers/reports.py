"""Saves the build as a report."""

from pathlib import Path

from PySide6.QtCore import QObject

from passbench.app.controllers.context import Context
from passbench.app.session.observers import follow
from passbench.engine.errors import ModelError
from passbench.engine.jobs.control import Control
from passbench.engine.sharing.report import Report, gather, save_report
from passbench.ui.widgets.job_slot import JobSlot

_SECONDS = 2.0


class Reports(QObject):
    """The build is checked and measured anew, since the plots may be of an earlier one."""

    def __init__(self, tab: Context) -> None:
        super().__init__(tab.page)
        self._tab, self._page, build = tab, tab.page, tab.session.build
        self.job = JobSlot(self)
        self.job.done.connect(lambda path: tab.page.status.show_idle(f"Saved {path}"))
        self.job.failed.connect(self._on_failed)
        self.job.cancelled.connect(lambda: tab.page.status.show_idle("No report was saved."))
        tab.page.status.follow(self.job)
        action = tab.page.commands.add("report", "export", "Save a Re&port…", self._ask)
        follow(lambda: action.setEnabled(build.trace is not None), build.started, build.finished)

    def _ask(self) -> None:
        self._tab.dialogs.ask_to_save("Save a Report", "html", self._save, "-report")

    def _save(self, path: Path) -> None:
        trace, request = self._tab.session.build.trace, self._tab.session.choices.request()
        if not trace:
            self._on_failed("The build has started again. Save the report once it has ended.")
            return

        def work(control: Control) -> Path:
            try:
                device = request.device(trace.recipe.target, control).uri
            except ModelError as error:
                found = Report(trace, notes=(str(error),))
            else:
                where = {"entry": request.entry, "device": device}
                found = gather(
                    trace, request.inputs(), _SECONDS, control, **where, threads=request.threads
                )
            save_report(found, path, control)
            return path

        self._tab.measurements.stop()
        self.job.start(work, self._tab.settings.timeout)
        self._page.status.show_busy("Checking, measuring and writing the report…", 0, 1)

    def _on_failed(self, message: str) -> None:
        self._page.banner.show_error(message)
        self._page.status.show_idle("No report was saved.")
