"""The panels of results, under a tab for each of the user's questions. One is in front."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu, QStackedWidget, QTabBar, QToolButton, QWidget

from passbench.app.session.observers import Event, Value
from passbench.ui.widgets.construction import column, having, row
from passbench.ui.widgets.menus import action
from passbench.ui.widgets.panel import Panel, View

_PILL = """
QToolButton { border: 1px solid transparent; border-radius: 9px; padding: 1px 5px }
QToolButton:hover, QToolButton:focus { border-color: palette(highlight) }
QToolButton:checked { background: palette(highlight); color: palette(highlighted-text) }
"""


class Plotted(Protocol):
    """A part of the session that can be saved as CSV. The writer may run on another thread."""

    changed: Event[()]

    @property
    def has_data(self) -> bool: ...

    def data_writer(self) -> Callable[[Path], None]: ...


class ResultTabs(QWidget):
    """A panel is known by its title, which workspaces store. `front` has the current one's.

    The `buttons` of the current tab's panels stand beside the `tabs`.
    """

    data_changed = Signal()
    # The user has asked for a panel, which may be the current one.
    entered = Signal()

    def __init__(self, front: Value[str]) -> None:
        super().__init__()
        self.panels: dict[str, Panel[Any]] = {}
        self.buttons: dict[str, QToolButton] = {}
        self.tabs = having(QTabBar(), accessibleName="Results", expanding=False, drawBase=False)
        self.tabs.setUsesScrollButtons(False)
        self.menu = QMenu("Pane&l", self)
        self._front = front
        self._pages = having(QStackedWidget(), frameShape=QStackedWidget.Shape.StyledPanel)
        self._titles_in: dict[str, list[str]] = {}
        self._last_in: dict[str, str] = {}
        self._entries: dict[str, QAction] = {}
        self._withheld: set[str] = set()
        self._data: dict[str, Plotted] = {}
        self._button_row = row()
        self._button_row.setSpacing(2)
        self._corner = row()
        bar = row(self.tabs)
        bar.addSpacing(12)
        bar.addLayout(self._button_row)
        bar.addStretch()
        bar.addLayout(self._corner)
        bar.setAlignment(self.tabs, Qt.AlignmentFlag.AlignBottom)
        layout = column(self, 0)
        layout.addLayout(bar)
        layout.addWidget(self._pages, 1)
        self.setFocusProxy(self.tabs)

    def add(
        self, title: str, make: Callable[[], View], *, data: Plotted | None = None
    ) -> Panel[View]:
        """`make` is called when the panel is first shown. With `data`, its view has a `picture`."""
        self.panels[title] = panel = Panel(make)
        if data:
            self._data[title] = data
            data.changed.connect(self.data_changed.emit)
        return panel

    def arrange(self, tabs: Mapping[str, Sequence[str]]) -> None:
        """Call it once all panels are added. Those that no tab lists come last in the first."""
        for name, titles in tabs.items():
            self._titles_in[name] = [title for title in titles if title in self.panels]
        listed = {title for titles in tabs.values() for title in titles}
        next(iter(self._titles_in.values())).extend(sorted(self.panels.keys() - listed))
        for number, (name, titles) in enumerate(self._titles_in.items(), 1):
            self._add_tab(name, number)
            for title in titles:
                self._add_panel(title, has_entry=len(titles) > 1)
        self._show_front()
        self._front.changed.connect(self._show_front)
        self.tabs.currentChanged.connect(self._on_tab)
        self.tabs.tabBarClicked.connect(self._on_tab)

    def add_to_corner(self, *widgets: QWidget) -> None:
        """To the left of those that are there."""
        for number, widget in enumerate(widgets):
            self._corner.insertWidget(number, widget)

    def offer(self, title: str, offered: bool) -> None:
        if offered:
            self._withheld.discard(title)
        else:
            self._withheld.add(title)
        if not self.buttons:
            return
        others = self.offered_in(self._tab_of(title))
        if not offered and self._front.value == title and others and self._pages.isVisible():
            self._front.set(others[0])
        self._show_buttons()

    def offered_in(self, tab: str) -> list[str]:
        return [title for title in self._titles_in[tab] if title not in self._withheld]

    def show_count(self, tab: str, count: int) -> None:
        index = list(self._titles_in).index(tab)
        self.tabs.setTabText(index, f"{tab} ({count})" if count else tab)

    @property
    def data_in_front(self) -> Plotted | None:
        data = self._data.get(self._front.value)
        return data if data and data.has_data else None

    def _add_tab(self, name: str, number: int) -> None:
        keys = f"Ctrl+{number}; Ctrl+0" if name == "Problems" else f"Ctrl+{number}"
        entry = action(self, name, keys)
        entry.triggered.connect(partial(self._turn_to, name))
        self.tabs.setTabToolTip(self.tabs.addTab(name), entry.toolTip())
        self.menu.addSeparator()
        self.menu.addAction(entry)

    def _add_panel(self, title: str, *, has_entry: bool) -> None:
        self._pages.addWidget(self.panels[title])
        self.buttons[title] = button = having(QToolButton(), text=title, checkable=True)
        button.setStyleSheet(_PILL)
        button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        button.clicked.connect(lambda: self._enter(title))
        self._button_row.addWidget(button)
        if has_entry:
            self._entries[title] = entry = action(self, f"    {title}")
            entry.triggered.connect(lambda: self._enter(title))
            self.menu.addAction(entry)

    def _tab_of(self, title: str) -> str:
        return next(name for name, titles in self._titles_in.items() if title in titles)

    def _show_front(self) -> None:
        title = self._front.value
        tab = self._tab_of(title)
        self._last_in[tab] = title
        with QSignalBlocker(self.tabs):
            self.tabs.setCurrentIndex(list(self._titles_in).index(tab))
        self._pages.setCurrentWidget(self.panels[title])
        self._show_buttons()
        self.data_changed.emit()

    def _show_buttons(self) -> None:
        offered = self.offered_in(self._tab_of(self._front.value))
        for title, button in self.buttons.items():
            button.setVisible(title in offered and len(offered) > 1)
            button.setChecked(title == self._front.value)
        for title, entry in self._entries.items():
            entry.setVisible(title not in self._withheld)

    def _usual_in(self, tab: str) -> str:
        offered = self.offered_in(tab)
        last = self._last_in.get(tab)
        return last if last in offered else offered[0]

    def _on_tab(self, index: int) -> None:
        if index >= 0:
            self._enter(self._usual_in(list(self._titles_in)[index]))

    def _turn_to(self, tab: str) -> None:
        """A tab's key, pressed again, goes on to its next panel."""
        offered = self.offered_in(tab)
        if self._front.value in offered and self._pages.isVisible():
            self._enter(offered[(offered.index(self._front.value) + 1) % len(offered)])
        else:
            self._enter(self._usual_in(tab))
        self.tabs.setFocus()

    def _enter(self, title: str) -> None:
        self._front.set(title)
        self._show_buttons()
        self.entered.emit()
