"""The list of steps, and the commands that edit a step in its place."""

from pathlib import Path

from PySide6.QtCore import QObject, Qt

from passbench.app.controllers.context import Context
from passbench.app.session.observers import follow
from passbench.engine.pipeline.kernel_scopes import scope_of
from passbench.ui.panels.passes.pass_list import PassList
from passbench.ui.widgets.menus import switch_for

_EDITING = ("move_up", "move_down", "toggle", "repeat")
_CONTEXT_MENU = (
    "run_to_step",
    "pin",
    *_EDITING,
    "reset",
    "save_ir",
    "open_ir",
    "copy_command",
    "save_lit",
)


class StepList(QObject):
    def __init__(self, tab: Context) -> None:
        super().__init__(tab.page)
        self._tab, session, page = tab, tab.session, tab.page
        self._selection, edits = session.selection, session.edits
        self._list = view = PassList(session.build, session.selection, session.ir)
        view.bar.addWidget(page.panes.buttons(page.steps))
        page.steps.addWidget(view)
        for area in (page, page.steps):
            area.setFocusProxy(view.tree)
        # An edit takes rows away, which must wait until the view has handled its event.
        later = Qt.ConnectionType.QueuedConnection
        view.model.move_requested.connect(self._move, later)
        view.model.insert_requested.connect(self._insert, later)
        view.model.file_dropped.connect(
            lambda path, after: edits.file_offered.emit(Path(path), after)
        )
        view.model.enable_requested.connect(self._enable, later)

        add = page.commands.add
        add("move_up", "edit step", "Move Step U&p", lambda: self._nudge(-1), "Ctrl+Up")
        add("move_down", "edit step", "Move Step &Down", lambda: self._nudge(1), "Ctrl+Down")
        add("toggle", "edit step", "&Enable or Disable Step", edits.toggle, "Ctrl+/")
        add("repeat", "edit step", "Repea&t Step", edits.repeat, "Ctrl+D")
        add("reset", "reset", "Reset &Step", edits.reset, "Ctrl+Backspace")
        add("reset_all", "reset", "Reset &All Steps", edits.reset_all, button="Reset")
        add("run_to_step", "build", "Run to This &Step", self._run_to_step, "Ctrl+Return")
        add("search_steps", "steps", "Searc&h Steps", view.search.take_focus, "Ctrl+L")
        unchanged = switch_for(view.show_unchanged, "Show &Unchanged Steps", "Ctrl+U")
        page.commands.place("steps", unchanged)
        page.assembled.connect(
            lambda: view.tree.addActions([page.commands[name] for name in _CONTEXT_MENU])
        )
        changes = (session.document.changed, session.build.replanned, session.selection.changed)
        follow(self._enable_commands, *changes, session.selection.pane.changed)

    def _move(self, ids: list[str], after: str) -> None:
        self._tab.session.edits.move(ids, after)

    def _insert(self, name: str, after: str) -> None:
        self._tab.session.edits.insert(name, after)

    def _enable(self, ids: list[str], enabled: bool) -> None:
        self._tab.session.edits.enable(ids, enabled)

    def _nudge(self, direction: int) -> None:
        if after := self._list.place_beside(direction):
            self._move([self._selection.current], after)

    def _run_to_step(self) -> None:
        self._tab.builds.start(self._selection.current)

    def _enable_commands(self) -> None:
        commands, session = self._tab.page.commands, self._tab.session
        # With a kernel's pass on screen, "this step" would not be the one that the user sees.
        step = self._selection.step if self._selection.shows_step else None
        plan = session.build.plan
        commands.enable(_EDITING, bool(step and not step.locked))
        commands["run_to_step"].setEnabled(step is not None and not scope_of(step.id))
        commands["reset"].setEnabled(bool(step and plan and plan.edit_of(step.id)))
        commands["reset_all"].setEnabled(bool(session.document.recipe.edits))
