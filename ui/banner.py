"""A message across the top of the window that interrupts nothing."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QFrame, QHBoxLayout, QPushButton

from passbench.ui.labels import plain_label
from passbench.ui.theme import theme_of, tinted


class Banner(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("banner")
        self.hide()
        self.label = plain_label(wrap=True)
        self.label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._remedy: Callable[[], None] = self.hide
        self.remedy = QPushButton()
        self.remedy.clicked.connect(self._apply_remedy)
        dismiss = QPushButton("Dismiss")
        dismiss.clicked.connect(self.hide)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(12, 5, 6, 5)
        layout.addWidget(self.label, 1)
        layout.addWidget(self.remedy)
        layout.addWidget(dismiss)

    def offer(self, message: str, name: str, remedy: Callable[[], None]) -> None:
        """Show an error with a button that gets past it."""
        self.show_error(message)
        self._remedy = remedy
        self.remedy.setText(name)
        self.remedy.show()

    def show_error(self, message: str) -> None:
        self._show(message, error=True)

    def show_notice(self, message: str) -> None:
        self._show(message, error=False)

    def _apply_remedy(self) -> None:
        self.hide()
        self._remedy()

    def _show(self, message: str, *, error: bool) -> None:
        theme = theme_of(self.palette())
        colour = theme.error if error else theme.accent
        fill = tinted(colour, 36).name(QColor.NameFormat.HexArgb)
        self.setStyleSheet(
            f"#banner {{ background: {fill}; border-left: 4px solid {colour.name()} }}"
        )
        self.label.setText(message)
        self.remedy.hide()
        self.show()
