"""Sets up the measurement of a model's build, with what it is compared to."""

from passbench import engine
from passbench.app.controllers.context import Context, Controller
from passbench.app.controllers.request_queue import BuildRequest
from passbench.app.session.conditions import when_set
from passbench.app.session.run_choices import LAST, SOURCE, STOCK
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
from passbench.engine.runs.calls import require_tests_to_pass
from passbench.engine.runs.pinned_values import with_values_from
from passbench.engine.targets.devices import Device
from passbench.engine.trace.results import Trace
from passbench.ui.widgets.labels import counted


def when_ready(tab: Context, request: BuildRequest) -> None:
    """Start it with a build that fits the user's inputs, with no measurement running."""
    # A build that waits for this measurement would otherwise hold up the next.
    tab.measurements.stop()
    tab.page.banner.hide()
    document = tab.session.document
    files = tab.session.choices.files
    if document.model.shape_inputs and files:
        try:
            recipe = with_values_from(document.model, document.recipe, load_arrays(files))
        except engine.InputError as error:
            request.dropped()
            tab.measurements.fail(str(error))
            return
        document.change("Pin Values", recipe)
    tab.builds.when_compiled(request)


class RunCommands(Controller):
    def __init__(self, tab: Context) -> None:
        super().__init__(tab)
        self._choices = tab.session.choices
        add = tab.page.commands.add
        add("run", "run", "&Run Model", self._ask_to_run, "Ctrl+R", "Run")
        title = "Run A&gainst the Last Pipeline"
        has_last = when_set(self._choices.has_last)
        add("compare", "run", title, self._compare, "Ctrl+Shift+R", enabled=has_last)

    def _ask_to_run(self) -> None:
        self._run()
        self._session.runs.requested.emit()

    def _run(self) -> None:
        when_ready(self._tab, BuildRequest("Run", self._start, None))

    def _compare(self) -> None:
        self._choices.tick(LAST, True)
        self._run()

    def _start(self, trace: Trace) -> None:
        request = self._choices.request()
        recipe = trace.recipe
        baselines = self._baselines(recipe, request.uri)
        source = SOURCE in self._choices.baselines

        def contenders(control: Control) -> list[Contender]:
            device = request.device(recipe.target, control)
            entry = request.entry_to_test(trace)
            require_tests_to_pass(trace, request.inputs(), control, entry, device.uri)
            workload = request.workload(trace, control)
            return [
                workload.compiled(_titled(device.title, recipe), trace, device.uri),
                *baseline_contenders(baselines, trace, workload, control),
                *([workload.source(trace, device.uri, control, optional=True)] if source else []),
            ]

        status = "Compiling what to compare with…" if baselines else "Warming up…"
        self._tab.measurements.start(trace, trace.model.entry(request.entry), contenders, status)

    def _baselines(self, recipe: Recipe, device: str | None) -> list[Baseline]:
        chosen = self._choices.baselines
        last = self._build.previous
        baselines = []
        if last and LAST in chosen:
            place = device if last.target == recipe.target else None
            if last.arch and last.arch != recipe.arch:
                # The last pipeline may be this one, for another GPU.
                devices = self._choices.survey.devices
                place = next((d.uri for d in devices if d.arch == last.arch), place)
            baselines.append(Baseline(_titled("Last pipeline", last), last, place))
        if STOCK in chosen:
            baselines.append(stock_baseline(recipe, device))
        others = (each for each in chosen if isinstance(each, Device))
        return [*baselines, *(device_baseline(recipe, each, device) for each in others)]


def _titled(name: str, recipe: Recipe) -> str:
    count = len(recipe.edits) + len(recipe.kernels) + len(recipe.flags)
    details = (name, "stock" if recipe.stock else "", counted(count, "change") if count else "")
    return ", ".join(filter(None, details))
