"""A dialog of a few fields, which says what is wrong with them in its own window."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFormLayout, QVBoxLayout, QWidget

from passbench.ui.widgets.labels import plain_label
from passbench.ui.widgets.theme import current_theme


class FormDialog(QDialog):
    def __init__(self, parent: QWidget, title: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._form = QFormLayout()
        self.complaint = plain_label(wrap=True)
        self.complaint.setStyleSheet(f"color: {current_theme().error.name()}")
        self.complaint.hide()
        buttons = QDialogButtonBox(
            QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel
        )
        for button in buttons.buttons():
            button.setIcon(QIcon())
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        layout = QVBoxLayout(self)
        layout.addLayout(self._form)
        layout.addWidget(self.complaint)
        layout.addWidget(buttons)

    def complain(self, error: Exception) -> None:
        self.complaint.setText(str(error))
        self.complaint.show()
