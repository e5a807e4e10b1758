"""Finds the passes that change each node, for the Model panel."""

from functools import partial

from passbench.app.controllers.context import Context, Controller
from passbench.engine.trace.origins import NodesChanged, steps_of_nodes
from passbench.ui.widgets.job_slot import JobSlot


class NodePasses(Controller):
    """That replays every step, so it runs only while the tab shows a node whose kernels are known.

    What it has replayed is cached, and it goes on from there.
    """

    def __init__(self, tab: Context) -> None:
        super().__init__(tab)
        session = tab.session
        self._nodes = session.nodes
        self._following = JobSlot(self)
        self._following.events.connect(self._on_events)
        self._following.done.connect(self._on_end)
        self._following.failed.connect(self._on_end)
        self._following.failed.connect(tab.page.status.show_idle)
        session.build.started.connect(self._forget)
        showing = (session.panel, session.visible, session.results_open)
        for value in (session.nodes.mapped, session.nodes.selected, *showing):
            value.changed.connect(self._follow_if_due)

    def _forget(self) -> None:
        self._following.abandon()
        self._nodes.forget_changes()

    def _follow_if_due(self) -> None:
        trace = self._build.trace
        if not self._session.shows("Model"):
            self._following.abandon()
        elif self._nodes.followed or self._following.busy:
            return
        elif trace and self._nodes.selected.value and self._nodes.mapped.value:
            self._following.start(partial(steps_of_nodes, trace))

    def _on_events(self, events: list[object]) -> None:
        self._nodes.add_changes([each for each in events if isinstance(each, NodesChanged)])

    def _on_end(self) -> None:
        self._nodes.add_changes((), are_last=True)
