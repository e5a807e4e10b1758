"""Turns the user's gestures into changes of the recipe."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject, Qt

from passbench.app.controllers.document import Document
from passbench.app.controllers.installation import Installation
from passbench.engine import InputError, Recipe
from passbench.engine.pipeline.edits import EditedPipeline, Edits
from passbench.engine.pipeline.flags import recipe_moved_to
from passbench.engine.pipeline.pins import format_numbers
from passbench.engine.pipeline.steps import Options
from passbench.engine.planner.pass_info import describe_step
from passbench.engine.planner.routes import has_routes
from passbench.ui.shell.flags_dialog import FlagsDialog
from passbench.ui.shell.recipe_dialogs import DimensionsDialog
from passbench.ui.shell.workbench import Workbench
from passbench.ui.widgets.labels import without_mnemonic


class Editing(QObject):
    def __init__(self, bench: Workbench, document: Document, installation: Installation) -> None:
        super().__init__(bench)
        self._bench, self._document = bench, document
        self._installation = installation
        installation.passes_found.connect(self._on_catalog)
        commands, model, history = bench.commands, bench.passes.model, document.history
        # An edit resets the item model, which must wait until the view has handled its event.
        later = Qt.ConnectionType.QueuedConnection
        model.move_requested.connect(self._move, later)
        model.insert_requested.connect(self._insert, later)
        model.enable_requested.connect(self._enable, later)
        model.modelReset.connect(self._show_state, later)
        bench.options.options_changed.connect(self._set_options)
        bench.library.insert_requested.connect(
            lambda name: self._insert(name, bench.passes.current)
        )
        bench.passes.current_changed.connect(self._show_state)
        bench.code_changed.connect(self._show_state)
        bench.target.activated.connect(lambda: self.set_target(bench.target.currentData()))
        bench.route.activated.connect(
            lambda: document.change(
                "Route", replace(document.recipe, route=bench.route.currentText())
            )
        )
        bench.run.setup.device_chosen.connect(
            lambda device: document.change("Device", recipe_moved_to(device, document.recipe))
        )
        history.indexChanged.connect(self._show_state)
        # The stack also signals while it is destroyed, when the menus have gone already.
        bench.closing.connect(lambda: history.blockSignals(True))
        document.refreshed.connect(self._show_state)
        document.changed.connect(self._on_changed)
        for action, slot in (
            (commands.undo, history.undo),
            (commands.redo, history.redo),
            (commands.move_up, lambda: self._nudge(-1)),
            (commands.move_down, lambda: self._nudge(1)),
            (commands.toggle, self._toggle),
            (commands.repeat, self._repeat),
            (commands.reset, self._reset),
            (commands.reset_all, self._reset_all),
            (commands.dimensions, self._ask_dimensions),
            (commands.flags, self._ask_flags),
        ):
            action.triggered.connect(slot)
        self._on_catalog()

    def set_target(self, target: str) -> None:
        if target != self._document.recipe.target:
            # A GPU that is there says what to compile for, before one that software imitates.
            devices = sorted(self._installation.survey.devices, key=lambda device: device.software)
            arch = next((device.arch for device in devices if device.target == target), "")
            self._document.change(
                "Target", replace(self._document.recipe, target=target, arch=arch)
            )

    def _edit(self, description: str, gesture: Callable[[EditedPipeline], Edits]) -> None:
        if plan := self._bench.passes.model.plan:
            try:
                edits = gesture(plan)
            except InputError as error:
                self._bench.show_obstacle(str(error))
                return
            self._document.change(description, replace(self._document.recipe, edits=edits))

    def _move(self, ids: list[str], after: str) -> None:
        self._edit("Move", lambda plan: plan.move(ids, after))
        self._bench.passes.select(ids[0])

    def _nudge(self, direction: int) -> None:
        if after := self._bench.passes.place_beside(direction):
            self._move([self._bench.passes.current], after)

    def _insert(self, name: str, after: str) -> None:
        self._add("Insert", name, lambda plan: plan.insert(name, after))

    def _repeat(self) -> None:
        if step := self._bench.passes.current_step():
            self._add("Repeat", step.name, lambda plan: plan.repeat(step.id))

    def _add(self, description: str, name: str, gesture: Callable[[EditedPipeline], Edits]) -> None:
        if plan := self._bench.passes.model.plan:
            self._edit(description, gesture)
            self._bench.passes.select(plan.next_id(name))

    def _enable(self, ids: list[str], enabled: bool) -> None:
        self._edit("Enable" if enabled else "Disable", lambda plan: plan.set_enabled(ids, enabled))

    def _toggle(self) -> None:
        if step := self._bench.passes.current_step():
            self._enable(self._bench.passes.selected_ids(), not step.enabled)

    def _set_options(self, id: str, options: Options) -> None:
        self._edit("Options", lambda plan: plan.set_options(id, options))

    def _reset(self) -> None:
        self._edit("Reset", lambda plan: plan.reset(self._bench.passes.selected_ids()))

    def _reset_all(self) -> None:
        self._document.change("Reset", replace(self._document.recipe, edits=()))

    def _ask_dimensions(self) -> None:
        dialog = DimensionsDialog(self._bench, self._document.recipe, self._document.model)
        dialog.ask(partial(self._document.change, "Dimensions"))

    def _ask_flags(self) -> None:
        dialog = FlagsDialog(self._bench, self._document.recipe, self._installation.flags)
        dialog.ask(partial(self._document.change, "Flags"))

    def _on_catalog(self) -> None:
        self._bench.library.set_catalog(self._installation.passes)
        self._bench.options.show_step(None, None)
        self._show_state()

    def _on_changed(self) -> None:
        """Show the edit at once, on the pipeline that is there. The build brings any new one."""
        passes = self._bench.passes
        if plan := passes.model.plan:
            passes.set_plan(replace(plan, edits=self._document.recipe.edits))
        self._show_state()

    def _show_state(self) -> None:
        bench, document = self._bench, self._document
        commands, step, plan = (
            bench.commands,
            bench.passes.current_step(),
            bench.passes.model.plan,
        )
        model, recipe, history = document.model, document.recipe, document.history
        bench.options.show_step(
            step, describe_step(step, self._installation.passes) if step else None
        )
        # With a kernel's pass on screen, "this step" would not be the one that the user sees.
        shown = step if bench.shows_step else None
        for action in commands.editing_a_step:
            action.setEnabled(bool(shown and not shown.locked))
        commands.run_to_step.setEnabled(shown is not None)
        commands.options.setEnabled(bench.shows_step)
        commands.reset.setEnabled(bool(shown and plan and plan.edit_of(shown.id)))
        commands.reset_all.setEnabled(bool(recipe.edits))
        commands.undo.setEnabled(history.canUndo())
        commands.undo.setText(f"&Undo {history.undoText()}")
        commands.redo.setEnabled(history.canRedo())
        commands.redo.setText(f"&Redo {history.redoText()}")
        names = (*model.dimensions, *(t.name for t in model.shape_inputs))
        commands.dimensions.setEnabled(bool(names))
        commands.dimensions.setIconText(_dimensions_text(names, recipe))
        commands.flags.setIconText(_flags_text(recipe))
        bench.route.setCurrentText(recipe.route)
        for control in bench.route_controls:
            control.setVisible(has_routes(model) or recipe.route != "torch")
        bench.target.setCurrentIndex(bench.target.findData(recipe.target))


def _dimensions_text(names: tuple[str, ...], recipe: Recipe) -> str:
    sizes = dict(recipe.dims) | {name: format_numbers(n) for name, n in recipe.values}
    text = ", ".join(f"{name}={sizes.get(name, '?')}" for name in names)
    if len(text) > 48:
        text = f"{len(sizes.keys() & names)} of {len(names)} pinned"
    return without_mnemonic(f"Dims: {text}") if names else "Dims"


def _flags_text(recipe: Recipe) -> str:
    parts = [
        "stock" if recipe.stock else "",
        recipe.arch,
        f"+{len(recipe.flags)}" if recipe.flags else "",
    ]
    return without_mnemonic(f"Flags: {', '.join(filter(None, parts))}".removesuffix(": "))
