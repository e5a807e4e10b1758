"""Brings a job's events to the GUI thread."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from passbench.app.session.conditions import Condition
from passbench.engine.jobs.control import Control
from passbench.engine.jobs.job import Job, JobState


class JobSlot(QObject):
    """Holds one job at a time. A new one cancels the last, of which nothing more is heard.

    The job wakes the GUI thread, which takes all the events that have come by then as one list.
    """

    started = Signal()
    events = Signal(object)
    done = Signal(object)
    failed = Signal(str)
    cancelled = Signal()
    # After any of those three, once all have heard of it.
    ended = Signal()
    abandoned = Signal()
    _woken = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.error: Exception | None = None
        self._job: Job[Any] | None = None
        self._replaced: list[Job[Any]] = []
        self._waking = False
        # A queued call would go ahead of the user's input and of painting, and lengthen a stall.
        next_turn = QTimer(self, singleShot=True, interval=0)
        next_turn.timeout.connect(self._deliver)
        self._woken.connect(next_turn.start, Qt.ConnectionType.QueuedConnection)

    @property
    def busy(self) -> bool:
        return self._job is not None

    @property
    def while_busy(self) -> Condition:
        return Condition(lambda: self.busy, self.started, self.ended, self.abandoned)

    @property
    def while_idle(self) -> Condition:
        return Condition(lambda: not self.busy, self.started, self.ended, self.abandoned)

    def start(self, work: Callable[[Control], object], timeout: float | None = None) -> None:
        self._let_go()
        self._job = Job(work, timeout, self._wake)
        self.started.emit()

    def cancel(self) -> None:
        if self._job:
            self._job.cancel()

    def set_paused(self, paused: bool) -> None:
        if self._job:
            self._job.set_paused(paused)

    def abandon(self) -> None:
        if self._job:
            self._let_go()
            self.abandoned.emit()

    def close(self) -> None:
        """End every job and wait for it, so that no worker is left."""
        self.abandon()
        for job in self._replaced:
            job.wait()

    def _let_go(self) -> None:
        self.cancel()
        self._replaced = [job for job in (*self._replaced, self._job) if job and job.alive]
        self._job = None

    def _wake(self) -> None:
        """Runs on a job's thread."""
        if not self._waking:
            self._waking = True
            try:
                self._woken.emit()
            except RuntimeError:
                # Qt has deleted the slot with its dialog or its page, so nobody waits for the job.
                self.cancel()

    def _deliver(self) -> None:
        self._waking = False
        if not (job := self._job):
            return
        # The state is read first: a job that ends after that still has its events to hand over.
        state = job.state
        if events := job.take_events():
            self.events.emit(events)
        if state is JobState.RUNNING or job is not self._job:
            return
        self._let_go()
        if state is JobState.DONE:
            self.done.emit(job.result)
        elif state is JobState.FAILED:
            self.error = job.error
            self.failed.emit(str(job.error))
        else:
            self.cancelled.emit()
        self.ended.emit()
