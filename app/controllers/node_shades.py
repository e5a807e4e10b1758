"""Finds each node's time or error, for the colours of the model's graph."""

from functools import partial

from passbench.app.controllers.context import Context, Controller
from passbench.app.session.nodes import Shading
from passbench.engine.blame.nodes import NodeError, errors_of_check
from passbench.engine.checks.verdict import Check
from passbench.engine.kernels.kernel_times import seconds_of_layers
from passbench.ui.widgets.job_slot import JobSlot


class NodeShades(Controller):
    """The errors take a build of their own, so they are found only while they are on show."""

    def __init__(self, tab: Context) -> None:
        super().__init__(tab)
        self._nodes = tab.session.nodes
        self._checked: Check | None = None
        self._errors: list[NodeError] | None = None
        self.probing = JobSlot(self)
        self.probing.done.connect(self._on_errors)
        self.probing.failed.connect(lambda why: self._show({}, why))
        session = tab.session
        session.when_shown("Model", self._refresh)
        for event in (session.kernels.changed, session.verdict.changed, self._nodes.mapped.changed):
            event.connect(self._refresh)
        self._nodes.shading.changed.connect(self._on_choice)

    def _on_choice(self) -> None:
        verdict = self._session.verdict
        if self._nodes.shading.value is Shading.ERROR and not (verdict.check or verdict.checking):
            verdict.check_wanted.emit()
        self._refresh()

    def _refresh(self) -> None:
        shading = self._nodes.shading.value
        if shading is not Shading.ERROR or self._checked is not self._session.verdict.check:
            if self.probing.busy or self._checked is not self._session.verdict.check:
                self._checked = self._errors = None
            self.probing.abandon()
        if shading is Shading.TIME:
            self._show_times()
        elif shading is Shading.ERROR:
            self._show_errors()

    def _show_times(self) -> None:
        kernels = self._session.kernels
        seconds = seconds_of_layers(kernels.times, self._nodes.of_kernels)
        waiting = kernels.status.value if self._nodes.mapped.value else "Finding the kernels…"
        self._show(seconds, "" if seconds else waiting)

    def _show_errors(self) -> None:
        verdict = self._session.verdict
        if self._errors is not None:
            why = (
                "" if self._errors else "The reference does not give the values inside this model."
            )
            self._show({each.name: each.excess for each in self._errors}, why)
        elif not (verdict.check and verdict.check.cases):
            self._show({}, verdict.message)
        elif not self._checked and self._session.shows("Model"):
            self._checked = verdict.check
            self.probing.start(partial(errors_of_check, verdict.check))
            self._show({}, "Comparing every node with the reference…")

    def _on_errors(self, errors: list[NodeError]) -> None:
        self._errors = errors
        self._refresh()

    def _show(self, figures: dict[str, float], why: str) -> None:
        self._nodes.figures.set(figures)
        self._nodes.why_no_figures.set(why)
