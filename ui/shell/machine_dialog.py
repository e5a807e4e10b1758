"""Asks for another machine to run on."""

from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QComboBox, QDialogButtonBox, QLayout, QProgressBar, QWidget

from passbench.ui.widgets.construction import having
from passbench.ui.widgets.form_dialog import FormDialog
from passbench.ui.widgets.labels import hint_label, plain_label

_WHAT_HAPPENS = (
    "Passbench connects with your own ssh, keys and known hosts. It puts IREE's runtime and your "
    "modules in one folder there, ~/.cache/passbench-machine, and changes nothing else."
)


class MachineDialog(FormDialog):
    """It stays open until its owner has reached the machine. Both signals carry the address."""

    connect_requested = Signal(str)
    removal_requested = Signal(str)

    def __init__(self, parent: QWidget, earlier: Sequence[str]) -> None:
        super().__init__(parent, "Add a Machine")
        self.address = having(QComboBox(), editable=True, accessibleName="Address")
        self.address.addItems(earlier)
        if field := self.address.lineEdit():
            field.setPlaceholderText("ssh://[USER@]HOST[:PORT]")
        hint = hint_label(_WHAT_HAPPENS)
        hint.setAlignment(Qt.AlignmentFlag.AlignLeft)
        hint.setMinimumWidth(self.fontMetrics().horizontalAdvance("0" * 64))
        self.status = plain_label(wrap=True)
        self._progress = having(QProgressBar(), textVisible=False, maximumHeight=6)
        self._form.addRow("&Address", self.address)
        for widget in (hint, self.status, self._progress):
            self._form.addRow(widget)
        buttons = self.findChild(QDialogButtonBox)
        assert buttons
        self.connecting = buttons.button(QDialogButtonBox.StandardButton.Ok)
        self.connecting.setText("&Connect")
        self.removing = buttons.addButton("&Delete That Folder", buttons.ButtonRole.ResetRole)
        self.removing.clicked.connect(lambda: self.removal_requested.emit(self._address()))
        if layout := self.layout():
            layout.setSizeConstraint(QLayout.SizeConstraint.SetFixedSize)
        self.show_idle("")

    def accept(self) -> None:
        if self.connecting.isEnabled():
            self.connect_requested.emit(self._address())

    def show_busy(self, text: str, done: int = 0, total: int = 0) -> None:
        self._show(text, is_busy=True)
        self._progress.setRange(0, total)
        self._progress.setValue(done)

    def show_idle(self, text: str) -> None:
        self._show(text, is_busy=False)

    def complain(self, error: Exception) -> None:
        self.show_idle("")
        super().complain(error)

    def _show(self, text: str, *, is_busy: bool) -> None:
        self.complaint.hide()
        self.status.setText(text)
        self.status.setVisible(bool(text))
        self._progress.setVisible(is_busy)
        for control in (self.address, self.connecting, self.removing):
            control.setEnabled(not is_busy)

    def _address(self) -> str:
        """A bare host will do."""
        text = self.address.currentText().strip()
        return text if "://" in text else f"ssh://{text}"
