"""A row of buttons for what can be done about a finding."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHBoxLayout, QPushButton, QWidget

from passbench.ui.widgets.labels import tooltip, without_mnemonic

_WIDEST = 330


class OfferBar(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.buttons: dict[str, QPushButton] = {}
        self._layout = QHBoxLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._layout.addStretch()
        self.hide()

    def show_offers(self, offers: Sequence[tuple[str, Callable[[], None]]]) -> None:
        for button in self.buttons.values():
            button.hide()
            button.deleteLater()
        self.buttons = {}
        for title, act in offers:
            text = self.fontMetrics().elidedText(title, Qt.TextElideMode.ElideMiddle, _WIDEST)
            self.buttons[title] = button = QPushButton(without_mnemonic(text))
            button.setToolTip(tooltip(title))
            button.clicked.connect(lambda _=False, act=act: act())
            self._layout.insertWidget(self._layout.count() - 1, button)
        self.setVisible(bool(offers))
