"""Takes the user's inputs. A text, a picture or a sound is prepared once, and kept as arrays."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject

from passbench.app.controllers.context import RunContext
from passbench.app.controllers.tasks import Task
from passbench.app.session.paths import prepared_input_path
from passbench.app.session.session import Session
from passbench.engine import Control, InputError
from passbench.engine.model.arrays import save_arrays
from passbench.engine.model.pictures import PictureForm, picture_input
from passbench.engine.runs.real_inputs import (
    PICTURE,
    SUFFIXES,
    TEXT,
    given_in,
    kind_of,
    numbered_labels,
    prepared_inputs,
)
from passbench.engine.storage.files import make_folder
from passbench.ui.shell.input_dialogs import PictureDialog, TextDialog

_PATTERNS = (".npy", ".npz", *(suffix for each in SUFFIXES.values() for suffix in each))
_KINDS = f"Arrays, texts, pictures and sounds ({' '.join(f'*{each}' for each in _PATTERNS)})"


class RealInputs(QObject):
    def __init__(self, tab: RunContext) -> None:
        super().__init__(tab.page)
        self.job = Task(tab.page, tab.settings, if_cancelled="Cancelled.")
        self._tab = tab
        self._choices = tab.session.choices
        self._text = ""
        self._form: PictureForm | None = None
        self._choices.files_offered.connect(self._take)
        self.job.done.connect(lambda path: self._use([path]))
        self.job.failed.connect(tab.page.banner.show_error)

    def ask_files(self) -> None:
        self._tab.dialogs.ask_files("Choose Inputs", _KINDS, lambda p: self._take([*map(Path, p)]))

    def ask_text(self) -> None:
        def use(text: str) -> None:
            self._text = text
            self._prepare(TEXT, [text], text)

        TextDialog(self._tab.page, self._text).ask(use)

    def _take(self, paths: Sequence[Path]) -> None:
        model = self._choices.model
        try:
            if not (model and (kind := kind_of(paths))):
                self._use(paths)
            elif kind == PICTURE and not model.contents.takes:
                self._ask_form(paths)
            else:
                self._prepare(kind, given_in(paths), paths[0].name)
        except InputError as error:
            self._tab.page.banner.show_error(str(error))

    def _ask_form(self, paths: Sequence[Path]) -> None:
        assert self._choices.model
        session = self._tab.session
        entry = self._choices.model.entry(self._choices.entry.value)
        dims = dict(session.document.recipe.dims) if isinstance(session, Session) else {}
        tensor = picture_input(entry)

        def use(form: PictureForm, labels: tuple[str, ...]) -> None:
            self._form = form
            self._choices.labels.set(labels or self._choices.labels.value or numbered_labels(entry))
            self._prepare(PICTURE, given_in(paths), paths[0].name)

        form = self._form or PictureForm.guessed_for(tensor, dims)
        PictureDialog(self._tab.page, tensor, form, self._tab.dialogs).ask(use)

    def _prepare(self, kind: str, given: list[str], title: str) -> None:
        self.job.run(partial(self._prepared, kind, given, title), f"Preparing the {kind}…")

    def _prepared(self, kind: str, given: list[str], title: str, control: Control) -> Path:
        model = self._choices.model
        form = self._form
        assert model
        entry = model.entry(self._choices.entry.value)
        arrays = prepared_inputs(model, entry, kind, given, form, control)
        path = prepared_input_path((model.path, *given, form), title)
        make_folder(path.parent)
        save_arrays(arrays, path)
        return path

    def _use(self, paths: Sequence[Path]) -> None:
        self.job.abandon()
        self._choices.choose_files(paths)
        self._tab.session.open_panel("Performance")
