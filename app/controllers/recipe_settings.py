"""The parts of the recipe that are not steps: route, target, dimensions and flags."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QComboBox

from passbench.app.controllers.context import Context, Controller
from passbench.app.controllers.machines import ask_for_machine
from passbench.app.session.observers import follow
from passbench.engine import Recipe
from passbench.engine.model.model import Model
from passbench.engine.pipeline.flags import recipe_moved_to, target_of
from passbench.engine.pipeline.pins import format_numbers
from passbench.engine.pipeline.recipe import ROUTES
from passbench.engine.planner.routes import has_routes
from passbench.engine.targets.devices import Device
from passbench.engine.targets.presets import Preset, presets
from passbench.engine.targets.registry import TARGETS
from passbench.ui.shell.flags_dialog import FlagsDialog
from passbench.ui.shell.recipe_dialogs import DimensionsDialog, TargetDialog
from passbench.ui.widgets.construction import having
from passbench.ui.widgets.labels import tooltip, without_mnemonic
from passbench.ui.widgets.menus import ChoiceMenu, switch_for

# The characters that the toolbar has for the dimensions.
_ROOM = 10
_ADD_A_MACHINE = "Add a Machine…"
_STOCK = "IREE's own pipeline, without Passbench's rewrites, microkernels, flags and retries"


class RecipeSettings(Controller):
    def __init__(self, tab: Context) -> None:
        super().__init__(tab)
        self._installation = tab.installation
        self._choices = tab.session.choices
        document = tab.session.document
        self.route = having(QComboBox(), accessibleName="Route")
        for index, (name, title) in enumerate(ROUTES.items()):
            self.route.addItem(name)
            self.route.setItemData(index, title, Qt.ItemDataRole.ToolTipRole)
        self.target = having(QComboBox(), accessibleName="Target", maxVisibleItems=40)
        self.target.setFixedWidth(self.target.fontMetrics().horizontalAdvance("0" * 25) + 30)
        self.target.view().setMinimumWidth(self.target.width() + 40)
        self.stock = having(QCheckBox("Stock IREE"), toolTip=_STOCK)
        self.stock.toggled.connect(self._set_stock)
        # A key that is meant for the steps must not change them. The menus have them all.
        for box in (self.route, self.target, self.stock):
            box.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.route.activated.connect(lambda index: self._set_route(list(ROUTES)[index]))
        self.target.activated.connect(self._choose_target)
        self._choices.device_chosen.connect(self._move_to)

        commands = tab.page.commands
        routes = ChoiceMenu("&Route", self.route)
        self._of_route = (commands.add_control("route", self.route, "Route"), routes.menuAction())
        commands.add_control("target", self.target)
        commands.add_control("stock", self.stock)
        stock = switch_for(self.stock, "Stoc&k IREE", "Ctrl+Shift+D")
        commands.place("recipe", routes, ChoiceMenu("Tar&get", self.target), stock)
        is_dynamic = document.when(lambda: _names_to_set(document.model))
        self._dimensions = commands.add(
            "dimensions", "recipe", "&Dimensions…", self._ask_dimensions, enabled=is_dynamic
        )
        self._flags = commands.add("flags", "recipe", "Compiler &Flags…", self._ask_flags, "Ctrl+,")
        follow(self._show, document.changed, document.refreshed, self._choices.devices_changed)

    def _set_route(self, route: str) -> None:
        self._document.change("Route", replace(self._document.recipe, route=route))

    def _set_stock(self, stock: bool) -> None:
        self._document.change("Stock IREE", replace(self._document.recipe, stock=stock))

    def _move_to(self, device: Device) -> None:
        """An architecture that another machine has set does not follow to this one."""
        recipe = self._document.recipe
        if any(each.arch == recipe.arch for each in self._far_devices()):
            recipe = replace(recipe, arch="")
        self._document.change("Device", recipe_moved_to(device, recipe))

    def _choose_target(self, index: int) -> None:
        chosen = self.target.itemData(index)
        if isinstance(chosen, Device):
            self._choices.choose_device(chosen)
        elif isinstance(chosen, Preset):
            self._choose_preset(chosen)
        elif chosen == _ADD_A_MACHINE:
            ask_for_machine(self._tab)
        else:
            dialog = TargetDialog(self._page, self._document.recipe)
            dialog.ask(partial(self._document.change, "Target"))
        self._show()

    def _choose_preset(self, preset: Preset) -> None:
        """Only a row with another machine's name runs there."""
        arch = preset.arch or self._arch_here(preset.target)
        recipe = replace(self._document.recipe, target=preset.target, arch=arch)
        self._document.change("Target", recipe)
        self._choices.set_target(preset.target, self._installation.survey, arch, is_for_here=True)

    def _own_devices(self) -> list[Device]:
        return [each for each in self._installation.survey.devices if not each.machine]

    def _far_devices(self) -> list[Device]:
        return [each for each in self._installation.survey.devices if each.machine]

    def _arch_here(self, target: str) -> str:
        """A GPU that is there says what to compile for, before one that software imitates."""
        devices = sorted(self._own_devices(), key=lambda device: device.software)
        return next((device.arch for device in devices if device.target == target), "")

    def _show_target(self, recipe: Recipe) -> None:
        """An architecture with no preset has a row of its own while it is in use."""
        box = self.target
        devices = self._own_devices()
        is_here = any((each.target, each.arch) == (recipe.target, recipe.arch) for each in devices)
        is_default = is_here or target_of(recipe).is_native(recipe.arch)
        wanted = recipe.target, "" if is_default else recipe.arch
        box.clear()
        here, *others = presets({device.target for device in devices})
        groups: list[Sequence[Preset | Device]] = [[*here, *self._far_devices()], *others]
        for group in groups:
            for each in group:
                box.addItem(each.title, each)
            if group is groups[0]:
                box.addItem(_ADD_A_MACHINE, _ADD_A_MACHINE)
            box.insertSeparator(box.count())
        rows = [box.itemData(index) for index in range(box.count())]
        device = self._choices.device
        if device and device.machine and device in rows and device.arch == recipe.arch:
            index = rows.index(device)
        else:
            fitting = (p for p in rows if isinstance(p, Preset) and (p.target, p.arch) == wanted)
            index = next(map(rows.index, fitting), box.count())
        if index == box.count():
            title = f"{TARGETS[recipe.target].title}: {recipe.arch or 'default architecture'}"
            box.addItem(title, Preset(title, *wanted))
        box.addItem("Another Target…")
        box.setCurrentIndex(index)
        box.setToolTip(tooltip(f"Target: {box.currentText()}", recipe.arch))

    def _ask_dimensions(self) -> None:
        dialog = DimensionsDialog(self._page, self._document.recipe, self._document.model)
        dialog.ask(partial(self._document.change, "Dimensions"))

    def _ask_flags(self) -> None:
        dialog = FlagsDialog(self._page, self._document.recipe, self._installation.flags)
        dialog.ask(partial(self._document.change, "Flags"))

    def _show(self) -> None:
        model = self._document.model
        recipe = self._document.recipe
        self._dimensions.setIconText(_dimensions_text(_names_to_set(model), recipe))
        self._flags.setIconText(_flags_text(recipe))
        self.route.setCurrentText(recipe.route)
        self.stock.setChecked(recipe.stock)
        for control in self._of_route:
            control.setVisible(has_routes(model) or recipe.route != "torch")
        self._show_target(recipe)


def _names_to_set(model: Model) -> tuple[str, ...]:
    return (*model.dimensions, *(tensor.name for tensor in model.shape_inputs))


def _dimensions_text(names: tuple[str, ...], recipe: Recipe) -> str:
    sizes = dict(recipe.dims) | {name: format_numbers(n) for name, n in recipe.values}
    text = ", ".join(f"{name}={sizes.get(name, '?')}" for name in names)
    if len(text) > _ROOM:
        text = f"{len(sizes.keys() & names)} of {len(names)} set"
    return without_mnemonic(f"Dims: {text}") if names else "Dims: static"


def _flags_text(recipe: Recipe) -> str:
    return f"Flags: +{len(recipe.flags)}" if recipe.flags else "Flags: default"
