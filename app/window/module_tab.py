"""Puts a compiled module's tab together."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from passbench.app.controllers.file_watcher import Reloading
from passbench.app.controllers.installation import Installation
from passbench.app.controllers.run_requests import RunRequest
from passbench.app.settings import Settings
from passbench.app.window.tab import Tab
from passbench.engine.errors import PassbenchError, UntrustedError
from passbench.engine.jobs.control import Control
from passbench.engine.measuring.contenders import Contender
from passbench.engine.modules.module import Module, open_module
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.pipeline.workspace import SavedTab
from passbench.engine.trace.results import Trace
from passbench.ui.shell.module_bench import ModuleBench
from passbench.ui.widgets.job_slot import JobSlot


class ModuleTab(Tab):
    """Trust holds until the tab closes or the file changes."""

    def __init__(
        self, bench: ModuleBench, module: Module, settings: Settings, installation: Installation
    ) -> None:
        super().__init__(bench, module.model.path, settings, installation)
        self.bench, self.module, self._reading = bench, module, JobSlot(self)
        self._reading.done.connect(self._on_read)
        self._reading.failed.connect(bench.show_error)
        bench.commands.run.triggered.connect(self._run)
        bench.choose_weights.triggered.connect(
            lambda: self.dialogs.ask_file("Choose Weights", "Weights (*.irpa)", self._use_other)
        )
        read = partial(open_module, module.model.path)
        Reloading(bench, lambda: self.module.model, lambda _: self._reading.start(read))
        self._on_read(module)

    @property
    def target(self) -> str:
        return self.module.targets[0]

    def saved(self) -> SavedTab:
        saved, weights = super().saved(), self.module.weights
        return replace(saved, files=(*saved.files, str(weights.absolute()))) if weights else saved

    def _on_read(self, module: Module) -> None:
        self.module = replace(module, weights=self.module.weights or module.weights)
        self.bench.trust.setChecked(False)
        self.bench.show_module(self.module)
        self.bench.run.setup.show_entries(module.model.entries)
        self.show_devices()
        self._build()

    def _use_other(self, path: Path) -> None:
        if path.suffix.lower() == ".irpa":
            self.module = replace(self.module, weights=path)
            self.bench.show_module(self.module)
        else:
            super()._use_other(path)

    def _build(self) -> Trace | None:
        """None if it cannot run, and the banner then says why."""
        device, trusted = self.bench.run.setup.chosen_device(), self.bench.trust.isChecked()
        try:
            recipe = Recipe(device.target if device else self.target)
            return self.module.as_build(recipe, trust=trusted)
        except UntrustedError as error:
            self.bench.banner.offer(str(error), "Trust and Run", self._trust_and_run)
        except PassbenchError as error:
            self.bench.banner.show_error(str(error))
        return None

    def _trust_and_run(self) -> None:
        self.bench.trust.setChecked(True)
        self._run()

    def _run(self) -> None:
        if not (trace := self._build()):
            return
        request = RunRequest.of(self.bench.run.setup)

        def contenders(control: Control) -> list[Contender]:
            device = request.device(trace.recipe.target, control)
            return [request.workload(trace, control).compiled(device.title, trace, device.uri)]

        self.measurements.start(trace.model.entry(request.entry), contenders, "Warming up…")
