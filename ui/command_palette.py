"""Every menu entry, found by typing a part of its name."""

from collections.abc import Iterator

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeyEvent
from PySide6.QtWidgets import QDialog, QLineEdit, QMainWindow, QMenu

from passbench.ui.construction import column, having
from passbench.ui.tables import Table


class CommandPalette(QDialog):
    def __init__(self, window: QMainWindow) -> None:
        super().__init__(window)
        self.setWindowTitle("Commands")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._all = list(_entries(window.menuBar().actions(), ""))
        self._shown: list[QAction] = []
        self.search = having(QLineEdit(placeholderText="Type a command"), accessibleName="Command")
        self.list = Table("Commands", ("Command", "Keys"))
        self.list.setHeaderHidden(True)
        layout = column(self, 4, (6, 6, 6, 6))
        layout.addWidget(self.search)
        layout.addWidget(self.list)
        self.resize(520, 360)
        self.search.textChanged.connect(self._filter)
        self.list.itemActivated.connect(self._run)
        self._filter()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._run()
        elif event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down) and self.search.hasFocus():
            self.list.choose_row(
                self.list.current_row + (1 if event.key() == Qt.Key.Key_Down else -1)
            )
        else:
            super().keyPressEvent(event)

    def _filter(self) -> None:
        words = self.search.text().casefold().split()
        found = [(name, a) for name, a in self._all if all(w in name.casefold() for w in words)]
        self._shown = [action for _, action in found]
        self.list.clear()
        for name, action in found:
            self.list.add_row(name, action.shortcut().toString())
        self.list.choose_row(0)

    def _run(self) -> None:
        if self._shown and self.isVisible():
            action = self._shown[max(self.list.current_row, 0)]
            self.accept()
            action.trigger()


def _entries(actions: list[QAction], path: str) -> Iterator[tuple[str, QAction]]:
    for action in (each for each in actions if each.isEnabled() and each.text()):
        name = path + action.text().replace("&&", "\0").replace("&", "").replace("\0", "&")
        menu = QMenu.menuInAction(action)
        yield from _entries(menu.actions(), f"{name} > ") if menu else [(name, action)]
