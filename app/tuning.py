"""Runs the search for the Tune tab, and makes its winner the document's pipeline."""

from PySide6.QtCore import QObject

from passbench import engine
from passbench.app.builds import Builds
from passbench.app.document import Document
from passbench.app.run_requests import RunRequest
from passbench.app.runs import Runs
from passbench.app.settings import Settings
from passbench.engine.jobs.control import Control, Note
from passbench.engine.trace.results import Trace
from passbench.engine.tuning.progress import Tried, Trying, Tuning
from passbench.ui.job_slot import JobSlot
from passbench.ui.main_window import MainWindow


class Tuner(QObject):
    def __init__(
        self, window: MainWindow, document: Document, builds: Builds, runs: Runs, settings: Settings
    ) -> None:
        super().__init__(window)
        self.job = JobSlot(self)
        self._window, self._document, self._builds = window, document, builds
        self._runs, self._settings, self._panel = runs, settings, window.tune
        self._best: Tuning | None = None
        self._started_from = document.recipe
        self.job.events.connect(self._on_events)
        self.job.done.connect(self._on_done)
        self.job.failed.connect(self._on_failed)
        self.job.cancelled.connect(lambda: self._end("Stopped before anything was tried."))
        document.leaving.connect(self._leave)
        window.commands.tune.triggered.connect(self._tune)
        for action in (window.commands.stop_tuning, window.commands.cancel):
            action.triggered.connect(self.job.cancel)
        window.commands.stop_tuning.setEnabled(False)
        window.closing.connect(self._leave)
        window.closing.connect(self.job.close)

    def _tune(self) -> None:
        self._window.bring_forward(self._panel)
        if not self.job.busy:
            self._runs.stop()
            if self._runs.pin_values():
                self._builds.when_compiled(self._start)

    def _start(self, trace: Trace) -> None:
        window, request = self._window, RunRequest.of(self._window.run.setup)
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
        window.banner.hide()
        window.commands.stop_tuning.setEnabled(True)
        self._show_progress("Measuring the start", 0)

    def _on_events(self, events: list[object]) -> None:
        for event in events:
            if isinstance(event, Trying):
                self._show_progress(event.title, event.seconds)
            elif isinstance(event, Tried):
                self._panel.add(event)
                self._window.offer_saving()
            elif isinstance(event, Tuning):
                self._best = event
                self._panel.show_gains(event)
            elif isinstance(event, Note):
                self._window.problems.add_note(event.text)

    def _show_progress(self, title: str, seconds: float) -> None:
        self._panel.summary.setText(f"{title}…")
        self._window.status.show_busy("Tuning…", min(round(seconds), self._budget), self._budget)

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
            self._window.banner.offer(message, "Use the Winner", apply)

    def _on_failed(self, message: str) -> None:
        self._window.show_error(message)
        if self._best and self._best.gains:
            self._on_done(self._best)
        else:
            self._end("The search failed.")

    def _end(self, summary: str) -> None:
        self._panel.summary.setText(summary)
        self._window.commands.stop_tuning.setEnabled(False)
        self._window.status.show_idle("The search has ended.")

    def _leave(self) -> None:
        """The model is closed. Its draft keeps the best so far."""
        best, untouched = self._best, self._document.recipe == self._started_from
        if self.job.busy and best and best.gains and untouched:
            self._document.write_draft(best.recipe)
        self.job.abandon()
        self._panel.clear()
        self._window.commands.stop_tuning.setEnabled(False)
