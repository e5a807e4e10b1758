"""Offers to trust IR that could reach past its tensors. Until then the engine runs none of it."""

from functools import partial

from passbench.app.controllers.context import Context, Controller
from passbench.engine.model.model import Model
from passbench.engine.trace.trust import UntrustedIr, why_untrusted, with_trust
from passbench.ui.widgets.job_slot import JobSlot


class Trust(Controller):
    def __init__(self, tab: Context) -> None:
        super().__init__(tab)
        self._offered: Model | None = None
        is_untrusted = self._document.when(lambda: self._document.model.hazard)
        tab.page.commands.add("trust", "trust", "&Trust This IR", self._trust, enabled=is_untrusted)
        tab.page.assembled.connect(self._watch_jobs)
        tab.session.build.finished.connect(self._on_built)

    def _watch_jobs(self) -> None:
        """Any controller's job may be refused. The offer replaces what that says of it."""
        for job in self._page.findChildren(JobSlot):
            job.failed.connect(partial(self._on_failed, job))

    def _on_built(self) -> None:
        trace = self._build.trace
        if not trace or trace.model == self._offered:
            return
        self._withdraw()
        if trace.model.hazard and trace.module and trace.model.entries:
            self._offer(trace.model)

    def _on_failed(self, job: JobSlot, message: str) -> None:
        if not isinstance(job.error, UntrustedIr):
            return
        if job is self._tab.builds.job:
            # A build that is refused leaves no trace to take the edited text's model from.
            self._document.refresh(job.error.model)
        self._offer(job.error.model, runs=job is self._tab.measurements.job)

    def _offer(self, model: Model, *, runs: bool = False) -> None:
        self._offered = model
        title, accept = ("Trust and Run", self._trust_and_run) if runs else ("Trust", self._trust)
        self._page.banner.offer(why_untrusted(model), title, accept)

    def _withdraw(self) -> None:
        if self._offered:
            self._page.banner.withdraw(why_untrusted(self._offered))
        self._offered = None

    def _trust(self) -> None:
        self._withdraw()
        self._document.refresh(with_trust(self._document.model))
        self._tab.builds.start()

    def _trust_and_run(self) -> None:
        self._trust()
        self._page.commands["run"].trigger()
