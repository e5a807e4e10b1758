"""Folds the lower pane of a splitter down to its tabs."""

from PySide6.QtCore import QByteArray, QObject, Qt
from PySide6.QtWidgets import QSplitter, QStackedWidget, QWidget

from passbench.app.session.observers import Value
from passbench.ui.shell.panes import Panes
from passbench.ui.widgets.icons import icon_button, set_icon

_ANY_HEIGHT = (1 << 24) - 1


class Fold(QObject):
    """`pane` has a stack of pages under its tabs. It stays open while it floats or is alone."""

    def __init__(self, pane: QWidget, name: str, is_open: Value[bool], panes: Panes) -> None:
        super().__init__(pane)
        self.button = icon_button("down", name)
        self._pane = pane
        self._is_open = is_open
        self._panes = panes
        # Where the splitter stood, while the pane is folded.
        self._unfolded: QByteArray | None = None
        self._opened_for_want_of_other_panes = False
        self.button.clicked.connect(lambda: is_open.set(not is_open.value))

    def settle_in(self, splitter: QSplitter) -> None:
        self.splitter = splitter
        self._panes.opened.connect(self._on_opened)
        self._panes.changed.connect(self._on_panes_moved)
        self._is_open.watch(self._show)

    def open(self) -> None:
        if self._panes.maximised is not self._pane:
            self._panes.reveal(self._pane)
        self._is_open.set(True)

    def state(self) -> QByteArray:
        """The splitter's, with the pane unfolded."""
        return self._unfolded or self.splitter.saveState()

    def restore(self, state: QByteArray) -> None:
        if self._unfolded:
            self._unfolded = state
        else:
            self.splitter.restoreState(state)

    @property
    def _can_fold(self) -> bool:
        return not (self._panes.is_floating(self._pane) or self._stands_alone)

    @property
    def _stands_alone(self) -> bool:
        """Whether the panes above it have floated away."""
        above = self.splitter.widget(0)
        return bool(above and above.isHidden() and not self._panes.maximised)

    def _on_panes_moved(self) -> None:
        self.button.setEnabled(self._can_fold)
        if self._stands_alone and not self._is_open.value:
            self._opened_for_want_of_other_panes = True
            self._is_open.set(True)
        elif self._opened_for_want_of_other_panes and not self._stands_alone:
            self._opened_for_want_of_other_panes = False
            self._is_open.set(False)

    def _on_opened(self, pane: QWidget) -> None:
        if pane is self._pane:
            self._is_open.set(True)

    def _show(self, is_open: bool) -> None:
        if not is_open and not self._can_fold:
            self._is_open.set(True)
            return
        set_icon(self.button, "down" if is_open else "up")
        if not is_open:
            self._panes.restore()
            self._unfolded = self.splitter.saveState()
        self._show_pages(is_open)
        if not is_open:
            self.splitter.setSizes([1 << 16, 0])
        elif self._unfolded:
            self.splitter.restoreState(self._unfolded)
            self._unfolded = None

    def _show_pages(self, is_open: bool) -> None:
        pane = self._pane
        pages = pane.findChild(QStackedWidget, options=Qt.FindChildOption.FindDirectChildrenOnly)
        assert pages
        pages.setHidden(not is_open)
        height = pane.fontMetrics().height() + 12
        pane.setMinimumHeight(0 if is_open else height)
        pane.setMaximumHeight(_ANY_HEIGHT if is_open else height)
