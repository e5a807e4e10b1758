"""The commands of a page or of the window. Whoever carries one out declares it here."""

from collections import defaultdict
from collections.abc import Callable

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu, QSizePolicy, QToolButton, QWidget, QWidgetAction

from passbench.app.session.conditions import ALWAYS, Condition
from passbench.app.session.observers import Value
from passbench.ui.widgets.construction import button_for, row
from passbench.ui.widgets.labels import plain_label
from passbench.ui.widgets.menus import action, switch


class Commands:
    """Each has an id, a group in the menus, a title, keys, and the condition that enables it.

    Toolbars and panels find a command by its id, and their buttons follow it. All of a group come
    from one controller, in the order of the menu. `ui/shell/layouts.py` says where it stands.
    """

    def __init__(self, owner: QWidget) -> None:
        self.named: dict[str, QAction] = {}
        self.groups: defaultdict[str, list[QAction | QMenu]] = defaultdict(list)
        self._owner = owner

    def __getitem__(self, id: str) -> QAction:
        return self.named[id]

    def add(
        self,
        id: str,
        group: str | None,
        title: str,
        run: Callable[[], object],
        keys: str = "",
        button: str = "",
        *,
        enabled: Condition = ALWAYS,
    ) -> QAction:
        """`button` is a shorter title for buttons. One that goes into a submenu has no group."""
        made = action(self._owner, title, keys, button)
        made.triggered.connect(lambda: run())
        enabled.watch(made.setEnabled)
        return self._register(id, group, made)

    def add_switch(
        self,
        id: str,
        group: str | None,
        title: str,
        state: Value[bool],
        keys: str = "",
        *,
        enabled: Condition = ALWAYS,
    ) -> QAction:
        made = switch(self._owner, title, keys)
        state.watch(made.setChecked)
        made.toggled.connect(lambda on: state.set(on))
        enabled.watch(made.setEnabled)
        return self._register(id, group, made)

    def add_control(
        self, id: str, widget: QWidget, label: str = "", *, at_end: bool = False
    ) -> QAction:
        """A widget for the toolbar. One `at_end` keeps to its right edge."""
        layout = row(plain_label(label), widget) if label else row(widget)
        holder = QWidget()
        holder.setLayout(layout)
        layout.setContentsMargins(4 if label else 0, 0, 2, 0)
        if at_end:
            layout.insertStretch(0)
            holder.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        made = QWidgetAction(self._owner)
        made.setDefaultWidget(holder)
        return self._register(id, None, made)

    def place(self, group: str, *items: QAction | QMenu) -> None:
        """Submenus, and actions that a widget has made for itself."""
        self.groups[group] += items

    def place_menu(self, group: str, submenu: QMenu, *, enabled: Condition) -> None:
        enabled.watch(submenu.setEnabled)
        self.place(group, submenu)

    def buttons(self, *ids: str) -> list[QToolButton]:
        return [button_for(self[id]) for id in ids]

    def _register(self, id: str, group: str | None, made: QAction) -> QAction:
        if id in self.named:
            raise ValueError(f"There is a command '{id}' already.")
        self.named[id] = made
        if group:
            self.place(group, made)
        return made
