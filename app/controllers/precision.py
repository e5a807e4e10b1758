"""Measures what the chosen precision costs, whenever the Precision panel shows a new build."""

from passbench.app.controllers.context import Context, Controller
from passbench.app.controllers.tasks import Task
from passbench.engine.checks.precision_cost import PrecisionCost, precision_cost
from passbench.engine.jobs.control import Control, Progress
from passbench.ui.panels.check.precision_panel import PrecisionPanel
from passbench.ui.widgets.menus import ChoiceMenu
from passbench.ui.widgets.precision_box import PrecisionBox

_TITLE = "Precision"
_BUSY = "Measuring the cost"


class PrecisionCosts(Controller):
    def __init__(self, tab: Context) -> None:
        super().__init__(tab)
        session = tab.session
        self.job = Task(tab.page, tab.settings)
        self._state = session.precision
        # The Build menu mirrors it, so it is made at once.
        box = PrecisionBox(session.document)
        panel = tab.page.results.add(
            _TITLE, lambda: PrecisionPanel(self._state, session.document, box)
        )
        box.setParent(panel)
        tab.page.commands.place("precision", ChoiceMenu("Precisio&n of Weights", box))
        self.job.events.connect(self._on_events)
        self.job.done.connect(self._on_done)
        self.job.failed.connect(lambda message: self._state.status.set(message))
        self.job.cancelled.connect(lambda: self._state.status.set("Cancelled."))
        session.build.started.connect(self._forget)
        session.build.finished.connect(self._on_built)
        session.choices.inputs_changed.connect(self._forget)
        session.when_shown(_TITLE, self._measure)

    def _forget(self) -> None:
        self.job.abandon()
        self._state.cost.set(None)
        is_awaited = self._build.busy and self._document.recipe.precision
        self._state.status.set("Compiling…" if is_awaited else "")

    def _on_built(self) -> None:
        trace = self._build.trace
        self._state.layers.set(trace.layers if trace else ())
        self._state.status.set("")
        self._measure()

    def _measure(self) -> None:
        trace = self._build.trace
        request = self._session.choices.request()
        is_wanted = self._session.shows(_TITLE) and not (self.job.busy or self._state.cost.value)
        if not is_wanted or self._build.busy:
            return
        if not (trace and trace.module and trace.layers and trace.recipe.precision):
            return

        def work(control: Control) -> PrecisionCost:
            device = request.device(trace.recipe.target, control).uri
            inputs = request.inputs()
            threads = request.threads
            return precision_cost(
                trace, inputs, control, entry=request.entry, device=device, threads=threads
            )

        self._tab.measurements.stop()
        self.job.run(work, f"{_BUSY}…")

    def _on_events(self, events: list[object]) -> None:
        for event in events:
            if isinstance(event, Progress):
                self._state.status.set(f"{event}…")

    def _on_done(self, cost: PrecisionCost) -> None:
        self._state.cost.set(cost)
        self._state.status.set(f"Against the model's own precision, on {cost.inputs}.")
