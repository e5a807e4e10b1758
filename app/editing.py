"""Turns the user's gestures into changes of the recipe."""

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import QObject, Qt

from passbench.app.document import Document
from passbench.engine import InputError, Recipe
from passbench.engine.pipeline.catalog import Catalog, pass_catalog
from passbench.engine.pipeline.descriptions import OTHER_PASSES, describe_step
from passbench.engine.pipeline.edits import EditedPipeline, Edits
from passbench.engine.pipeline.pins import format_numbers
from passbench.engine.pipeline.routes import has_routes
from passbench.engine.pipeline.steps import Options
from passbench.engine.runs.devices import recipe_for
from passbench.ui.job_slot import JobSlot
from passbench.ui.labels import without_mnemonic
from passbench.ui.main_window import MainWindow
from passbench.ui.recipe_dialogs import DimensionsDialog, FlagsDialog


class Editing(QObject):
    def __init__(self, window: MainWindow, document: Document) -> None:
        super().__init__(window)
        self._window, self._document = window, document
        self._catalog: Catalog = {}
        self._catalog_job = JobSlot(self)
        self._catalog_job.done.connect(self._on_catalog)
        self._catalog_job.failed.connect(window.banner.show_error)
        self._catalog_job.start(pass_catalog)
        window.closing.connect(self._catalog_job.close)
        commands, model, history = window.commands, window.passes.model, document.history
        # An edit resets the item model, which must wait until the view has handled its event.
        later = Qt.ConnectionType.QueuedConnection
        model.move_requested.connect(self._move, later)
        model.insert_requested.connect(self._insert, later)
        model.enable_requested.connect(self._enable, later)
        model.modelReset.connect(self._show_state, later)
        window.options.options_changed.connect(self._set_options)
        window.library.insert_requested.connect(
            lambda name: self._insert(name, window.passes.current)
        )
        window.passes.current_changed.connect(self._show_state)
        window.target.activated.connect(lambda: self.set_target(window.target.currentData()))
        window.route.textActivated.connect(
            lambda route: document.change("Route", replace(document.recipe, route=route))
        )
        window.run.setup.device_chosen.connect(
            lambda device: document.change("Device", recipe_for(device, document.recipe))
        )
        history.indexChanged.connect(self._show_state)
        # The stack also signals while it is destroyed, when the menus have gone already.
        window.closing.connect(lambda: history.blockSignals(True))
        document.opened.connect(self._show_state)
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
        self._show_state()

    def set_target(self, target: str) -> None:
        if target != self._document.recipe.target:
            # A GPU that is there says what to compile for.
            devices = self._window.run.setup.survey.devices
            arch = next((device.arch for device in devices if device.target == target), "")
            self._document.change(
                "Target", replace(self._document.recipe, target=target, arch=arch)
            )

    def _edit(self, description: str, gesture: Callable[[EditedPipeline], Edits]) -> None:
        if plan := self._window.passes.model.plan:
            try:
                edits = gesture(plan)
            except InputError as error:
                self._window.banner.show_error(str(error))
                return
            self._document.change(description, replace(self._document.recipe, edits=edits))

    def _move(self, ids: list[str], after: str) -> None:
        self._edit("Move", lambda plan: plan.move(ids, after))
        self._window.passes.select(ids[0])

    def _nudge(self, direction: int) -> None:
        if after := self._window.passes.place_beside(direction):
            self._move([self._window.passes.current], after)

    def _insert(self, name: str, after: str) -> None:
        self._add("Insert", name, lambda plan: plan.insert(name, after))

    def _repeat(self) -> None:
        if step := self._window.passes.current_step():
            self._add("Repeat", step.name, lambda plan: plan.repeat(step.id))

    def _add(self, description: str, name: str, gesture: Callable[[EditedPipeline], Edits]) -> None:
        if plan := self._window.passes.model.plan:
            self._edit(description, gesture)
            self._window.passes.select(plan.next_id(name))

    def _enable(self, ids: list[str], enabled: bool) -> None:
        self._edit("Enable" if enabled else "Disable", lambda plan: plan.set_enabled(ids, enabled))

    def _toggle(self) -> None:
        if step := self._window.passes.current_step():
            self._enable(self._window.passes.selected_ids(), not step.enabled)

    def _set_options(self, id: str, options: Options) -> None:
        self._edit("Options", lambda plan: plan.set_options(id, options))

    def _reset(self) -> None:
        self._edit("Reset", lambda plan: plan.reset(self._window.passes.selected_ids()))

    def _reset_all(self) -> None:
        self._document.change("Reset", replace(self._document.recipe, edits=()))

    def _ask_dimensions(self) -> None:
        if model := self._document.model:
            dialog = DimensionsDialog(self._window, self._document.recipe, model)
            dialog.chosen.connect(lambda recipe: self._document.change("Dimensions", recipe))
            dialog.open()

    def _ask_flags(self) -> None:
        dialog = FlagsDialog(self._window, self._document.recipe)
        dialog.chosen.connect(lambda recipe: self._document.change("Flags", recipe))
        dialog.open()

    def _on_catalog(self, catalog: Catalog) -> None:
        self._catalog = catalog | OTHER_PASSES
        self._window.library.set_catalog(self._catalog)
        self._window.options.show_step(None, None)
        self._show_state()

    def _on_changed(self) -> None:
        """Show the edit at once, on the pipeline that is there. The build brings any new one."""
        passes = self._window.passes
        if plan := passes.model.plan:
            passes.set_plan(EditedPipeline(plan.base, self._document.recipe.edits))

    def _show_state(self) -> None:
        window, document = self._window, self._document
        commands, step, plan = (
            window.commands,
            window.passes.current_step(),
            window.passes.model.plan,
        )
        model, recipe, history = document.model, document.recipe, document.history
        window.options.show_step(step, describe_step(step, self._catalog) if step else None)
        for action in commands.needing_a_model:
            action.setEnabled(model is not None)
        for action in commands.editing_a_step:
            action.setEnabled(bool(step and not step.locked))
        commands.run_to_step.setEnabled(step is not None)
        commands.reset.setEnabled(bool(step and plan and plan.edit_of(step.id)))
        commands.reset_all.setEnabled(bool(recipe.edits))
        commands.undo.setEnabled(history.canUndo())
        commands.undo.setText(f"&Undo {history.undoText()}")
        commands.redo.setEnabled(history.canRedo())
        commands.redo.setText(f"&Redo {history.redoText()}")
        names = (*model.dimensions, *(t.name for t in model.deciders)) if model else ()
        commands.dimensions.setEnabled(bool(names))
        commands.dimensions.setIconText(_dimensions_text(names, recipe))
        commands.flags.setIconText(_flags_text(recipe))
        window.route.setCurrentText(recipe.route)
        for control in window.route_controls:
            control.setVisible(bool(model and (has_routes(model) or recipe.route != "torch")))
        window.target.setEnabled(model is not None)
        window.target.setCurrentIndex(window.target.findData(recipe.target))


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
        f"+{len(recipe.flags)}" * bool(recipe.flags),
    ]
    return without_mnemonic(f"Flags: {', '.join(filter(None, parts))}".removesuffix(": "))
