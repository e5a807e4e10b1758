"""Puts a compiled module's tab together."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from passbench.app.controllers import registry
from passbench.app.controllers.context import RunContext
from passbench.app.controllers.file_watcher import Reloading
from passbench.app.controllers.installation import Installation
from passbench.app.controllers.measurements import Measurements
from passbench.app.session.observers import Value
from passbench.app.session.paths import absolute
from passbench.app.session.session import RunSession
from passbench.app.settings import Settings
from passbench.app.window.tab import RunTab
from passbench.engine.errors import PassbenchError, UntrustedError
from passbench.engine.jobs.control import Control
from passbench.engine.measuring.contenders import Contender
from passbench.engine.modules.module import Module, open_module
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.pipeline.workspace import SavedTab
from passbench.engine.trace.results import Trace
from passbench.ui.shell.module_bench import ModuleBench
from passbench.ui.widgets.file_dialogs import FileDialogs
from passbench.ui.widgets.job_slot import JobSlot


class ModuleTab(RunTab):
    """Trust holds until the tab closes or the file changes."""

    page: ModuleBench

    def __init__(self, module: Module, settings: Settings, installation: Installation) -> None:
        session, path = RunSession(), module.model.path
        page = ModuleBench(session)
        dialogs = FileDialogs(page, absolute(path))
        measurements = Measurements(session, page, settings)
        context = RunContext(session, page, settings, installation, dialogs, measurements)
        super().__init__(context, path)
        self.module, self.trusted = module, Value(False)
        self._measurements, self._reading = measurements, JobSlot(self)
        self._reading.done.connect(self._on_read)
        self._reading.failed.connect(lambda message: session.problems.add_error(message))
        ask = partial(dialogs.ask_file, "Choose Weights", "Weights (*.irpa)", self._use_other)
        page.commands.add("choose_weights", "weights", "Choose Wei&ghts…", ask, button="Weights…")
        page.commands.add_switch("trust", "run", "&Trust This Module", self.trusted)
        page.commands.add("run", "run", "&Run Model", self._run, "Ctrl+R", "Run")
        for install in registry.OF_A_MODULE:
            install(context)
        read = partial(open_module, path)
        Reloading(page, lambda: self.module.model, lambda _: self._reading.start(read))
        self._on_read(module)

    @property
    def target(self) -> str:
        return self.module.targets[0]

    def saved(self) -> SavedTab:
        saved, weights = super().saved(), self.module.weights
        return replace(saved, files=(*saved.files, str(weights.absolute()))) if weights else saved

    def _on_read(self, module: Module) -> None:
        self.module = replace(module, weights=self.module.weights or module.weights)
        self.trusted.set(False)
        self.page.show_module(self.module)
        self.page.commands["choose_weights"].setVisible(module.inside.scope is not None)
        self.session.choices.set_model(module.model)
        self._offer_devices()
        self._build()

    def _use_other(self, path: Path) -> None:
        if path.suffix.lower() == ".irpa":
            self.module = replace(self.module, weights=path)
            self.page.show_module(self.module)
        else:
            super()._use_other(path)

    def _build(self) -> Trace | None:
        """None if it cannot run, and the banner then says why."""
        device, trusted = self.session.choices.device, self.trusted.value
        try:
            recipe = Recipe(device.target if device else self.target)
            # The obstacle is this machine's.
            module = replace(self.module, obstacle="") if device and device.machine else self.module
            return module.as_build(recipe, trust=trusted)
        except UntrustedError as error:
            self.page.banner.offer(str(error), "Trust and Run", self._trust_and_run)
        except PassbenchError as error:
            self.page.banner.show_error(str(error))
        return None

    def _trust_and_run(self) -> None:
        self.trusted.set(True)
        self._run()

    def _run(self) -> None:
        if not (trace := self._build()):
            return
        request = self.session.choices.request()

        def contenders(control: Control) -> list[Contender]:
            device = request.device(trace.recipe.target, control)
            return [request.workload(trace, control).compiled(device.title, trace, device.uri)]

        self.page.banner.hide()
        self._measurements.start(trace, trace.model.entry(request.entry), contenders, "Warming up…")
