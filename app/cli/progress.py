"""What a command is doing: a bar on a terminal, and a plain line now and then in a pipe."""

import threading
import time

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

_LINE_SECONDS = 10.0


class ProgressDisplay:
    """A context, in which it shows the activity that it was last given."""

    def __init__(self, console: Console, activity: str) -> None:
        self._console = console
        self._activity = activity
        self._started = time.monotonic()
        self._ended = threading.Event()
        self._ticker = threading.Thread(target=self._tick, daemon=True)
        self._bar = Progress(
            BarColumn(),
            TextColumn("{task.description}", markup=False),
            console=console,
            transient=True,
            disable=not console.is_terminal,
        )
        self._task = self._bar.add_task(self._text(), total=None)

    def show(self, activity: str, done: int = 0, total: int = 0) -> None:
        """With no `total`, its end is not known."""
        self._activity = activity
        (task,) = self._bar.tasks
        # An update would take None to mean the total of the last activity.
        task.total = total or None
        self._bar.update(self._task, completed=done, description=self._text())

    def __enter__(self) -> "ProgressDisplay":
        self._bar.start()
        self._ticker.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._ended.set()
        self._ticker.join()
        self._bar.stop()

    def _tick(self) -> None:
        is_terminal = self._console.is_terminal
        while not self._ended.wait(1 if is_terminal else _LINE_SECONDS):
            if is_terminal:
                self._bar.update(self._task, description=self._text())
            else:
                self._console.print(f"progress: {self._text()}")

    def _text(self) -> str:
        return f"{time.monotonic() - self._started:.0f} s, {self._activity}"
