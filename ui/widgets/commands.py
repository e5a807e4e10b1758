"""The commands of a page or of the window. Whoever carries one out adds it here."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu, QSizePolicy, QToolButton, QWidget, QWidgetAction

from passbench.app.session.observers import Value
from passbench.ui.widgets.construction import button_for, row
from passbench.ui.widgets.labels import plain_label
from passbench.ui.widgets.menus import action, switch


class Commands:
    """Each has a name, by which toolbars and other panels find it, and a group in the menus.

    `ui/shell/layouts.py` says where each group stands.
    """

    def __init__(self, owner: QWidget) -> None:
        self.named: dict[str, QAction] = {}
        self.groups: defaultdict[str, list[QAction | QMenu]] = defaultdict(list)
        self._owner = owner

    def __getitem__(self, name: str) -> QAction:
        return self.named[name]

    def add(
        self,
        name: str,
        group: str | None,
        text: str,
        run: Callable[[], object],
        keys: str = "",
        button: str = "",
    ) -> QAction:
        """`button` is a shorter text for buttons. One that goes into a submenu has no group."""
        made = action(self._owner, text, keys, button)
        made.triggered.connect(lambda: run())
        return self._register(name, group, made)

    def add_switch(
        self, name: str, group: str | None, text: str, state: Value[bool], keys: str = ""
    ) -> QAction:
        made = switch(self._owner, text, keys)
        state.watch(made.setChecked)
        made.toggled.connect(lambda on: state.set(on))
        return self._register(name, group, made)

    def add_control(
        self, name: str, widget: QWidget, label: str = "", *, at_end: bool = False
    ) -> QAction:
        """A widget for the toolbar. One `at_end` keeps to its right edge."""
        holder, made = QWidget(), QWidgetAction(self._owner)
        holder.setLayout(layout := row(plain_label(label), widget) if label else row(widget))
        layout.setContentsMargins(4 if label else 0, 0, 2, 0)
        if at_end:
            layout.insertStretch(0)
            holder.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        made.setDefaultWidget(holder)
        return self._register(name, None, made)

    def place(self, group: str, *items: QAction | QMenu) -> None:
        """Submenus, and actions that a widget has made for itself."""
        self.groups[group] += items

    def enable(self, names: Iterable[str], enabled: bool) -> None:
        for name in names:
            self[name].setEnabled(enabled)

    def buttons(self, *names: str) -> list[QToolButton]:
        return [button_for(self[name]) for name in names]

    def _register(self, name: str, group: str | None, made: QAction) -> QAction:
        if name in self.named:
            raise ValueError(f"There is a command '{name}' already.")
        self.named[name] = made
        if group:
            self.place(group, made)
        return made
