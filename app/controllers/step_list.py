"""The list of steps, and the commands that edit a step in its place."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt

from passbench.app.controllers.context import Context, Controller
from passbench.app.session.conditions import Condition
from passbench.engine.pipeline.kernel_scopes import scope_of
from passbench.engine.pipeline.steps import Step
from passbench.ui.panels.passes.pass_list import PassListView
from passbench.ui.widgets.menus import switch_for

_CONTEXT_MENU = (
    *("run_to_step", "pin"),
    *("move_up", "move_down", "toggle", "repeat", "reset"),
    *("save_ir", "open_ir", "copy_command", "save_lit"),
)


class StepList(Controller):
    def __init__(self, tab: Context) -> None:
        super().__init__(tab)
        session = tab.session
        page = tab.page
        self._selection = session.selection
        edits = session.edits
        self._list = view = PassListView(session.build, session.selection, session.ir)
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

        self._add_commands()
        page.commands.add(
            "search_steps", "steps", "Searc&h Steps", view.search.take_focus, "Ctrl+L"
        )
        unchanged = switch_for(view.show_unchanged, "Show &Unchanged Steps", "Ctrl+U")
        page.commands.place("steps", unchanged)
        page.assembled.connect(
            lambda: view.tree.addActions([page.commands[name] for name in _CONTEXT_MENU])
        )

    def _add_commands(self) -> None:
        add = self._page.commands.add
        session = self._session
        edits = session.edits
        unlocked = self._when_step(lambda step: not step.locked)
        for id, title, run, keys in (
            ("move_up", "Move Step U&p", lambda: self._nudge(-1), "Ctrl+Up"),
            ("move_down", "Move Step &Down", lambda: self._nudge(1), "Ctrl+Down"),
            ("toggle", "&Enable or Disable Step", edits.toggle, "Ctrl+/"),
            ("repeat", "Repea&t Step", edits.repeat, "Ctrl+D"),
        ):
            add(id, "edit step", title, run, keys, enabled=unlocked)
        edited = self._when_step(
            lambda step: session.build.plan and session.build.plan.edit_of(step.id)
        )
        add("reset", "reset", "Reset &Step", edits.reset, "Ctrl+Backspace", enabled=edited)
        has_edits = session.document.when(lambda: session.document.recipe.edits)
        title = "Reset &All Steps"
        add("reset_all", "reset", title, edits.reset_all, button="Reset", enabled=has_edits)
        of_model = self._when_step(lambda step: not scope_of(step.id))
        title = "Run to This &Step"
        add("run_to_step", "run to step", title, self._run_to_step, "Ctrl+Return", enabled=of_model)

    def _when_step(self, test: Callable[[Step], object]) -> Condition:
        """With a kernel's pass on screen, "this step" would not be the one that the user sees."""
        changes = (self._build.replanned, self._selection.changed)
        passes = Condition(lambda: self._selection.step and test(self._selection.step), *changes)
        return self._selection.while_step_shows & passes

    def _move(self, ids: list[str], after: str) -> None:
        self._session.edits.move(ids, after)

    def _insert(self, name: str, after: str) -> None:
        self._session.edits.insert(name, after)

    def _enable(self, ids: list[str], enabled: bool) -> None:
        self._session.edits.enable(ids, enabled)

    def _nudge(self, direction: int) -> None:
        if after := self._list.place_beside(direction):
            self._move([self._selection.current], after)

    def _run_to_step(self) -> None:
        self._tab.builds.start(self._selection.current)
