from PySide6.QtWidgets import QComboBox, QLabel

from passbench.engine import Recipe
from passbench.ui.shell.recipe_dialogs import TargetDialog
from tests.reference import TWO_FUNCTIONS


def test_the_dialog_refuses_a_microcontroller_and_takes_a_name(user):
    user.drop(TWO_FUNCTIONS)
    box = next(
        box for box in user.window.findChildren(QComboBox) if box.accessibleName() == "Target"
    )
    box.activated.emit(box.findText("Another Target…"))
    dialog = user.window.findChild(TargetDialog)
    dialog.arch.setText("cortex-m7")
    dialog.accept()
    assert any("a microcontroller" in label.text() for label in dialog.findChildren(QLabel))
    assert dialog.isVisible() and user.recipe == Recipe()
    dialog.arch.setText("raspberry-pi-5")
    dialog.accept()
    user.wait()
    assert box.currentText() == "Raspberry Pi 5" and user.trace.module
