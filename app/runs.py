"""Measures the compiled model for the Performance tab."""

from PySide6.QtCore import QObject

from passbench import engine
from passbench.app.builds import Builds
from passbench.app.document import Document
from passbench.app.run_requests import RunRequest
from passbench.app.settings import Settings
from passbench.engine.jobs.control import Control, Note
from passbench.engine.measuring.figures import Measurement
from passbench.engine.measuring.rivals import Rival, device_rival, rival_contenders, stock_rival
from passbench.engine.measuring.rounds import measure
from passbench.engine.measuring.samples import Entered, Round
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.runs.arrays import load_arrays
from passbench.engine.runs.devices import Survey, survey_devices
from passbench.engine.runs.running import named_outputs
from passbench.engine.runs.sources import framework_of
from passbench.engine.runs.specialising import specialised
from passbench.engine.trace.results import Trace
from passbench.ui.job_slot import JobSlot
from passbench.ui.labels import counted
from passbench.ui.main_window import MainWindow
from passbench.ui.run_setup import is_chosen

# The plots are drawn in the rest after each round, so that they take no time from a call.
_POLL_MS, _REST_SECONDS = 25, 0.1


class Runs(QObject):
    def __init__(
        self, window: MainWindow, document: Document, builds: Builds, settings: Settings
    ) -> None:
        super().__init__(window)
        self.job, self._survey = JobSlot(self, _POLL_MS), JobSlot(self)
        self.measurement: Measurement | None = None
        self._window, self._document, self._settings = window, document, settings
        self._builds, self._setup = builds, window.run.setup
        self.job.events.connect(self._on_events)
        self.job.done.connect(lambda: self._end("The run has finished."))
        self.job.cancelled.connect(lambda: self._end("The run was stopped."))
        self.job.failed.connect(self._on_failed)
        self._survey.done.connect(self._on_survey)
        self._survey.failed.connect(window.banner.show_error)
        self._survey.start(survey_devices)
        builds.finished.connect(self._offer_last)
        document.opened.connect(self._on_opened)
        document.changed.connect(self._show_target)
        document.refreshed.connect(self._show_entries)
        commands = window.commands
        commands.run.triggered.connect(self._run)
        commands.compare.triggered.connect(self._compare)
        commands.pause.toggled.connect(self._pause)
        commands.clear_runs.triggered.connect(window.run.clear)
        for action in (commands.stop, commands.cancel):
            action.triggered.connect(self.job.cancel)
        commands.save_outputs.setEnabled(False)
        window.closing.connect(self.job.close)
        window.closing.connect(self._survey.close)
        self._show_state()
        self._offer_last()

    def stop(self) -> None:
        self.job.abandon()
        self._show_state()

    def pin_values(self) -> bool:
        """Specialise the build on the user's inputs, if it needs that. False if they are bad."""
        document, files = self._document, self._setup.input_files
        if document.model and document.model.deciders and files:
            try:
                recipe = specialised(document.model, document.recipe, load_arrays(files))
            except engine.InputError as error:
                self._on_failed(str(error))
                return False
            document.change("Pin Values", recipe)
        return True

    def _on_opened(self) -> None:
        window, model = self._window, self._document.model
        assert model
        self.stop()
        framework = framework_of(model)
        self._setup.show_model(model.entries, framework.title if framework else "")
        window.run.clear()
        window.outputs.show_outputs({})
        window.commands.save_outputs.setEnabled(False)
        self._show_target()
        self._offer_last()

    def _show_entries(self) -> None:
        assert self._document.model
        self._setup.show_entries(self._document.model.entries)

    def _on_survey(self, survey: Survey) -> None:
        self._setup.set_survey(survey)
        self._show_target()

    def _show_target(self) -> None:
        self._setup.show_target(self._document.recipe.target)

    def _offer_last(self) -> None:
        for action in (self._setup.last, self._window.commands.compare):
            action.setEnabled(self._builds.previous is not None)

    def _compare(self) -> None:
        self._setup.last.setChecked(True)
        self._run()

    def _run(self) -> None:
        # A build that waits for this measurement would otherwise hold up the next.
        self.stop()
        if self.pin_values():
            self._builds.when_compiled(self._start)

    def _start(self, trace: Trace) -> None:
        window, setup, recipe = self._window, self._setup, trace.recipe
        request, source = RunRequest.of(setup), is_chosen(setup.source)
        rivals = self._rivals(recipe, request.chosen.uri if request.chosen else None)
        self._seconds, self._entry = setup.seconds.value(), trace.model.entry(request.entry)
        seconds = self._seconds or float("inf")

        def work(control: Control) -> object:
            device = request.device(recipe.target, control)
            workload = request.workload(trace, control)
            contenders = [
                workload.compiled(_titled(device.title, recipe), trace, device.uri),
                *rival_contenders(rivals, trace, workload, control),
                *([workload.source(trace, optional=True)] if source else []),
            ]
            return measure(contenders, seconds, control, _REST_SECONDS)

        self.measurement = None
        self.job.start(work, self._settings.timeout)
        self._show_state()
        window.banner.hide()
        window.bring_forward(window.run)
        window.status.show_busy(
            "Compiling what to compare with…" if rivals else "Warming up…", 0, 1
        )

    def _rivals(self, recipe: Recipe, device: str | None) -> list[Rival]:
        setup, last, rivals = self._setup, self._builds.previous, []
        if last and is_chosen(setup.last):
            title = _titled("Last pipeline", last)
            rivals.append(Rival(title, last, device if last.target == recipe.target else None))
        if is_chosen(setup.stock):
            rivals.append(stock_rival(recipe, device))
        others = (each for each, action in setup.other_devices.items() if is_chosen(action))
        return [*rivals, *(device_rival(recipe, each) for each in others)]

    def _pause(self, paused: bool) -> None:
        self.job.set_paused(paused)
        if paused:
            self._window.status.show_idle("The run is paused.")

    def _on_events(self, events: list[object]) -> None:
        window = self._window
        for event in events:
            if isinstance(event, Entered):
                self.measurement = Measurement(event)
                window.run.begin(self.measurement)
                window.outputs.show_outputs(named_outputs(self._entry, event.warm_ups[0].outputs))
                window.commands.save_outputs.setEnabled(True)
            elif isinstance(event, Round) and self.measurement:
                self.measurement.add(event)
            elif isinstance(event, Note):
                window.problems.add_note(event.text)
        if self.measurement:
            window.run.refresh()
            window.offer_saving()
            if not window.commands.pause.isChecked():
                waits = " The build waits for that: pause or stop it." * self._builds.job.busy
                # A bar with no end would be animated, on the cores that are being measured.
                done = min(round(self.measurement.seconds), self._seconds)
                window.status.show_busy(f"Measuring…{waits}", done, self._seconds or 1)

    def _on_failed(self, message: str) -> None:
        self._window.show_error(message)
        self._end("The run failed.")

    def _end(self, status: str) -> None:
        self._show_state()
        self._window.status.show_idle(status)

    def _show_state(self) -> None:
        commands, busy = self._window.commands, self.job.busy
        commands.pause.setChecked(False)
        commands.pause.setEnabled(busy)
        commands.stop.setEnabled(busy)
        commands.clear_runs.setEnabled(not busy)


def _titled(name: str, recipe: Recipe) -> str:
    count = len(recipe.edits) + len(recipe.kernels) + len(recipe.flags)
    details = (name, "stock" * recipe.stock, counted(count, "change") * bool(count))
    return ", ".join(filter(None, details))
