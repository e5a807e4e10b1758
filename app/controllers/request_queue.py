"""What the user has asked for, and that waits for the build."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Qt

from passbench.app.session.session import Session
from passbench.engine.trace.results import Trace
from passbench.ui.shell.page import Page
from passbench.ui.shell.waiting_button import WaitingButton
from passbench.ui.widgets.job_slot import JobSlot


@dataclass(frozen=True, eq=False)
class BuildRequest:
    """`start` gives `job` its work. One without a job need never end, and so goes last.

    It takes the place of a request with the same title and `file`. One that writes a file lets
    its job finish first. `dropped` is called if it will never start.
    """

    title: str
    start: Callable[[Trace], None]
    job: JobSlot | None
    file: Path | None = None
    needs_module: bool = True
    dropped: Callable[[], None] = lambda: None

    def __str__(self) -> str:
        return f"{self.title} {self.file.name}" if self.file else self.title

    def can_use(self, trace: Trace | None) -> bool:
        return trace is not None and (trace.module is not None or not self.needs_module)


class RequestQueue(QObject):
    """Starts the requests one after another, so that none spoils another's timing or messages.

    They outlast an edit, and then get its build. So does one whose job the edit has put an end to.
    """

    def __init__(self, session: Session, page: Page) -> None:
        super().__init__(page)
        self.waiting: list[BuildRequest] = []
        self._session = session
        self._page = page
        self._running: JobSlot | None = None
        self._watched: set[JobSlot] = set()
        self._under_way: dict[JobSlot, BuildRequest] = {}
        self.button = WaitingButton()
        self.button.cancel_requested.connect(lambda number: self._cancel([self.waiting[number]]))
        page.status.add_indicator(self.button)
        page.status.cancel_requested.connect(self.cancel_all)
        page.closing.connect(lambda: self._keep([]))

    def submit(self, request: BuildRequest) -> None:
        """It starts at once if it has its build, and nothing is ahead of it."""
        job = request.job
        trace = self._session.build.trace
        if job and job.busy and request.file:
            self._running = job
        elif trace and request.can_use(trace) and not self.waiting:
            self._start(request, trace)
            return
        self._add(request)

    def advance(self) -> None:
        while self.waiting and not (self._running and self._running.busy):
            first, *others = self.waiting
            trace = self._session.build.trace
            if not (trace and first.can_use(trace)):
                return
            self._keep(others)
            self._start(first, trace)

    def drop_unserved(self) -> str:
        """For those that the build has ended without serving, a sentence for the user."""
        trace = self._session.build.trace
        return self._drop([each for each in self.waiting if not each.can_use(trace)])

    def cancel_all(self) -> None:
        self._under_way.clear()
        self._cancel(self.waiting)

    def announce(self, outcome: str, warnings: Sequence[str] = ()) -> None:
        """The next request would take the status bar at once, so the banner then has it too."""
        self._page.status.show_idle(outcome)
        if lines := [*([outcome] if self.waiting else []), *warnings]:
            self._page.banner.show_notice("\n".join(lines))

    def _cancel(self, requests: Sequence[BuildRequest]) -> None:
        if requests:
            self._page.banner.show_notice(f"Cancelled. {self._drop(requests)}")
            self.advance()

    def _drop(self, requests: Sequence[BuildRequest]) -> str:
        if not requests:
            return ""
        self._keep([each for each in self.waiting if each not in requests])
        for request in requests:
            request.dropped()
        return f"Not done: {', '.join(map(str, requests))}."

    def _start(self, request: BuildRequest, trace: Trace) -> None:
        self._running = job = request.job
        if job and job not in self._watched:
            self._watched.add(job)
            job.ended.connect(partial(self._on_ended, job))
            job.abandoned.connect(partial(self._on_abandoned, job))
            # Whoever abandons a job is in the middle of something.
            job.abandoned.connect(self.advance, Qt.ConnectionType.QueuedConnection)
        request.start(trace)
        if job and job.busy:
            self._under_way[job] = request

    def _on_ended(self, job: JobSlot) -> None:
        self._under_way.pop(job, None)
        self.advance()

    def _on_abandoned(self, job: JobSlot) -> None:
        request = self._under_way.pop(job, None)
        if request and self._session.build.busy:
            self._add(request)

    def _add(self, request: BuildRequest) -> None:
        others = [r for r in self.waiting if (r.title, r.file) != (request.title, request.file)]
        self._keep(sorted([*others, request], key=lambda each: each.job is None))

    def _keep(self, requests: list[BuildRequest]) -> None:
        self.waiting = requests
        self.button.show_requests([str(each) for each in requests])
