"""Lists in the status bar what waits for the build. Its menu cancels any of that."""

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QMenu, QPushButton

from passbench.engine.model.graph import first_few
from passbench.ui.widgets.labels import shortened, tooltip, without_mnemonic

_MOST_NAMED = 3
_LONGEST_TITLE = 32


class WaitingButton(QPushButton):
    cancel_requested = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self._menu = QMenu(self)
        self._menu.triggered.connect(lambda entry: self.cancel_requested.emit(entry.data()))
        self.setMenu(self._menu)
        self.setAccessibleName("Waiting for the build")

    def show_requests(self, titles: Sequence[str]) -> None:
        self._menu.close()
        for entry in self._menu.actions():
            self._menu.removeAction(entry)
            entry.deleteLater()
        for number, title in enumerate(titles):
            self._menu.addAction(f"Cancel {without_mnemonic(title)}").setData(number)
        named = first_few([shortened(title, _LONGEST_TITLE) for title in titles], _MOST_NAMED)
        self.setText(without_mnemonic(f"Waiting: {named}"))
        self.setToolTip(tooltip("These start in turn, once the model has compiled:", *titles))
        self.setVisible(bool(titles))
