"""Plans the build's memory, whenever the Memory panel shows a new build."""

from passbench.app.controllers.context import Context, Controller
from passbench.app.controllers.tasks import Task
from passbench.app.session.selection import Pane
from passbench.engine.jobs.control import Control
from passbench.engine.memory.plan import MemoryPlan
from passbench.engine.memory.planning import memory_of
from passbench.ui.panels.memory.memory_panel import MemoryPanel

_TITLE = "Memory"
_BUSY = "Planning the memory…"


class MemoryPlans(Controller):
    def __init__(self, tab: Context) -> None:
        super().__init__(tab)
        session = tab.session
        self.job = Task(tab.page, tab.settings)
        self._memory = memory = session.memory
        self._is_current = False
        tab.page.results.add(_TITLE, lambda: MemoryPanel(memory), data=memory)
        self.job.done.connect(self._on_plan)
        self.job.failed.connect(lambda message: self._on_no_plan(message))
        self.job.cancelled.connect(lambda: self._on_no_plan("Cancelled."))
        session.build.started.connect(self._forget)
        session.build.finished.connect(self._plan_if_due)
        session.choices.inputs_changed.connect(self._on_other_inputs)
        session.when_shown(_TITLE, self._plan_if_due)
        memory.picked.connect(lambda nodes: session.nodes.choose(*nodes))
        memory.line_wanted.connect(self._show_line)

    def _forget(self) -> None:
        self.job.abandon()
        self._is_current = False
        outdated = "Updating… These figures are from before the edit."
        self._memory.set_message(outdated if self._memory.plan else "Waiting for the build…")

    def _on_other_inputs(self) -> None:
        self._memory.function = self._session.choices.entry.value
        self._forget()
        self._plan_if_due()

    def _plan_if_due(self) -> None:
        is_due = self._session.shows(_TITLE) and not (self._is_current or self.job.busy)
        if not is_due or self._build.busy:
            return
        trace = self._build.trace
        if not trace:
            self._memory.set_plan(None, "The build has not finished.")
            return
        request = self._session.choices.request()

        def work(control: Control) -> MemoryPlan:
            return memory_of(trace, control, request.inputs(), request.entry)

        self.job.run(work, _BUSY)
        if not self._memory.plan:
            self._memory.set_message(_BUSY)

    def _on_plan(self, plan: MemoryPlan) -> None:
        self._is_current = True
        self._memory.function = self._memory.function or self._session.choices.entry.value
        self._memory.set_plan(plan)
        self._page.status.show_idle("The memory is planned.")

    def _on_no_plan(self, message: str) -> None:
        self._memory.set_plan(None, message)
        self._page.status.show_idle(message)

    def _show_line(self, line: int) -> None:
        trace = self._build.trace
        plan = self._memory.plan
        if not (trace and plan and self._is_current):
            return
        self._session.selection.pane.set(Pane.STEP)
        self._session.selection.select(plan.step)
        self._session.ir.op_wanted.emit(0, line - 1)
