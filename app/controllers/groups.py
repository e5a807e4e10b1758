"""Makes the IR of each HAL and VM pass when its group is first looked at."""

from functools import partial

from passbench.app.controllers.context import Context, Controller
from passbench.app.controllers.tasks import Task
from passbench.engine.trace.groups import with_groups_opened
from passbench.engine.trace.results import Trace

_BUSY = "Running IREE's stage one pass at a time…"


class Groups(Controller):
    def __init__(self, tab: Context) -> None:
        super().__init__(tab)
        self.job = Task(tab.page, tab.settings)
        self.job.done.connect(self._on_opened)
        self.job.failed.connect(self._on_failed)
        self.job.cancelled.connect(lambda: self._give_up("Cancelled."))
        self._build.started.connect(self.job.abandon)
        self._build.finished.connect(self._open_if_due)
        self._build.looked_at.changed.connect(self._open_if_due)
        tab.session.selection.changed.connect(self._on_selection)

    def _on_selection(self) -> None:
        if group := self._build.group_of(self._session.selection.current):
            self._build.look_at(group.id)

    def _open_if_due(self) -> None:
        trace = self._build.trace
        if not trace or self.job.busy:
            return
        closed = {group.id for group in trace.pipeline.closed_groups}
        if due := closed & self._build.looked_at.value & {each.step for each in trace.results}:
            self.job.run(partial(with_groups_opened, trace, due), _BUSY)

    def _on_opened(self, trace: Trace) -> None:
        self._build.revise(trace)
        self._open_if_due()

    def _on_failed(self, message: str) -> None:
        self._page.banner.show_error(message)
        self._give_up("")

    def _give_up(self, status: str) -> None:
        self._build.looked_at.set(frozenset())
        self._page.status.show_idle(status)
        if self._build.trace:
            self._build.revise(self._build.trace)
