"""Writes each change of the recipe to the model's draft, and undoes changes."""

from passbench.app.controllers.context import Context, Controller
from passbench.app.session.observers import follow
from passbench.ui.widgets.job_slot import JobSlot


class Drafts(Controller):
    """The write waits for the disk, so it runs beside the build. Closing waits for it."""

    def __init__(self, tab: Context) -> None:
        super().__init__(tab)
        document = tab.session.document
        writing = JobSlot(self)
        add = tab.page.commands.add
        writing.failed.connect(
            lambda why: tab.page.banner.show_error(f"Save the pipeline to keep your edits. {why}")
        )
        document.changed.connect(lambda: writing.start(lambda _: document.draft.flush()))
        can_undo = document.when(lambda: document.done)
        can_redo = document.when(lambda: document.undone)
        self._undo = add("undo", "undo", "&Undo", document.undo, "Ctrl+Z", enabled=can_undo)
        keys = "Ctrl+Shift+Z; Ctrl+Y"
        self._redo = add("redo", "undo", "&Redo", document.redo, keys, enabled=can_redo)
        follow(self._show_history, document.changed)

    def _show_history(self) -> None:
        for action, word, changes in (
            (self._undo, "&Undo", self._document.done),
            (self._redo, "&Redo", self._document.undone),
        ):
            action.setText(f"{word} {changes[-1].description}" if changes else word)
