"""The plan, and what the latest build has made of it so far."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from passbench.app.session.observers import Event, Value
from passbench.engine.errors import TextError
from passbench.engine.pipeline.edits import EditedPipeline, Edits
from passbench.engine.pipeline.kernel_scopes import scope_of
from passbench.engine.pipeline.ordering import OrderWarning, order_warnings
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.pipeline.steps import Phase, Step
from passbench.engine.storage.snapshots import Snapshot
from passbench.engine.trace.results import State, StepResult, Trace


class Build:
    """`trace` is None unless it is the finished build of the document as it is now.

    `steps` has the plan's steps in order, and `results` a step's result for each round. Those of a
    `stale` step are from before the last edit, and stay until new ones come. `previous` is the
    last other recipe that compiled for this model. `inputs` are the files that the last build
    depends on, as it found them. `warnings` are from the last `check_order`.

    The passes inside a group get their results after the build, and only if the group is
    `looked_at`. An open kernel's steps are the plan's last phase, and have their own trace.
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
        self.looked_at: Value[frozenset[str]] = Value(frozenset())
        self.kernel_phase: Phase | None = None
        self.kernel_trace: Trace | None = None
        self._own_plan: EditedPipeline | None = None
        self._last_compiled: Recipe | None = None
        self._order_checked = True
        self.started: Event[()] = Event()
        self.replanned: Event[()] = Event()
        self.warned: Event[()] = Event()
        # With the ids of the steps that have new results.
        self.progressed: Event[set[str]] = Event()
        self.finished: Event[()] = Event()
        # The passes of a group or of a kernel have new results, outside of a build.
        self.revised: Event[()] = Event()

    def states(self, id: str) -> set[State]:
        return {result.state for result in self.results.get(id, ())}

    def trace_of(self, result: StepResult | None) -> Trace | None:
        """The finished trace that has it, if it is up to date."""
        traces = (trace for trace in (self.trace, self.kernel_trace) if trace)
        return next((trace for trace in traces if result in trace.results), None)

    def group_of(self, id: str) -> Step | None:
        """The one that holds this step, if IREE runs it in one piece."""
        groups = self.plan.pipeline.closed_groups if self.plan else ()
        return next((group for group in groups if group.holds(id)), None)

    def is_coming(self, id: str) -> bool:
        """Whether a job may yet give this step a result: the build, or the opening of its group."""
        if self.busy or not self.trace:
            return self.busy
        due = self.looked_at.value & {result.step for result in self.trace.results}
        return any(each.id in due and each.holds(id) for each in self.trace.pipeline.closed_groups)

    def look_at(self, group: str) -> None:
        self.looked_at.set(self.looked_at.value | {group})

    def begin(self) -> None:
        self.trace, self.inputs, self.busy = None, Snapshot(), True
        self.begin_attempt()
        self.started.emit()

    def begin_attempt(self) -> None:
        self.stale |= {id for id in self.results if not scope_of(id)}
        self.running = self.reached = ""

    def set_edits(self, edits: Edits) -> None:
        if self._own_plan:
            self.set_plan(replace(self._own_plan, edits=edits))

    def open_kernel(self, phase: Phase | None) -> None:
        self.kernel_phase, self.kernel_trace = phase, None
        if self._own_plan:
            self.set_plan(self._own_plan)

    def begin_kernel(self) -> None:
        self.kernel_trace = None
        self.stale |= {id for id in self.results if scope_of(id)}
        self.revised.emit()

    def end_kernel(self, trace: Trace | None) -> None:
        self.kernel_trace = trace
        self._replace_results(trace.results if trace else (), lambda id: bool(scope_of(id)))

    def revise(self, trace: Trace) -> None:
        """It is the same build, with more groups opened."""
        if not self.busy:
            self.trace = trace
        self._replace_results(trace.results, lambda id: not scope_of(id))

    def _replace_results(
        self, results: Sequence[StepResult], is_replaced: Callable[[str], bool]
    ) -> None:
        self.results = {id: each for id, each in self.results.items() if not is_replaced(id)}
        self.stale = {id for id in self.stale if not is_replaced(id)}
        for result in results:
            if is_replaced(result.step):
                self.results.setdefault(result.step, []).append(result)
        self.revised.emit()

    def set_plan(self, plan: EditedPipeline) -> None:
        self._own_plan = plan
        if self.kernel_phase:
            plan = plan.with_phase(self.kernel_phase)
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
            gone = {id for id in self.stale if not self._is_awaited(id)}
            self.results = {id: each for id, each in self.results.items() if id not in gone}
            self.stale -= gone
        if trace and trace.module and trace.recipe != self._last_compiled:
            self.previous, self._last_compiled = self._last_compiled, trace.recipe
        self.finished.emit()

    def _is_awaited(self, id: str) -> bool:
        """Whether the step gets its result after the build."""
        if scope_of(id):
            return True
        group = self.group_of(id) if self.trace else None
        has_run = group is not None and group.id in self.results.keys() - self.stale
        return group is not None and has_run and group.id in self.looked_at.value
