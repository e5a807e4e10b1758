"""The open model and its recipe, with undo."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QUndoCommand, QUndoStack

from passbench.app.settings import draft_path
from passbench.engine import InputError, Recipe, load_recipe, save_recipe
from passbench.engine.model.model import Model


class Document(QObject):
    """Every change goes to a draft on disk at once, so closing or a crash loses nothing."""

    leaving = Signal()
    opened = Signal()
    refreshed = Signal()
    changed = Signal()
    warned = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.model: Model | None = None
        self.recipe = Recipe()
        self.pipeline_file: Path | None = None
        self.history = QUndoStack(self)
        self._fallbacks: dict[Recipe, Recipe] = {}

    def open(self, model: Model) -> None:
        """Switch to a model, with the recipe that it had when it was last open."""
        self.leaving.emit()
        self.model, self.recipe, self.pipeline_file = model, Recipe(), None
        self._fallbacks.clear()
        self.history.clear()
        draft, problem = draft_path(model.path), ""
        try:
            if draft.exists():
                self.recipe = load_recipe(draft, trust=True)
        except InputError as error:
            draft.replace(draft.with_suffix(".unreadable"))
            problem = f"The last edits of {model.name} are set aside in {draft.parent}. {error}"
        self.opened.emit()
        if problem:
            self.warned.emit(problem)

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
        assert self.model
        draft = draft_path(self.model.path)
        try:
            draft.parent.mkdir(parents=True, exist_ok=True)
            save_recipe(recipe, draft)
        except (InputError, OSError) as error:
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
