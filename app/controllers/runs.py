"""Sets up the measurement of a model's build, with what it is compared to."""

from collections.abc import Callable

from PySide6.QtCore import QObject

from passbench import engine
from passbench.app.controllers.builds import Builds
from passbench.app.controllers.document import Document
from passbench.app.controllers.measurements import Measurements
from passbench.app.controllers.run_requests import RunRequest
from passbench.engine.frontends.registry import framework_of
from passbench.engine.jobs.control import Control
from passbench.engine.measuring.baselines import (
    Baseline,
    baseline_contenders,
    device_baseline,
    stock_baseline,
)
from passbench.engine.measuring.contenders import Contender
from passbench.engine.model.arrays import load_arrays
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.runs.pinned_values import with_values_from
from passbench.engine.trace.results import Trace
from passbench.ui.panels.run.run_setup import is_chosen
from passbench.ui.shell.workbench import Workbench
from passbench.ui.widgets.labels import counted


class Runs(QObject):
    def __init__(
        self, bench: Workbench, document: Document, builds: Builds, measurements: Measurements
    ) -> None:
        super().__init__(bench)
        self._bench, self._document, self._measurements = bench, document, measurements
        self._builds, self._setup = builds, bench.run.setup
        builds.finished.connect(self._offer_last)
        document.refreshed.connect(self._show_model)
        bench.commands.run.triggered.connect(lambda: self.when_ready(self._start))
        bench.commands.compare.triggered.connect(self._compare)
        self._show_model()
        self._offer_last()

    def when_ready(self, use: Callable[[Trace], None]) -> None:
        """Call `use` with a build that fits the user's inputs, with no measurement running."""
        # A build that waits for this measurement would otherwise hold up the next.
        self._measurements.stop()
        document, files = self._document, self._setup.input_files
        if document.model.shape_inputs and files:
            try:
                recipe = with_values_from(document.model, document.recipe, load_arrays(files))
            except engine.InputError as error:
                self._measurements.fail(str(error))
                return
            document.change("Pin Values", recipe)
        self._builds.when_compiled(use)

    def _show_model(self) -> None:
        framework = framework_of(self._document.model)
        self._setup.show_framework(framework.title if framework else "")
        self._setup.show_entries(self._document.model.entries)

    def _offer_last(self) -> None:
        for action in (self._setup.last, self._bench.commands.compare):
            action.setEnabled(self._builds.previous is not None)

    def _compare(self) -> None:
        self._setup.last.setChecked(True)
        self.when_ready(self._start)

    def _start(self, trace: Trace) -> None:
        request, recipe = RunRequest.of(self._setup), trace.recipe
        rivals, source = self._rivals(recipe, request.uri), is_chosen(self._setup.source)

        def contenders(control: Control) -> list[Contender]:
            device = request.device(recipe.target, control)
            workload = request.workload(trace, control)
            return [
                workload.compiled(_titled(device.title, recipe), trace, device.uri),
                *baseline_contenders(rivals, trace, workload, control),
                *([workload.source(trace, device.uri, control, optional=True)] if source else []),
            ]

        status = "Compiling what to compare with…" if rivals else "Warming up…"
        self._measurements.start(trace.model.entry(request.entry), contenders, status)

    def _rivals(self, recipe: Recipe, device: str | None) -> list[Baseline]:
        setup, last, rivals = self._setup, self._builds.previous, []
        if last and is_chosen(setup.last):
            place = device if last.target == recipe.target else None
            if last.arch and last.arch != recipe.arch:
                # The last pipeline may be this one, for another GPU.
                place = next((d.uri for d in setup.survey.devices if d.arch == last.arch), place)
            rivals.append(Baseline(_titled("Last pipeline", last), last, place))
        if is_chosen(setup.stock):
            rivals.append(stock_baseline(recipe, device))
        others = (each for each, action in setup.other_devices.items() if is_chosen(action))
        return [*rivals, *(device_baseline(recipe, each) for each in others)]


def _titled(name: str, recipe: Recipe) -> str:
    count = len(recipe.edits) + len(recipe.kernels) + len(recipe.flags)
    details = (name, "stock" if recipe.stock else "", counted(count, "change") if count else "")
    return ", ".join(filter(None, details))
