"""Runs the search for the Tune tab, and makes its winner the document's pipeline."""

from PySide6.QtCore import QObject

from passbench import engine
from passbench.app.controllers.document import Document
from passbench.app.controllers.run_requests import RunRequest
from passbench.app.controllers.runs import Runs
from passbench.app.settings import Settings
from passbench.engine.jobs.control import Control, Note
from passbench.engine.trace.results import Trace
from passbench.engine.tuning.progress import Tried, Trying, Tuning
from passbench.ui.shell.workbench import Workbench
from passbench.ui.widgets.job_slot import JobSlot


class Tuner(QObject):
    def __init__(
        self, bench: Workbench, document: Document, runs: Runs, settings: Settings
    ) -> None:
        super().__init__(bench)
        self.job = JobSlot(self)
        self._bench, self._document, self._runs = bench, document, runs
        self._settings, self._panel = settings, bench.tune
        self._best: Tuning | None = None
        self._started_from = document.recipe
        self.job.events.connect(self._on_events)
        self.job.done.connect(self._on_done)
        self.job.failed.connect(self._on_failed)
        self.job.cancelled.connect(lambda: self._end("Stopped before anything was tried."))
        bench.commands.tune.triggered.connect(self._tune)
        bench.commands.stop_tuning.triggered.connect(self.job.cancel)
        bench.status.follow(self.job)
        bench.commands.stop_tuning.setEnabled(False)
        bench.closing.connect(self._leave)

    def _tune(self) -> None:
        self._bench.bring_forward(self._panel)
        if not self.job.busy:
            self._runs.when_ready(self._start)

    def _start(self, trace: Trace) -> None:
        bench, request = self._bench, RunRequest.of(self._bench.run.setup)
        self._budget = budget = self._panel.budget.value()
        self._best, self._started_from = None, self._document.recipe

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

        self.job.start(work, self._settings.timeout)
        self._panel.clear()
        bench.banner.hide()
        bench.commands.stop_tuning.setEnabled(True)
        self._show_progress("Measuring the start", 0)

    def _on_events(self, events: list[object]) -> None:
        for event in events:
            if isinstance(event, Trying):
                self._show_progress(event.title, event.seconds)
            elif isinstance(event, Tried):
                self._panel.add(event)
                self._bench.offer_saving()
            elif isinstance(event, Tuning):
                self._best = event
                self._panel.show_gains(event)
            elif isinstance(event, Note):
                self._bench.problems.add_note(event.text)

    def _show_progress(self, title: str, seconds: float) -> None:
        self._panel.summary.setText(f"{title}…")
        self._bench.status.show_busy("Tuning…", min(round(seconds), self._budget), self._budget)

    def _on_done(self, tuning: Tuning) -> None:
        self._panel.show_gains(tuning)
        self._end(str(tuning))

        def apply() -> None:
            self._document.change("Tune", tuning.recipe)

        if tuning.gains and self._document.recipe == self._started_from:
            apply()
        elif tuning.gains:
            message = (
                "You changed the pipeline during the search, whose winner lacks those changes."
            )
            self._bench.banner.offer(message, "Use the Winner", apply)

    def _on_failed(self, message: str) -> None:
        self._bench.show_error(message)
        if self._best and self._best.gains:
            self._on_done(self._best)
        else:
            self._end("The search failed.")

    def _end(self, summary: str) -> None:
        self._panel.summary.setText(summary)
        self._bench.commands.stop_tuning.setEnabled(False)
        self._bench.status.show_idle("The search has ended.")

    def _leave(self) -> None:
        """The model is closed. Its draft keeps the best so far."""
        best, untouched = self._best, self._document.recipe == self._started_from
        if self.job.busy and best and best.gains and untouched:
            self._document.write_draft(best.recipe)
