"""Every menu entry, found by typing a part of its name."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QDialog, QMainWindow

from passbench.ui.widgets.construction import column
from passbench.ui.widgets.menus import entries
from passbench.ui.widgets.search_field import SearchField
from passbench.ui.widgets.tables import Table


class CommandPalette(QDialog):
    def __init__(self, window: QMainWindow) -> None:
        super().__init__(window)
        self.setWindowTitle("Commands")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._all = list(entries(window.menuBar().actions()))
        self._shown: list[QAction] = []
        self.list = Table("Commands", ("Command", "Keys"), hint="No command has these words.")
        self.list.setHeaderHidden(True)
        self.search = SearchField("Type a command", self.list)
        layout = column(self, 4, (6, 6, 6, 6))
        layout.addWidget(self.search)
        layout.addWidget(self.list)
        self.resize(560, 380)
        self.search.textChanged.connect(self._filter)
        self.search.returnPressed.connect(self._run)
        self.list.itemActivated.connect(self._run)
        self._filter()

    def _filter(self) -> None:
        words = self.search.words()
        found = [(name, a) for name, a in self._all if all(w in name.casefold() for w in words)]
        self._shown = [action for _, action in found]
        self.list.clear()
        for name, action in found:
            keys = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
            item = self.list.add_row(f"{name} ✓" if action.isChecked() else name, keys)
            self.list.set_tone(item, 1, "muted")
        self.list.choose_row(0)

    def _run(self) -> None:
        if self._shown and self.isVisible():
            action = self._shown[max(self.list.current_row, 0)]
            self.accept()
            action.trigger()
