"""Lets each pane of a page fill it, or float in a window of its own."""

from dataclasses import dataclass

from PySide6.QtCore import QByteArray, QObject, Qt, Signal
from PySide6.QtGui import QCloseEvent, QGuiApplication
from PySide6.QtWidgets import QApplication, QSplitter, QWidget

from passbench.app.session.observers import Event, follow
from passbench.ui.widgets.commands import Commands
from passbench.ui.widgets.construction import column, row
from passbench.ui.widgets.icons import icon_button, set_icon


class _Window(QWidget):
    closed = Signal()

    def closeEvent(self, event: QCloseEvent) -> None:
        self.closed.emit()


@dataclass(frozen=True)
class _Floating:
    """The hidden `stand_in` keeps the pane's place in its splitter."""

    window: _Window
    stand_in: QWidget
    splitter: QSplitter
    state: QByteArray


class Panes(QObject):
    """A pane stands in a splitter. The keys act on the one with the focus, or else on the first.

    `opened` comes before a pane is given more room.
    """

    opened = Signal(object)

    def __init__(self, page: QWidget, commands: Commands) -> None:
        super().__init__(page)
        self.maximised: QWidget | None = None
        self.changed: Event[()] = Event()
        self._page, self._commands = page, commands
        self._titles: dict[QWidget, str] = {}
        self._floating: dict[QWidget, _Floating] = {}
        self._hidden: list[QWidget] = []
        text = "Ma&ximise or Restore the Pane"
        commands.add(
            "maximise", "panes", text, lambda: self.toggle_maximised(self._active()), "F11"
        )
        text = "Float or Dock the Pane"
        commands.add(
            "float", "panes", text, lambda: self.toggle_floating(self._active()), "Shift+F11"
        )

    def add(self, pane: QWidget, title: str) -> None:
        self._titles[pane] = title

    def buttons(self, pane: QWidget) -> QWidget:
        """For the pane's own corner."""
        holder, floating, maximise = (
            QWidget(),
            icon_button("float", ""),
            icon_button("maximise", ""),
        )
        holder.setLayout(layout := row(floating, maximise))
        layout.setContentsMargins(2, 0, 2, 0)
        layout.setSpacing(0)
        floating.clicked.connect(lambda: self.toggle_floating(pane))
        maximise.clicked.connect(lambda: self.toggle_maximised(pane))

        def show() -> None:
            floats, fills = self.is_floating(pane), self.maximised is pane
            maximise.setVisible(not floats)
            for button, icon, name, keys in (
                (
                    floating,
                    "dock" if floats else "float",
                    "Dock" if floats else "Float",
                    "Shift+F11",
                ),
                (maximise, *(("restore", "Restore") if fills else ("maximise", "Maximise")), "F11"),
            ):
                set_icon(button, icon)
                button.setAccessibleName(f"{name} this pane")
                button.setToolTip(f"{name} this pane ({keys})")

        follow(show, self.changed)
        return holder

    def is_floating(self, pane: QWidget) -> bool:
        return pane in self._floating

    def toggle_maximised(self, pane: QWidget) -> None:
        if self.maximised:
            was = self.maximised
            self.restore()
            if was is pane:
                return
        self.opened.emit(pane)
        self.maximised, part = pane, pane
        while not part.isWindow() and part is not self._page and (parent := part.parentWidget()):
            if isinstance(parent, QSplitter):
                self._hidden += [w for w in _parts_of(parent) if w is not part and not w.isHidden()]
            part = parent
        for widget in self._hidden:
            widget.hide()
        pane.setFocus()
        self.changed.emit()

    def restore(self) -> None:
        for widget in self._hidden:
            widget.show()
        self.maximised, self._hidden = None, []
        self.changed.emit()

    def reveal(self, pane: QWidget) -> None:
        """Something in it is to be seen, so no other pane may fill the page."""
        if self.maximised and not (pane.isAncestorOf(self.maximised) or self.is_floating(pane)):
            self.restore()

    def toggle_floating(self, pane: QWidget) -> None:
        self.restore()
        if floating := self._floating.get(pane):
            floating.window.close()
            return
        self.opened.emit(pane)
        splitter, size = pane.parentWidget(), pane.size()
        assert isinstance(splitter, QSplitter)
        window, stand_in, state = (
            _Window(self._page, Qt.WindowType.Window),
            QWidget(),
            splitter.saveState(),
        )
        splitter.replaceWidget(splitter.indexOf(pane), stand_in)
        stand_in.hide()
        column(window, 0).addWidget(pane)
        pane.show()
        self._floating[pane] = _Floating(window, stand_in, splitter, state)
        self._hide_if_empty(splitter)
        window.setWindowTitle(f"{self._titles[pane]} – {self._page.window().windowTitle()}")
        # The keys of a menu bar work only in its own window.
        window.addActions([each for each in self._commands.named.values() if each.shortcuts()])
        window.closed.connect(lambda: self._dock(pane))
        window.resize(max(size.width(), 640), max(size.height(), 480))
        for screen in [s for s in QGuiApplication.screens() if s is not self._page.screen()][:1]:
            window.setGeometry(screen.availableGeometry().adjusted(40, 60, -40, -40))
        window.show()
        self.changed.emit()

    def dock_all(self) -> None:
        for floating in list(self._floating.values()):
            floating.window.close()

    def _dock(self, pane: QWidget) -> None:
        if not (floating := self._floating.pop(pane, None)):
            return
        splitter, focus = floating.splitter, pane.focusWidget() or pane
        if self.maximised:
            self.restore()
        splitter.replaceWidget(splitter.indexOf(floating.stand_in), pane)
        pane.show()
        self._hide_if_empty(splitter)
        splitter.restoreState(floating.state)
        for widget in (floating.stand_in, floating.window):
            widget.deleteLater()
        focus.setFocus()
        self.changed.emit()

    def _hide_if_empty(self, splitter: QWidget | None) -> None:
        while isinstance(splitter, QSplitter) and isinstance(splitter.parentWidget(), QSplitter):
            splitter.setHidden(all(part.isHidden() for part in _parts_of(splitter)))
            splitter = splitter.parentWidget()

    def _active(self) -> QWidget:
        if self.maximised:
            return self.maximised
        widget = QApplication.focusWidget()
        while widget and widget not in self._titles:
            widget = widget.parentWidget()
        return widget or next(iter(self._titles))


def _parts_of(splitter: QSplitter) -> list[QWidget]:
    return list(filter(None, map(splitter.widget, range(splitter.count()))))
