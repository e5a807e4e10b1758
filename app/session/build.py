"""The plan, and what the latest build has made of it so far."""

from collections.abc import Sequence

from passbench.app.session.observers import Event
from passbench.engine.errors import TextError
from passbench.engine.pipeline.edits import EditedPipeline
from passbench.engine.pipeline.ordering import OrderWarning, order_warnings
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.pipeline.steps import Step
from passbench.engine.storage.snapshots import Snapshot
from passbench.engine.trace.results import State, StepResult, Trace


class Build:
    """`trace` is None unless it is the finished build of the document as it is now.

    `steps` has the plan's steps in order, and `results` a step's result for each round. Those of a
    `stale` step are from before the last edit, and stay until new ones come. `previous` is the
    last other recipe that compiled for this model. `inputs` are the files that the last build
    depends on, as it found them. `warnings` are from the last `check_order`.
    """

    def __init__(self) -> None:
        self.plan: EditedPipeline | None = None
        self.steps: dict[str, Step] = {}
        self.warnings: list[OrderWarning] = []
        self.results: dict[str, list[StepResult]] = {}
        self.stale: set[str] = set()
        self.busy = False
        self.running = self.reached = ""
        self.trace: Trace | None = None
        self.text_error: TextError | None = None
        self.previous: Recipe | None = None
        self.inputs = Snapshot()
        self._last_compiled: Recipe | None = None
        self._order_checked = True
        self.started: Event[()] = Event()
        self.replanned: Event[()] = Event()
        self.warned: Event[()] = Event()
        # With the ids of the steps that have new results.
        self.progressed: Event[set[str]] = Event()
        self.finished: Event[()] = Event()

    def states(self, id: str) -> set[State]:
        return {result.state for result in self.results.get(id, ())}

    def begin(self) -> None:
        self.trace, self.inputs, self.busy = None, Snapshot(), True
        self.begin_attempt()
        self.started.emit()

    def begin_attempt(self) -> None:
        self.stale, self.running, self.reached = set(self.results), "", ""

    def set_plan(self, plan: EditedPipeline) -> None:
        old, self.plan = self.plan, plan
        if old and (old.base, old.edits) == (plan.base, plan.edits):
            return
        self.steps = {step.id: step for step in plan.pipeline.walk()}
        self._order_checked = False
        self.results = {id: results for id, results in self.results.items() if id in self.steps}
        self.replanned.emit()

    def check_order(self) -> None:
        """This is apart from `set_plan`, since it would hold up the IR of an edited step."""
        if self.plan and not self._order_checked:
            self.warnings, self._order_checked = order_warnings(self.plan), True
            self.warned.emit()

    def advance(self, results: Sequence[StepResult], running: str) -> None:
        for result in results:
            if result.step in self.stale:
                self.stale.remove(result.step)
                self.results.pop(result.step, None)
            self.results.setdefault(result.step, []).append(result)
            self.reached = result.step
        self.running, self.reached = running, running or self.reached
        self.progressed.emit({result.step for result in results})

    def end(self, trace: Trace | None, text_error: TextError | None = None) -> None:
        """There is no trace if the build was cancelled, or could not start.

        While the model's text does not parse, the results of the last good one stay.
        """
        self.trace, self.busy, self.running, self.text_error = trace, False, "", text_error
        if not text_error:
            self.results = {id: each for id, each in self.results.items() if id not in self.stale}
            self.stale = set()
        if trace and trace.module and trace.recipe != self._last_compiled:
            self.previous, self._last_compiled = self._last_compiled, trace.recipe
        self.finished.emit()
