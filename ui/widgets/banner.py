"""A message across the top of a page that interrupts nothing."""

from collections.abc import Callable

from PySide6.QtGui import QAccessible, QAccessibleAnnouncementEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QPushButton, QWidget

from passbench.ui.widgets.construction import row
from passbench.ui.widgets.labels import selectable_label
from passbench.ui.widgets.menus import action
from passbench.ui.widgets.theme import Tone, current_theme, tinted


class Banner(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.label, self.remedy = selectable_label(), QPushButton()
        self._tone: Tone = "accent"
        self._message = ""
        self._remedy: Callable[[], None] = self.hide
        self.accept = action(self, "&Accept the Message's Offer", "Ctrl+Shift+Return")
        self.dismiss = action(self, "&Dismiss the Message", "Esc")
        dismiss = QPushButton("Dismiss")
        for button, command, slot in (
            (self.remedy, self.accept, self._apply_remedy),
            (dismiss, self.dismiss, self.hide),
        ):
            button.clicked.connect(slot)
            button.setToolTip(command.shortcut().toString())
            command.triggered.connect(slot)
        self.setLayout(layout := row(self.label, self.remedy, dismiss))
        layout.setContentsMargins(12, 5, 6, 5)
        layout.setStretch(0, 1)
        self.hide()

    def offer(self, message: str, name: str, remedy: Callable[[], None]) -> None:
        """Show an obstacle, with a button that gets past it."""
        self._show(message, "warning")
        self._remedy = remedy
        self.remedy.setText(name)
        self.remedy.show()
        self.accept.setEnabled(True)

    def show_error(self, message: str) -> None:
        self._show(message, "error")

    def show_notice(self, message: str) -> None:
        self._show(message, "accent")

    def withdraw(self, message: str) -> None:
        """Hide a message that no longer holds, unless another has taken its place."""
        if self._message == message:
            self.hide()

    def setVisible(self, visible: bool) -> None:
        super().setVisible(visible)
        self.accept.setEnabled(False)
        self.dismiss.setEnabled(visible)

    def paintEvent(self, event: QPaintEvent) -> None:
        colour = getattr(current_theme(), self._tone)
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), tinted(colour, 36))
            painter.fillRect(0, 0, 4, self.height(), colour)

    def _apply_remedy(self) -> None:
        self.hide()
        self._remedy()

    def _show(self, message: str, tone: Tone) -> None:
        self._tone, self._message = tone, message
        self.label.setText(message)
        self.remedy.hide()
        self.setVisible(True)
        self.update()
        QAccessible.updateAccessibility(QAccessibleAnnouncementEvent(self, message))
