"""Runs a measurement, and hands its rounds and outputs to the session."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QObject

from passbench.app.controllers.tasks import Task
from passbench.app.session.session import RunSession
from passbench.app.settings import Settings
from passbench.engine.jobs.control import Control, Progress
from passbench.engine.measuring.contenders import Contender
from passbench.engine.measuring.figures import Measurement
from passbench.engine.measuring.rounds import measure
from passbench.engine.measuring.samples import Entered, Round
from passbench.engine.model.model import Entry
from passbench.engine.runs.calls import named_outputs
from passbench.engine.trace.results import Trace
from passbench.ui.shell.run_page import RunPage

# The plots are drawn in the rest after each round, so that they take no time from a call.
_REST_SECONDS = 0.1


class Measurements(QObject):
    def __init__(self, session: RunSession, page: RunPage, settings: Settings) -> None:
        super().__init__(page)
        self.job = Task(page, settings)
        self._session = session
        self._page = page
        self._runs = session.runs
        commands = page.commands
        self.job.events.connect(self._on_events)
        self.job.list_notes(session.problems)
        self.job.done.connect(lambda: self._end("The run has finished."))
        self.job.cancelled.connect(lambda: self._end("The run was stopped."))
        self.job.failed.connect(self.fail)
        self._runs.paused.watch(self._pause)
        group = "run control"
        busy = self.job.while_busy
        idle = self.job.while_idle
        commands.add_switch("pause", group, "&Pause", self._runs.paused, "F6", enabled=busy)
        commands.add("stop", group, "&Stop", self.job.cancel, "Shift+F6", enabled=busy)
        clear = self._runs.clear
        commands.add("clear_runs", group, "C&lear the Plots", clear, button="Clear", enabled=idle)

    def start(
        self,
        trace: Trace,
        entry: Entry,
        contenders: Callable[[Control], Sequence[Contender]],
        status: str,
    ) -> None:
        """`contenders` is called on the job's thread."""
        self._trace = trace
        self._entry = entry
        self._seconds = self._session.choices.seconds.value
        seconds = self._seconds or float("inf")

        def work(control: Control) -> object:
            return measure(contenders(control), seconds, control, _REST_SECONDS)

        self.job.run(work, status, still=True)
        self._runs.paused.set(False)
        self._page.bring_forward("Performance", at_a_glance=True)
        self._runs.await_measurement()

    def stop(self) -> None:
        if self.job.busy:
            self.job.abandon()
            self._end("The run was stopped.")

    def fail(self, message: str) -> None:
        self._session.problems.add_error(message)
        self._end("The run failed.")

    def _pause(self, paused: bool) -> None:
        self.job.set_paused(paused)
        if paused:
            self.job.show_progress("The run is paused.", 0, 1)

    def _on_events(self, events: list[object]) -> None:
        runs = self._runs
        for event in events:
            if isinstance(event, Entered):
                outputs = named_outputs(self._entry, event.warm_ups[0].outputs)
                runs.begin(Measurement(event), outputs, self._trace)
            elif isinstance(event, Round):
                runs.add(event)
            elif isinstance(event, Progress):
                self.job.show_progress(str(event), event.done, event.total)
        if runs.latest and not runs.paused.value:
            # A bar with no end would be animated, on the cores that are being measured.
            done = min(round(runs.latest.seconds), self._seconds)
            status = "Measuring… Builds wait until you pause or stop it."
            self.job.show_progress(status, done, self._seconds or 1)

    def _end(self, status: str) -> None:
        self._runs.paused.set(False)
        self._page.status.show_idle(status)
