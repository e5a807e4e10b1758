"""The open model and its recipe, with undo."""

from contextlib import suppress
from dataclasses import replace

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QUndoCommand, QUndoStack

from passbench.app.settings import draft_path
from passbench.engine import InputError, Recipe, load_recipe, save_recipe
from passbench.engine.model.model import Model
from passbench.engine.storage.files import make_folder


class Document(QObject):
    """Every change goes to a draft on disk at once, so closing or a crash loses nothing.

    It is `unsaved` while that fails.
    """

    refreshed = Signal()
    changed = Signal()
    warned = Signal(str)

    def __init__(self, parent: QObject, model: Model) -> None:
        super().__init__(parent)
        self.model, self.recipe, self.unsaved = model, Recipe(), False
        self.history = QUndoStack(self)
        self._draft = draft_path(model.path)
        self._fallbacks: dict[Recipe, Recipe] = {}

    def restore_draft(self) -> None:
        """Start with the recipe that the model had when it was last open."""
        try:
            if self._draft.exists():
                self.recipe = load_recipe(self._draft, trust=True)
        except (InputError, OSError) as error:
            aside = self._draft.with_suffix(".unreadable")
            with suppress(OSError):
                self._draft.replace(aside)
            self.warned.emit(
                f"The last edits of {self.model.name} are set aside as {aside}. {error}"
            )
        self.changed.emit()

    def refresh(self, model: Model) -> None:
        """The same file as it is now. Its signature may differ."""
        other, self.model = model != self.model, model
        if other:
            self.refreshed.emit()

    def change(self, description: str, recipe: Recipe) -> None:
        if recipe != self.recipe:
            self.history.push(_Change(description, self, recipe))

    def set_recipe(self, recipe: Recipe) -> None:
        """For the undo stack. Others call `change`."""
        self.recipe = recipe
        self.changed.emit()
        self.write_draft(recipe)

    def write_draft(self, recipe: Recipe) -> None:
        try:
            make_folder(self._draft.parent)
            save_recipe(recipe, self._draft)
            self.unsaved = False
        except InputError as error:
            self.unsaved = True
            self.warned.emit(f"Save the pipeline to keep your edits. {error}")

    def note_fallback(self, working: Recipe) -> None:
        """The current settings only built once a retry had changed them to these."""
        self._fallbacks[replace(self.recipe, edits=())] = working

    @property
    def working_recipe(self) -> Recipe:
        """The recipe to build and to save, with any fallback that is known to be needed."""
        working = self._fallbacks.get(replace(self.recipe, edits=()), self.recipe)
        return replace(working, edits=self.recipe.edits)


class _Change(QUndoCommand):
    def __init__(self, description: str, document: Document, recipe: Recipe) -> None:
        super().__init__(description)
        self._document, self._before, self._after = document, document.recipe, recipe

    def redo(self) -> None:
        self._document.set_recipe(self._after)

    def undo(self) -> None:
        self._document.set_recipe(self._before)
