"""Engine work on a background thread."""

import enum
import queue
import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from passbench.engine.errors import Cancelled, PassbenchError, storage_fault
from passbench.engine.internal_errors import internal_error, log_if_internal
from passbench.engine.jobs.control import Control

T = TypeVar("T")


class JobState(enum.Enum):
    RUNNING = enum.auto()
    DONE = enum.auto()
    FAILED = enum.auto()
    CANCELLED = enum.auto()


class Job(Generic[T]):
    """Starts `work` at once. Its events wait in a queue until the owner takes them.

    `wake` is called on the job's thread after each event, and once more when the job has ended.
    """

    result: T
    error: PassbenchError

    def __init__(
        self,
        work: Callable[[Control], T],
        timeout: float | None = None,
        wake: Callable[[], None] = lambda: None,
    ) -> None:
        self.state, self._wake = JobState.RUNNING, wake
        self._events: queue.SimpleQueue[object] = queue.SimpleQueue()
        self._control = Control(self._put, timeout=timeout)
        self._thread = threading.Thread(target=self._run, args=(work,), daemon=True)
        self._thread.start()

    @property
    def alive(self) -> bool:
        return self._thread.is_alive()

    def take_events(self) -> list[object]:
        return [self._events.get() for _ in range(self._events.qsize())]

    def cancel(self) -> None:
        self._control.cancel()

    def set_paused(self, paused: bool) -> None:
        self._control.set_paused(paused)

    def wait(self) -> None:
        self._thread.join()

    def _put(self, event: object) -> None:
        self._events.put(event)
        self._wake()

    def _run(self, work: Callable[[Control], T]) -> None:
        try:
            self.result = work(self._control)
            self.state = JobState.DONE
        except Cancelled:
            self.state = JobState.CANCELLED
        except PassbenchError as error:
            self.error, self.state = error, JobState.FAILED
        except Exception as error:
            self.error = storage_fault(error) or internal_error(error)
            log_if_internal(self.error)
            self.state = JobState.FAILED
        self._wake()
