"""Lets one thread say what a file should hold, and another wait for the disk."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class PendingWrite(Generic[T]):
    """Writes never overlap, and each takes the latest content, so an older one cannot win."""

    def __init__(self, write: Callable[[T], None]) -> None:
        self._write, self._lock = write, threading.Lock()
        self._latest: T | None = None
        self._written: T | None = None

    def keep(self, content: T) -> None:
        self._latest = content

    def flush(self) -> None:
        """Returns once the latest content is on disk. If this raises, the next call tries again."""
        with self._lock:
            content = self._latest
            if content is not None and content != self._written:
                self._write(content)
                self._written = content
