"""The text of a scratch or of a text model, which the user may edit."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from passbench.app.session.observers import Event, Value
from passbench.app.session.paths import absolute, is_scratch, text_draft_path
from passbench.app.session.pending_write import PendingWrite
from passbench.engine.errors import InputError
from passbench.engine.model.lit_cases import LitCase, cases_in
from passbench.engine.pipeline.pass_lists import PassList
from passbench.engine.pipeline.run_lines import pass_lists_in
from passbench.engine.storage.files import make_folder, read_text, write_file

# A larger text is mostly weights, and an editor would be slow on it.
EDITABLE_BYTES = 1 << 20


@dataclass(frozen=True)
class TextProblem:
    """`line` and `column` count from 1, and are 0 if they are not known."""

    message: str
    line: int = 0
    column: int = 0
    is_error: bool = True


class ModelText:
    """The user's own file changes only when it is saved. Until then, edits go to a draft of it.

    A scratch has no other file, and is its own draft. `case` counts from 1, and is 0 for the whole
    text. `typed` comes with each edit.
    """

    def __init__(self, path: str, case: int) -> None:
        """Raises InputError if the file cannot be read, or is too large."""
        self._typed_path, self.original = path, absolute(path)
        self.is_scratch = is_scratch(self.original)
        self._draft = self.original if self.is_scratch else text_draft_path(path)
        self._saved = read_text(self.original, EDITABLE_BYTES)
        drafted = read_text(self._draft) if self._draft.exists() else self._saved
        self.content, self.is_edited = Value(drafted), Value(drafted != self._saved)
        self.case, self.is_shown = Value(case), Value(False)
        self.cases: Value[list[LitCase]] = Value([])
        self.runs: Value[list[PassList]] = Value([])
        # Which of the `runs` the tab has its passes from, or -1.
        self.run = Value(-1)
        self.problems: Value[list[TextProblem]] = Value([])
        self.typed: Event[()] = Event()
        self.pending = PendingWrite(self._write_draft)
        self.find_cases()

    @property
    def path_to_build(self) -> str:
        """It has the text once `pending` is flushed."""
        return (
            str(self._draft) if self.is_edited.value and not self.is_scratch else self._typed_path
        )

    @property
    def has_changed_on_disk(self) -> bool:
        """Whether another program has written to the user's file."""
        with suppress(InputError):
            return read_text(self.original) not in (self._saved, self.content.value)
        return False

    def edit(self, content: str) -> None:
        if content != self.content.value:
            self._use(content)
            self.typed.emit()

    def find_cases(self) -> None:
        self.cases.set(cases_in(self.content.value))
        self.case.set(min(self.case.value, len(self.cases.value)))
        self.runs.set(pass_lists_in(self.content.value, self.original))

    def revert(self) -> None:
        """To what the user's file holds now."""
        self._saved = read_text(self.original)
        self._use(self._saved)
        self.typed.emit()

    def save_to(self, path: Path) -> None:
        """A file that has Windows line ends keeps them."""
        crlf = path.is_file() and b"\r\n" in path.read_bytes()
        write_file(path, self.content.value.replace("\n", "\r\n" if crlf else "\n").encode())
        if absolute(path) == self.original:
            self._saved = self.content.value
            self._use(self._saved)

    def _use(self, content: str) -> None:
        self.is_edited.set(content != self._saved)
        self.pending.keep((content, self.is_edited.value))
        self.content.set(content)

    def _write_draft(self, draft: tuple[str, bool]) -> None:
        content, is_edited = draft
        if self.is_scratch:
            self._saved = content
        elif not is_edited:
            self._draft.unlink(missing_ok=True)
            return
        make_folder(self._draft.parent)
        write_file(self._draft, content.encode(errors="replace"))
