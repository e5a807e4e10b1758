"""The open model and its recipe, with undo."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from passbench.app.session.conditions import Condition
from passbench.app.session.observers import Event
from passbench.app.session.paths import draft_path
from passbench.app.session.pending_write import PendingWrite
from passbench.engine import InputError, Recipe, load_recipe, save_recipe
from passbench.engine.model.model import Model
from passbench.engine.storage.files import make_folder


@dataclass(frozen=True)
class RecipeChange:
    description: str
    before: Recipe
    after: Recipe


class Document:
    """Each change goes to `draft`, so that closing or a crash loses nothing once it is flushed.

    Undo takes back the last of `done`, and Redo makes the last of `undone` again. `file` is the
    pipeline file in use, and `saved` the recipe that the user last wrote to one.
    """

    def __init__(self, model: Model) -> None:
        self.model, self.recipe = model, Recipe()
        self.done: list[RecipeChange] = []
        self.undone: list[RecipeChange] = []
        self.file: Path | None = None
        self.saved: Recipe | None = None
        self.draft = PendingWrite(self._write_draft)
        self.changed: Event[()] = Event()
        self.refreshed: Event[()] = Event()
        self._draft_path = draft_path(model.path)
        self._fallbacks: dict[Recipe, Recipe] = {}

    @property
    def has_draft(self) -> bool:
        return self._draft_path.exists()

    def when(self, test: Callable[[], object]) -> Condition:
        """A condition on the model, the recipe or its history."""
        return Condition(test, self.changed, self.refreshed)

    def restore_draft(self, first: Recipe | None = None) -> str:
        """Start with the recipe that the model had when it was last open, or else with `first`.

        Returns any complaint.
        """
        complaint, self.recipe = "", first or self.recipe
        try:
            if self.has_draft:
                self.recipe = load_recipe(self._draft_path, trust=True)
        except (InputError, OSError) as error:
            aside = self._draft_path.with_suffix(".unreadable")
            with suppress(OSError):
                self._draft_path.replace(aside)
            complaint = f"The last edits of {self.model.name} are set aside as {aside}. {error}"
        self.changed.emit()
        return complaint

    def secure(self) -> bool:
        """Wait for the draft. Returns False if closing now would lose edits."""
        try:
            self.draft.flush()
        except InputError:
            return self.saved == self.recipe
        return True

    def refresh(self, model: Model) -> None:
        """The same file as it is now. Its signature may differ."""
        other, self.model = model != self.model, model
        if other:
            self.refreshed.emit()

    def change(self, description: str, recipe: Recipe) -> None:
        if recipe != self.recipe:
            self.done.append(RecipeChange(description, self.recipe, recipe))
            self.undone.clear()
            self._use(recipe)

    def use_file(self, path: Path, recipe: Recipe) -> None:
        self.file = path
        self.change("Open Pipeline", recipe)

    def undo(self) -> None:
        if self.done:
            self.undone.append(change := self.done.pop())
            self._use(change.before)

    def redo(self) -> None:
        if self.undone:
            self.done.append(change := self.undone.pop())
            self._use(change.after)

    def note_fallback(self, working: Recipe) -> None:
        """The current settings only built once a retry had changed them to these."""
        self._fallbacks[replace(self.recipe, edits=())] = working

    @property
    def working_recipe(self) -> Recipe:
        """The recipe to build and to save, with any fallback that is known to be needed."""
        working = self._fallbacks.get(replace(self.recipe, edits=()), self.recipe)
        return replace(working, edits=self.recipe.edits)

    def _use(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.draft.keep(recipe)
        self.changed.emit()

    def _write_draft(self, recipe: Recipe) -> None:
        make_folder(self._draft_path.parent)
        save_recipe(recipe, self._draft_path)
