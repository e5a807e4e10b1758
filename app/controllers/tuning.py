"""Runs the search for the Tune panel, and makes its winner the document's pipeline."""

from passbench import engine
from passbench.app.controllers.context import Context, Controller
from passbench.app.controllers.request_queue import BuildRequest
from passbench.app.controllers.runs import when_ready
from passbench.app.controllers.tasks import Task
from passbench.engine.jobs.control import Control
from passbench.engine.trace.results import Trace
from passbench.engine.tuning.progress import Tried, Trying, Tuning
from passbench.ui.panels.run.tune_panel import TunePanel


class Tuner(Controller):
    def __init__(self, tab: Context) -> None:
        super().__init__(tab)
        self.job = Task(tab.page, tab.settings)
        commands = tab.page.commands
        self._search = tab.session.search
        self._started_from = self._document.recipe
        self.job.events.connect(self._on_events)
        self.job.list_notes(tab.session.problems)
        self.job.done.connect(self._on_done)
        self.job.failed.connect(self._on_failed)
        self.job.cancelled.connect(lambda: self._end("Stopped before anything was tried."))
        commands.add("tune", "tune", "&Tune", self._tune, "Ctrl+T")
        title = "Stop Tuning and &Keep the Best"
        busy = self.job.while_busy
        commands.add("stop_tuning", "tune", title, self.job.cancel, button="Stop", enabled=busy)
        tab.page.results.add("Tune", lambda: TunePanel(self._search, commands), data=self._search)
        tab.page.closing.connect(self._leave)

    def _tune(self) -> None:
        self._page.bring_forward("Tune")
        if not self.job.busy:
            when_ready(self._tab, BuildRequest("Tune", self._start, self.job))

    def _start(self, trace: Trace) -> None:
        request = self._session.choices.request()
        self._budget = budget = self._search.budget.value
        self._started_from = self._document.recipe

        def work(control: Control) -> Tuning:
            device = request.device(trace.recipe.target, control).uri
            return engine.tune(
                trace.model,
                trace.recipe,
                budget,
                request.inputs(),
                control,
                entry=request.entry,
                device=device,
                threads=request.threads,
            )

        self.job.run(work)
        self._search.begin()
        self._show_progress("Measuring the start", 0)

    def _on_events(self, events: list[object]) -> None:
        for event in events:
            if isinstance(event, Trying):
                self._show_progress(event.title, event.seconds)
            elif isinstance(event, Tried | Tuning):
                self._search.add(event)

    def _show_progress(self, title: str, seconds: float) -> None:
        self._search.summary.set(f"{title}…")
        self.job.show_progress("Tuning…", min(round(seconds), self._budget), self._budget)

    def _on_done(self, tuning: Tuning) -> None:
        self._search.add(tuning)
        self._end(str(tuning))

        def apply() -> None:
            self._document.change("Tune", tuning.recipe)

        if tuning.gains and self._document.recipe == self._started_from:
            apply()
        elif tuning.gains:
            message = (
                "You changed the pipeline during the search, whose winner lacks those changes."
            )
            self._page.banner.offer(message, "Use the Winner", apply)

    def _on_failed(self, message: str) -> None:
        self._session.problems.add_error(message)
        if (best := self._search.best) and best.gains:
            self._on_done(best)
        else:
            self._end("The search failed.")

    def _end(self, summary: str) -> None:
        self._search.summary.set(summary)
        self._page.status.show_idle("The search has ended.")

    def _leave(self) -> None:
        """The model is closed. Its draft keeps the best so far."""
        best = self._search.best
        untouched = self._document.recipe == self._started_from
        if self.job.busy and best and best.gains and untouched:
            self._document.draft.keep(best.recipe)
            self._document.secure()
