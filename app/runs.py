"""Runs the compiled model for the Run panel."""

from PySide6.QtCore import QObject

from passbench import engine
from passbench.app.builds import Builds
from passbench.app.document import Document
from passbench.app.settings import Settings
from passbench.engine.jobs.control import Control, Note
from passbench.engine.pipeline.targets import TARGETS
from passbench.engine.runs.arrays import load_arrays
from passbench.engine.runs.devices import Device, list_devices
from passbench.engine.runs.running import Latencies, Outputs
from passbench.engine.runs.specialising import specialised
from passbench.engine.steps.diagnostics import Diagnostic
from passbench.engine.trace.results import Trace
from passbench.ui.job_slot import JobSlot
from passbench.ui.labels import counted
from passbench.ui.main_window import MainWindow
from passbench.ui.problems_panel import Problem


class Runs(QObject):
    def __init__(
        self, window: MainWindow, document: Document, builds: Builds, settings: Settings
    ) -> None:
        super().__init__(window)
        self.job = JobSlot(self)
        self._devices = JobSlot(self)
        self._window, self._document, self._settings = window, document, settings
        self._builds, self._title = builds, ""
        self.job.events.connect(self._on_events)
        self.job.done.connect(lambda: window.status.show_idle("The run has finished."))
        self.job.cancelled.connect(lambda: window.status.show_idle("The run was stopped."))
        self.job.failed.connect(self._on_failed)
        self._devices.done.connect(self._on_devices)
        self._devices.failed.connect(window.banner.show_error)
        self._devices.start(list_devices)
        # A compile beside a measurement would spoil it.
        builds.started.connect(self.job.abandon)
        document.opened.connect(self._on_opened)
        document.changed.connect(self._show_target)
        window.commands.run.triggered.connect(self._run)
        window.commands.cancel.triggered.connect(self.job.cancel)
        window.commands.save_outputs.setEnabled(False)
        window.closing.connect(self.job.close)
        window.closing.connect(self._devices.close)

    def _on_opened(self) -> None:
        assert self._document.model
        self._window.run.show_entries(self._document.model.entries)
        self._window.commands.save_outputs.setEnabled(False)
        self._show_target()

    def _on_devices(self, devices: list[Device]) -> None:
        self._window.run.set_devices(devices)
        self._show_target()

    def _show_target(self) -> None:
        self._window.run.show_target(self._document.recipe.target)

    def _run(self) -> None:
        document, files = self._document, self._window.run.input_files
        if document.model and document.model.deciders and files:
            try:
                recipe = specialised(document.model, document.recipe, load_arrays(files))
            except engine.InputError as error:
                self._on_failed(str(error))
                return
            document.change("Pin Values", recipe)
        self._builds.when_compiled(self._start)

    def _start(self, trace: Trace) -> None:
        window, panel, recipe = self._window, self._window.run, trace.recipe
        device, files, seconds = panel.chosen_device(), panel.input_files, panel.seconds.value()
        entry, timeout = panel.entry.currentText() or None, self._settings.timeout

        def work(control: Control) -> object:
            inputs = load_arrays(files) if files else None
            uri = device.uri if device else None
            return engine.run(trace, inputs, control, entry=entry, device=uri, seconds=seconds)

        where = device.title if device else TARGETS[recipe.target].title
        details = [
            where,
            "stock" * recipe.stock,
            counted(len(recipe.edits), "edit") * bool(recipe.edits),
        ]
        self._title = ", ".join(filter(None, details))
        self.job.start(work, timeout and timeout + seconds)
        window.banner.hide()
        window.result_tabs.setCurrentWidget(panel)
        window.status.show_busy(f"Running on {where}…")

    def _on_events(self, events: list[object]) -> None:
        panel, seconds = self._window.run, list[float]()
        for event in events:
            if isinstance(event, Outputs):
                panel.outputs.show_outputs(event.arrays)
                panel.latency.begin_run(self._title)
                self._window.commands.save_outputs.setEnabled(True)
            elif isinstance(event, Latencies):
                seconds += event.seconds
            elif isinstance(event, Note):
                self._window.problems.add(Problem(Diagnostic("note", event.text)))
        if seconds:
            panel.latency.add(seconds)

    def _on_failed(self, message: str) -> None:
        self._window.banner.show_error(message)
        self._window.problems.add(Problem(Diagnostic("error", message)))
        self._window.status.show_idle("The run failed.")
