"""Runs a measurement, and feeds the live plots and the outputs."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QObject

from passbench.app.settings import Settings
from passbench.engine.jobs.control import Control, Note
from passbench.engine.measuring.contenders import Contender
from passbench.engine.measuring.figures import Measurement
from passbench.engine.measuring.rounds import measure
from passbench.engine.measuring.samples import Entered, Round
from passbench.engine.model.model import Entry
from passbench.engine.runs.calls import named_outputs
from passbench.ui.shell.run_page import RunPage
from passbench.ui.widgets.job_slot import JobSlot

# The plots are drawn in the rest after each round, so that they take no time from a call.
_POLL_MS, _REST_SECONDS = 25, 0.1


class Measurements(QObject):
    def __init__(self, page: RunPage, settings: Settings) -> None:
        super().__init__(page)
        self.job = JobSlot(self, _POLL_MS)
        self.latest: Measurement | None = None
        self._page, self._settings, commands = page, settings, page.commands
        self.job.events.connect(self._on_events)
        self.job.done.connect(lambda: self._end("The run has finished."))
        self.job.cancelled.connect(lambda: self._end("The run was stopped."))
        self.job.failed.connect(self.fail)
        commands.pause.toggled.connect(self._pause)
        commands.clear_runs.triggered.connect(page.run.clear)
        commands.stop.triggered.connect(self.job.cancel)
        commands.save_outputs.setEnabled(False)
        page.status.follow(self.job)
        self._show_state()

    def start(
        self, entry: Entry, contenders: Callable[[Control], Sequence[Contender]], status: str
    ) -> None:
        """`contenders` is called on the job's thread."""
        page = self._page
        self.latest, self._entry, self._seconds = None, entry, page.run.setup.seconds.value()
        seconds = self._seconds or float("inf")
        self.job.start(
            lambda control: measure(contenders(control), seconds, control, _REST_SECONDS),
            self._settings.timeout,
        )
        self._show_state()
        page.banner.hide()
        page.bring_forward(page.run)
        page.status.show_busy(status, 0, 1)

    def stop(self) -> None:
        self.job.abandon()
        self._show_state()

    def fail(self, message: str) -> None:
        self._page.show_error(message)
        self._end("The run failed.")

    def _pause(self, paused: bool) -> None:
        self.job.set_paused(paused)
        if paused:
            self._page.status.show_idle("The run is paused.")

    def _on_events(self, events: list[object]) -> None:
        page = self._page
        for event in events:
            if isinstance(event, Entered):
                self.latest = Measurement(event)
                page.run.begin(self.latest)
                page.outputs.show_outputs(named_outputs(self._entry, event.warm_ups[0].outputs))
                page.commands.save_outputs.setEnabled(True)
            elif isinstance(event, Round) and self.latest:
                self.latest.add(event)
            elif isinstance(event, Note):
                page.problems.add_note(event.text)
        if self.latest:
            page.run.refresh()
            page.offer_saving()
            if not page.commands.pause.isChecked():
                # A bar with no end would be animated, on the cores that are being measured.
                done = min(round(self.latest.seconds), self._seconds)
                status = "Measuring… Builds wait until you pause or stop it."
                page.status.show_busy(status, done, self._seconds or 1)

    def _end(self, status: str) -> None:
        self._show_state()
        self._page.status.show_idle(status)

    def _show_state(self) -> None:
        commands, busy = self._page.commands, self.job.busy
        commands.pause.setChecked(False)
        commands.pause.setEnabled(busy)
        commands.stop.setEnabled(busy)
        commands.clear_runs.setEnabled(not busy)
