"""The panels of results, one of which is in front."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Protocol

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu, QProxyStyle, QStackedWidget, QStyle, QStyleOption, QWidget

from passbench.app.session.observers import Event, Value
from passbench.ui.widgets.construction import row
from passbench.ui.widgets.menus import action
from passbench.ui.widgets.panel import Panel, View
from passbench.ui.widgets.tab_widget import TabWidget

_ANY_HEIGHT = (1 << 24) - 1
_TAB_PADDING = 14


class Plotted(Protocol):
    """A part of the session that can be saved as CSV. The writer may run on another thread."""

    changed: Event[()]

    @property
    def has_data(self) -> bool: ...

    def data_writer(self) -> Callable[[Path], None]: ...


class _NarrowTabs(QProxyStyle):
    """With the usual padding, a model's tabs would not fit on a laptop's screen."""

    def pixelMetric(
        self,
        metric: QStyle.PixelMetric,
        option: QStyleOption | None = None,
        widget: QWidget | None = None,
    ) -> int:
        if metric == QStyle.PixelMetric.PM_TabBarTabHSpace:
            return _TAB_PADDING
        return super().pixelMetric(metric, option, widget)


class ResultTabs(TabWidget):
    """A panel is known by its title, which workspaces store. `front` has the current one's."""

    data_changed = Signal()
    # The user has asked for a panel, which may be the current one.
    entered = Signal()

    def __init__(self, front: Value[str]) -> None:
        super().__init__("Results")
        style = _NarrowTabs("Fusion")
        style.setParent(self)
        self.tabBar().setStyle(style)
        self.panels: dict[str, Panel[Any]] = {}
        self.menu = QMenu("Pane&l", self)
        self._front = front
        self._entries: dict[str, QAction] = {}
        self._keys: dict[str, str] = {}
        # Those that are not offered at first.
        self._withheld: set[str] = set()
        self._data: dict[str, Plotted] = {}
        self._corner = row()
        corner = QWidget()
        self._corner.setContentsMargins(0, 0, 0, 0)
        self._corner.setSpacing(0)
        corner.setLayout(self._corner)
        self.setCornerWidget(corner)
        self.tabBarClicked.connect(self._on_click)
        front.changed.connect(self._show_front)

    def add(
        self, title: str, make: Callable[[], View], *, data: Plotted | None = None, keys: str = ""
    ) -> Panel[View]:
        """`make` is called when the panel is first shown. With `data`, its view has a `picture`."""
        self.panels[title] = panel = Panel(make)
        self._keys[title] = keys
        if data:
            self._data[title] = data
            data.changed.connect(self.data_changed.emit)
        return panel

    def arrange(self, titles: Sequence[str]) -> None:
        """Give each panel its tab and its menu entry, in this order. Call it once all are added."""
        self.panels = {title: self.panels[title] for title in titles}
        for number, title in enumerate(titles, 1):
            self.addTab(self.panels[title], title)
            usual_keys = f"Ctrl+{number}" if number < 10 else ""
            self._entries[title] = entry = action(self, title, self._keys[title] or usual_keys)
            entry.triggered.connect(lambda _=False, title=title: self._enter(title))
            self.menu.addAction(entry)
            self.offer(title, title not in self._withheld)
        self._show_front()
        self.currentChanged.connect(lambda index: self._front.set(titles[index]))

    def add_to_corner(self, *widgets: QWidget) -> None:
        """To the left of those that are there."""
        for number, widget in enumerate(widgets):
            self._corner.insertWidget(number, widget)

    def set_folded(self, folded: bool) -> None:
        """Folded, it is only its tabs."""
        pages = self.findChild(QStackedWidget, options=Qt.FindChildOption.FindDirectChildrenOnly)
        assert pages
        pages.setHidden(folded)
        height = self.fontMetrics().height() + 12
        self.setMinimumHeight(height if folded else 0)
        self.setMaximumHeight(height if folded else _ANY_HEIGHT)

    def offer(self, title: str, offered: bool) -> None:
        if self._entries:
            self.setTabVisible(self.indexOf(self.panels[title]), offered)
            self._entries[title].setVisible(offered)
        elif offered:
            self._withheld.discard(title)
        else:
            self._withheld.add(title)

    def show_count(self, title: str, count: int) -> None:
        self.setTabText(self.indexOf(self.panels[title]), f"{title} ({count})" if count else title)

    @property
    def data_in_front(self) -> Plotted | None:
        data = self._data.get(self._front.value)
        return data if data and data.has_data else None

    def _show_front(self) -> None:
        self.setCurrentWidget(self.panels[self._front.value])
        self.data_changed.emit()

    def _enter(self, title: str) -> None:
        self._front.set(title)
        self.entered.emit()
        self.tabBar().setFocus()

    def _on_click(self, index: int) -> None:
        if index >= 0:
            self._front.set(list(self.panels)[index])
            self.entered.emit()
