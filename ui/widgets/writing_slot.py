"""Runs the jobs that write files which the user has asked for."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from PySide6.QtCore import QObject

from passbench.engine.jobs.control import Control
from passbench.ui.widgets.job_slot import JobSlot


@dataclass(frozen=True)
class _Write:
    file: Path
    work: Callable[[Control], object]
    timeout: float | None


class WritingSlot(JobSlot):
    """A new job waits for the last. Closing a page asks first while any has not ended."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._file: Path | None = None
        self._waiting: deque[_Write] = deque()
        self.cancelled.connect(self._waiting.clear)
        self.abandoned.connect(self._waiting.clear)
        self.ended.connect(self._start_next)

    @property
    def unwritten(self) -> list[Path]:
        current = [self._file] if self._file and self.busy else []
        return [*current, *(each.file for each in self._waiting)]

    def write(
        self, file: Path, work: Callable[[Control], object], timeout: float | None = None
    ) -> None:
        self._waiting.append(_Write(file, work, timeout))
        self._start_next()

    def _start_next(self) -> None:
        if self._waiting and not self.busy:
            write = self._waiting.popleft()
            self._file = write.file
            self.start(write.work, write.timeout)
