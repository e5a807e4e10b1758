"""The parts of the recipe that are not steps: route, target, dimensions and flags."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject, Qt
from PySide6.QtWidgets import QComboBox

from passbench.app.controllers.context import Context
from passbench.app.session.observers import follow
from passbench.engine import Recipe
from passbench.engine.pipeline.flags import recipe_moved_to
from passbench.engine.pipeline.pins import format_numbers
from passbench.engine.pipeline.recipe import ROUTES
from passbench.engine.planner.routes import has_routes
from passbench.engine.targets.registry import TARGETS
from passbench.ui.shell.flags_dialog import FlagsDialog
from passbench.ui.shell.recipe_dialogs import DimensionsDialog
from passbench.ui.widgets.construction import having
from passbench.ui.widgets.labels import without_mnemonic
from passbench.ui.widgets.menus import ChoiceMenu


class RecipeSettings(QObject):
    def __init__(self, tab: Context) -> None:
        super().__init__(tab.page)
        self._page, self._installation = tab.page, tab.installation
        self._document = document = tab.session.document
        self.route = having(QComboBox(), accessibleName="Route")
        for index, (name, title) in enumerate(ROUTES.items()):
            self.route.addItem(name)
            self.route.setItemData(index, title, Qt.ItemDataRole.ToolTipRole)
        self.target = having(QComboBox(), accessibleName="Target")
        for target in TARGETS.values():
            self.target.addItem(target.title)
        self.route.activated.connect(lambda index: self._set_route(list(ROUTES)[index]))
        self.target.activated.connect(lambda index: self._set_target(list(TARGETS)[index]))
        tab.session.choices.device_chosen.connect(
            lambda device: document.change("Device", recipe_moved_to(device, document.recipe))
        )

        commands, routes = tab.page.commands, ChoiceMenu("&Route", self.route)
        self._of_route = (commands.add_control("route", self.route, "Route"), routes.menuAction())
        commands.add_control("target", self.target, "Target")
        commands.place("recipe", routes, ChoiceMenu("Tar&get", self.target))
        commands.add("dimensions", "recipe", "&Dimensions…", self._ask_dimensions)
        commands.add("flags", "recipe", "Compiler &Flags…", self._ask_flags, "Ctrl+,")
        follow(self._show, document.changed, document.refreshed)

    def _set_route(self, route: str) -> None:
        self._document.change("Route", replace(self._document.recipe, route=route))

    def _set_target(self, target: str) -> None:
        if target != self._document.recipe.target:
            # A GPU that is there says what to compile for, before one that software imitates.
            devices = sorted(self._installation.survey.devices, key=lambda device: device.software)
            arch = next((device.arch for device in devices if device.target == target), "")
            self._document.change(
                "Target", replace(self._document.recipe, target=target, arch=arch)
            )

    def _ask_dimensions(self) -> None:
        dialog = DimensionsDialog(self._page, self._document.recipe, self._document.model)
        dialog.ask(partial(self._document.change, "Dimensions"))

    def _ask_flags(self) -> None:
        dialog = FlagsDialog(self._page, self._document.recipe, self._installation.flags)
        dialog.ask(partial(self._document.change, "Flags"))

    def _show(self) -> None:
        commands, model, recipe = self._page.commands, self._document.model, self._document.recipe
        names = (*model.dimensions, *(t.name for t in model.shape_inputs))
        commands["dimensions"].setEnabled(bool(names))
        commands["dimensions"].setIconText(_dimensions_text(names, recipe))
        commands["flags"].setIconText(_flags_text(recipe))
        self.route.setCurrentText(recipe.route)
        for control in self._of_route:
            control.setVisible(has_routes(model) or recipe.route != "torch")
        self.target.setCurrentIndex(list(TARGETS).index(recipe.target))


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
