"""Saves the build as a report."""

from functools import partial
from pathlib import Path

from passbench.app.controllers.context import Context, Controller
from passbench.app.controllers.request_queue import BuildRequest
from passbench.app.controllers.tasks import WritingTask
from passbench.engine.errors import ModelError
from passbench.engine.jobs.control import Control
from passbench.engine.sharing.report import save_report
from passbench.engine.sharing.report_contents import Report, explained, gather
from passbench.engine.trace.results import Trace

_SECONDS = 2.0
_NOT_SAVED = "No report was saved."


class Reports(Controller):
    """The build is checked and measured anew, since the plots may be of an earlier one."""

    def __init__(self, tab: Context) -> None:
        super().__init__(tab)
        self.job = WritingTask(tab.page, tab.settings, if_cancelled=_NOT_SAVED)
        self.job.done.connect(lambda path: tab.builds.queue.announce(f"Saved {path}"))
        self.job.list_errors(tab.session.problems, _NOT_SAVED)
        tab.page.commands.add("report", "report", "Save a Re&port…", self._ask)

    def _ask(self) -> None:
        self._tab.dialogs.ask_to_save("Save a Report", "html", self._request, "-report")

    def _request(self, path: Path) -> None:
        self._tab.measurements.stop()
        save = partial(self._save, path)
        request = BuildRequest("Report", save, self.job, path, needs_module=False)
        self._tab.builds.when_compiled(request)

    def _save(self, path: Path, trace: Trace) -> None:
        request = self._session.choices.request()

        def work(control: Control) -> Path:
            try:
                device = request.device(trace.recipe.target, control).uri
            except ModelError as error:
                unrun = Report(trace, request.entry, notes=(str(error),))
                found = explained(unrun, request.inputs(), control)
            else:
                where = {"entry": request.entry, "device": device}
                found = gather(
                    trace, request.inputs(), _SECONDS, control, **where, threads=request.threads
                )
            save_report(found, path, control)
            return path

        self.job.write(path, work, "Checking, measuring and writing the report…", still=True)
