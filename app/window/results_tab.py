"""Puts together the tab of what another machine has measured."""

from functools import partial

from PySide6.QtCore import QTimer

from passbench.app.session.far_results import FarSession
from passbench.app.window.tab import Tab
from passbench.engine.checks.results import Results
from passbench.engine.checks.results_opening import open_results
from passbench.engine.storage.snapshots import status_of
from passbench.ui.panels.run.far_results import FarKernels, FarLatencies
from passbench.ui.shell.results_bench import ResultsBench
from passbench.ui.widgets.job_slot import JobSlot

_POLL_MS = 500


class ResultsTab(Tab):
    """A tab of its own, so that its verdicts cannot pass for those of a build that is open."""

    page: ResultsBench
    session: FarSession

    def __init__(self, results: Results) -> None:
        session = FarSession(results)
        page = ResultsBench(session)
        super().__init__(page, session, str(results.path))
        page.results.add("Performance", partial(FarLatencies, session))
        page.results.add("Kernels", partial(FarKernels, session))
        self._status = status_of(str(self.path))
        self._reading = JobSlot(self)
        self._reading.done.connect(self._on_read)
        self._reading.failed.connect(self._on_failed)
        timer = QTimer(self, interval=_POLL_MS)
        timer.timeout.connect(self._poll)
        page.closing.connect(timer.stop)
        timer.start()

    def _poll(self) -> None:
        """The next measurement is likely to be copied over this one."""
        status = status_of(str(self.path))
        if status and status != self._status:
            self._status = status
            self._reading.start(partial(open_results, str(self.path)))

    def _on_read(self, results: Results) -> None:
        self.page.banner.hide()
        self.session.show(results)

    def _on_failed(self, message: str) -> None:
        self.page.banner.show_error(f"{message} These are its earlier results.")
