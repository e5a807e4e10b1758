"""No edit is lost: not to another edit, a job, Undo, or the closing of its tab."""

from dataclasses import dataclass, field
from functools import partial

from passbench.app.session.paths import draft_path
from passbench.app.window.model_tab import ModelTab
from passbench.engine import load_recipe

# By the words in the Undo command. These are meant to take the place of earlier edits.
_REPLACING = {"Reset", "Reset Kernel", "Kernels to Edit", "Remedy", "Remove", "Open Pipeline"}
# These too, and they may come some time after the gesture.
_LATE = {"Tune", "Pass List", "Open Workspace"}


@dataclass
class _Work:
    """What the user has made of one file. `recipes[position]` is the current recipe."""

    recipes: list = field(default_factory=list)
    position: int = 0
    is_changed: bool = False
    text: str | None = None


class KeptEdits:
    """`gesture` is the name of the one that is being made, and is empty while time passes."""

    def __init__(self):
        self.gesture = ""
        self._work = {}
        self._code = {}
        self._complaints = []

    def follow(self, desktop):
        self._tabs = desktop.tabs
        self._tabs.added.connect(self._on_opened)

    def note_text(self, tab, text):
        """With None, the user has dropped the edits of the text."""
        self._work[tab.path].text = text

    def note_code(self, path, text):
        self._code[path] = text

    def check(self):
        yield from self._complaints
        self._complaints = []
        for tab in self._model_tabs():
            work = self._work[tab.path]
            if tab.session.document.recipe != work.recipes[work.position]:
                yield "The recipe is not the one that the edits have led to."
            if tab.page.commands["undo"].isEnabled() != (work.position > 0):
                yield "Undo is not on offer exactly when there is an edit."
            if work.text is not None and tab.session.text.content.value != work.text:
                yield "The text is not the one that was typed."

    def check_at_rest(self):
        """A crash now would lose nothing."""
        for tab in self._model_tabs():
            if self._work[tab.path].is_changed:
                draft = draft_path(str(tab.path))
                drafted = load_recipe(draft, trust=True) if draft.exists() else None
                if drafted != tab.session.document.recipe:
                    yield "The draft on disk lacks an edit."
        edited = {tab.session.pass_code.path for tab in self._model_tabs()}
        for path, text in self._code.items():
            if path not in edited and text not in path.read_text():
                yield "An edit of a pass's code is neither in an editor nor in its file."

    def _model_tabs(self):
        return [tab for tab in self._tabs.all if isinstance(tab, ModelTab)]

    def _on_opened(self, tab):
        if not isinstance(tab, ModelTab):
            return
        work = self._work.setdefault(tab.path, _Work())
        recipe = tab.session.document.recipe
        if work.is_changed and recipe != work.recipes[work.position]:
            self._complaints.append("A model has opened without the recipe that it had last.")
        work.recipes = [recipe]
        work.position = 0
        tab.session.document.changed.connect(partial(self._on_change, tab.session, work))
        tab.page.closing.connect(partial(self._on_closing, tab.session, work))

    def _on_closing(self, session, work):
        """A search that is cut short leaves its best recipe for the next time."""
        if session.search.best and session.search.best.gains:
            work.is_changed = False

    def _on_change(self, session, work):
        work.is_changed = True
        if self.gesture in ("undo", "redo"):
            work.position += 1 if self.gesture == "redo" else -1
            self.gesture = ""
            return
        before = work.recipes[work.position]
        work.position += 1
        work.recipes[work.position :] = [session.document.recipe]
        description = session.document.done[-1].description if session.document.done else ""
        if description in _LATE:
            return
        if not self.gesture:
            self._complaints.append(f"The recipe has changed by itself: {description}.")
        elif description not in _REPLACING:
            chosen = {session.selection.current, *session.selection.ids}
            lost = _changes_in(before) - _changes_in(session.document.recipe)
            if any(step not in chosen for step, *_ in lost) and description != "Enable":
                self._complaints.append(f"{description} has taken back an edit of another step.")


def _changes_in(recipe):
    """Without the places, since a step's place is stored as that of its neighbour."""
    changes = set()
    for edit in recipe.edits:
        values = {"added": edit.added, "disabled": not edit.enabled, "options": edit.options}
        changes |= {(edit.step, name, value) for name, value in values.items() if value}
    return changes
