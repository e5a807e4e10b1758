"""The file of the selected step, if that is a pass of the user's own."""

import re
from collections.abc import Iterable
from pathlib import Path

from passbench.app.session.model_text import TextProblem
from passbench.app.session.observers import Event, Value
from passbench.engine.compiler.pass_output import Printed
from passbench.engine.errors import InputError
from passbench.engine.storage.files import read_text, write_file
from passbench.engine.trace.results import StepResult, StepStarted


class PassCode:
    """`text` is the editor's. It is saved before another file takes its place."""

    def __init__(self) -> None:
        self.path: Path | None = None
        self.text, self.is_edited, self.printed = Value(""), Value(False), Value("")
        self.problems: Value[tuple[TextProblem, ...]] = Value(())
        self.opened: Event[()] = Event()
        self.saved: Event[()] = Event()
        self.failed: Event[str] = Event()
        self._on_disk = ""
        self._starts_anew = True
        self.text.changed.connect(lambda: self.is_edited.set(self.text.value != self._on_disk))

    def show(self, path: Path) -> None:
        """The same file is read again, unless it has edits."""
        if path == self.path and self.is_edited.value:
            return
        if path != self.path and not self.save():
            return
        try:
            self._on_disk = read_text(path)
        except InputError:
            # The step fails with the cause.
            self._on_disk = ""
        old, self.path = self.path, path
        self.text.set(self._on_disk)
        if path != old:
            self.printed.set("")
            self.opened.emit()

    def save(self) -> bool:
        """Whether the file now has the text."""
        if self.path and self.is_edited.value:
            try:
                write_file(self.path, self.text.value.encode())
            except InputError as error:
                self.failed.emit(str(error))
                return False
            self._on_disk = self.text.value
            self.is_edited.set(False)
            self.saved.emit()
        return True

    def take_events(self, events: Iterable[object], step: str) -> None:
        """Those of a running build. What the file's step prints shows before its result is in."""
        printed = self.printed.value
        for event in events:
            if isinstance(event, StepStarted) and event.step == step:
                self._starts_anew = event.round <= 1
            elif isinstance(event, Printed) and event.step == step:
                printed = event.text if self._starts_anew else printed + event.text
                self._starts_anew = False
                self.problems.set(())
            elif isinstance(event, StepResult) and event.step == step:
                # The results have all of it.
                return
        self.printed.set(printed)

    def take_results(self, results: list[StepResult]) -> None:
        """Those of the file's step. An error of its own starts with the file's name and line."""
        place = re.compile(rf"{re.escape(self.path.name if self.path else '')}:(\d+): (.*)", re.S)
        errors = ((place.match(r.error), r.error) for r in results if r.error)
        self.problems.set(
            tuple(
                TextProblem(at[2], int(at[1])) if at else TextProblem(text) for at, text in errors
            )
        )
        # A pass that was cancelled has no result, and what it printed stays.
        if results:
            self.printed.set("".join(result.printed for result in results))
