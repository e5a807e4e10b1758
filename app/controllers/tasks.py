"""The jobs that the user sees: in the status bar, where Cancel stops them."""

from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path

from passbench.app.session.problems import Problems
from passbench.app.settings import Settings
from passbench.engine.jobs.control import Control, Note
from passbench.ui.shell.page import Page
from passbench.ui.widgets.job_slot import JobSlot

Work = Callable[[Control], object]


class Task(JobSlot):
    """With `settings`, their time-out holds. The status bar says `if_cancelled` after Cancel."""

    def __init__(
        self, page: Page, settings: Settings | None = None, *, if_cancelled: str = ""
    ) -> None:
        super().__init__(page)
        self._status = page.status
        self._settings = settings
        page.status.follow(self)
        if if_cancelled:
            self.cancelled.connect(lambda: page.status.show_idle(if_cancelled))

    def run(self, work: Work, status: str = "", *, still: bool = False) -> None:
        """A `still` bar is not animated, which would take time from the work."""
        self.start(work, self._settings.timeout if self._settings else None)
        if status:
            self.show_progress(status, 0, 1 if still else 0)

    def show_progress(self, status: str, done: int = 0, total: int = 0) -> None:
        self._status.show_busy(self, status, done, total)

    def list_notes(self, problems: Problems) -> None:
        def add_notes(events: list[object]) -> None:
            for event in events:
                if isinstance(event, Note):
                    problems.add_note(event.text)

        self.events.connect(add_notes)

    def list_errors(self, problems: Problems, status: str) -> None:
        """The status bar then says `status`."""
        self.failed.connect(lambda message: problems.add_error(message))
        self.failed.connect(lambda: self._status.show_idle(status))


class WritingTask(Task):
    """Writes files that the user has asked for, in turn. Closing a page asks while any is left."""

    def __init__(
        self, page: Page, settings: Settings | None = None, *, if_cancelled: str = ""
    ) -> None:
        super().__init__(page, settings, if_cancelled=if_cancelled)
        self._file: Path | None = None
        self._waiting: deque[tuple[Path, Callable[[], None]]] = deque()
        self.cancelled.connect(self._waiting.clear)
        self.abandoned.connect(self._waiting.clear)
        self.ended.connect(self._start_next)

    @property
    def unwritten(self) -> list[Path]:
        current = [self._file] if self._file and self.busy else []
        return [*current, *(file for file, _ in self._waiting)]

    def write(self, file: Path, work: Work, status: str, *, still: bool = False) -> None:
        self._waiting.append((file, partial(self.run, work, status, still=still)))
        self._start_next()

    def _start_next(self) -> None:
        if self._waiting and not self.busy:
            self._file, start = self._waiting.popleft()
            start()
