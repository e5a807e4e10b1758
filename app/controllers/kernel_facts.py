"""Finds the facts of a build's kernels, while the Kernels panel is on show."""

from functools import partial

from PySide6.QtCore import QObject

from passbench.app.controllers.context import Context
from passbench.engine.kernels.inspection import BuildFacts, facts_in_ir, with_code
from passbench.engine.trace.results import Trace
from passbench.ui.widgets.job_slot import JobSlot


class KernelInspection(QObject):
    """Those in the IR come first, since those of the code need each kernel compiled again."""

    def __init__(self, tab: Context, parent: QObject) -> None:
        super().__init__(parent)
        self._tab = tab
        self._kernels = tab.session.kernels
        self._inspected: Trace | None = None
        self._reading = JobSlot(self)
        self._compiling = JobSlot(self)
        self._reading.done.connect(self._on_read)
        self._compiling.done.connect(self._on_compiled)
        for job in (self._reading, self._compiling):
            job.failed.connect(lambda message: self._kernels.waiting.set(message))
        tab.session.build.started.connect(self._forget)
        tab.session.when_shown("Kernels", self._inspect_if_due)
        self._kernels.rebuilt.connect(self._inspect_if_due)

    def _forget(self) -> None:
        self._reading.abandon()
        self._compiling.abandon()
        self._inspected = None
        self._kernels.waiting.set("")

    def _inspect_if_due(self) -> None:
        session = self._tab.session
        trace = session.build.trace
        if trace and not self._inspected and session.shows("Kernels"):
            self._inspected = trace
            self._kernels.waiting.set("Reading the kernels…")
            self._reading.start(partial(facts_in_ir, trace), self._tab.settings.timeout)

    def _on_read(self, facts: BuildFacts) -> None:
        assert self._inspected
        self._kernels.set_facts(facts)
        self._kernels.waiting.set("Reading their code…")
        self._compiling.start(
            partial(with_code, facts, self._inspected), self._tab.settings.timeout
        )

    def _on_compiled(self, facts: BuildFacts) -> None:
        self._kernels.waiting.set("")
        self._kernels.set_facts(facts)
