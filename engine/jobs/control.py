"""What a caller can do to work in progress: listen to it, limit it and cancel it."""

import copy
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import psutil

from passbench.engine.errors import Cancelled

Listener = Callable[[object], None]

_PAUSE_SECONDS = 0.05


@dataclass(frozen=True)
class Note:
    """An event that tells the user what Passbench did on its own."""

    text: str


@dataclass(frozen=True)
class Progress:
    """An event: what a long step is doing. With no `total`, its end is not known."""

    title: str
    done: int = 0
    total: int = 0
    unit: str = ""

    def __str__(self) -> str:
        amount = f": {self.done:,} of {self.total:,} {self.unit}".rstrip() if self.total else ""
        return f"{self.title}{amount}"


class Control:
    """Handed to an engine function. `cancel` may be called from any thread.

    `timeout` is in seconds from now. `memory_limit` caps the bytes that one worker holds, and is
    four fifths of the machine's memory unless given.
    """

    def __init__(
        self,
        listener: Listener | None = None,
        *,
        timeout: float | None = None,
        memory_limit: int | None = None,
    ) -> None:
        self.emit: Listener = listener or (lambda event: None)
        self.timeout = timeout
        self.memory_limit = memory_limit or psutil.virtual_memory().total * 4 // 5
        self._started = time.monotonic()
        self._cancelled, self._paused = threading.Event(), threading.Event()

    def quietly(self) -> "Control":
        """The same limits and the same cancellation, with no listener."""
        quiet = copy.copy(self)
        quiet.emit = lambda event: None
        return quiet

    def within(self, seconds: float | None) -> "Control":
        """A quiet control with the same cancellation, and a time limit of its own from now."""
        limited = self.quietly()
        limited.timeout, limited._started = seconds, time.monotonic()
        return limited

    def collecting(self, results: list[Any]) -> Listener:
        """For a worker that emits its results one by one. Notes and progress are passed on."""

        def listen(event: object) -> None:
            if isinstance(event, Note | Progress):
                self.emit(event)
            else:
                results.append(event)

        return listen

    def excuse(self, seconds: float) -> None:
        """Time that was spent waiting does not count against the limit."""
        self._started += seconds

    def set_paused(self, paused: bool) -> None:
        """Work that can pause does so at its next `wait_while_paused`."""
        (self._paused.set if paused else self._paused.clear)()

    @property
    def paused(self) -> bool:
        return self._paused.is_set()

    def wait_while_paused(self) -> None:
        while self.paused and not self._cancelled.wait(_PAUSE_SECONDS):
            self.excuse(_PAUSE_SECONDS)
        self.raise_if_cancelled()

    def cancel(self) -> None:
        self._cancelled.set()

    @property
    def cancelled(self) -> bool:
        return self._cancelled.is_set()

    @property
    def expired(self) -> bool:
        return self.timeout is not None and time.monotonic() - self._started > self.timeout

    def raise_if_cancelled(self) -> None:
        if self.cancelled:
            raise Cancelled
