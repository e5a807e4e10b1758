"""Answers whatever dialog a command has opened."""

from contextlib import contextmanager

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import (
    QApplication,
    QCheckBox,
    QDialog,
    QFileDialog,
    QInputDialog,
    QLineEdit,
    QListView,
    QMessageBox,
    QRadioButton,
    QSpinBox,
)

from passbench.ui.shell.flags_dialog import FlagsDialog
from passbench.ui.shell.input_dialogs import HubDialog
from passbench.ui.shell.machine_dialog import MachineDialog
from passbench.ui.shell.recipe_dialogs import PassListDialog, TargetDialog
from passbench.ui.widgets.form_dialog import FormDialog

_FLAGS = ("", "", "--iree-opt-level=O2", "--no-such-flag")
_PASSES = ("--cse", "builtin.module(func.func(canonicalize,cse))", "--no-such-pass", "((")


def open_dialog():
    widgets = QApplication.topLevelWidgets()
    return next((each for each in widgets if isinstance(each, QDialog) and each.isVisible()), None)


@contextmanager
def answering_boxes(dice, discard):
    """Message boxes and menus have an event loop of their own. `discard` hears of that answer."""

    def answer_box():
        if popup := QApplication.activePopupWidget():
            popup.close()
        if isinstance(box := QApplication.activeModalWidget(), QMessageBox):
            button = dice.choice(box.buttons())
            if box.standardButton(button) == QMessageBox.StandardButton.Discard:
                discard()
            button.click()

    timer = QTimer(interval=20, timeout=answer_box)
    timer.start()
    try:
        yield
    finally:
        timer.stop()
    answer_box()


def answer(dialog, dice, files, expect_file):
    """`expect_file` is told the path of a file that is about to be asked for."""
    # A random word must not be taken for a host, and contacted.
    if dice.random() < 0.1 or isinstance(dialog, MachineDialog):
        pass
    elif isinstance(dialog, QFileDialog):
        _choose_file(dialog, dice, files, expect_file)
    elif isinstance(dialog, QInputDialog):
        dialog.setIntValue(dice.choice((0, 0, 600)))
        dialog.accept()
    elif isinstance(dialog, FormDialog):
        _fill_in(dialog, dice)
        dialog.accept()
        assert not dialog.isVisible() or dialog.complaint.text(), "A dialog stays and says nothing."
    if dialog.isVisible():
        dialog.reject()


def _choose_file(dialog, dice, files, expect_file):
    if dialog.acceptMode() == QFileDialog.AcceptMode.AcceptSave:
        expect_file(path := files.new_path(f".{dialog.defaultSuffix()}"))
    elif dialog.testOption(QFileDialog.Option.ShowDirsOnly):
        expect_file(path := files.new_path(""))
    elif dialog.fileMode() == QFileDialog.FileMode.Directory:
        path = dice.choice((files.folder / "saved", files.folder))
    else:
        fitting = _files_for(dialog.windowTitle(), files)
        path = dice.choice(fitting if dice.random() < 0.9 else files.others)
    # A file that is selected in its list would count for more than the name.
    dialog.findChild(QListView, "listView").clearSelection()
    dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
    dialog.accept()


def _files_for(title, files):
    kinds = {
        "Pipeline": [*files.pipelines, *files.saved("*.toml")],
        "Inputs": [files.inputs],
        "Pass": [files.own_pass],
        "Log": [files.log],
    }
    models = [*files.models, *files.saved("*.passbench")]
    return next((paths for word, paths in kinds.items() if word in title), models)


def _fill_in(dialog, dice):
    if isinstance(dialog, HubDialog):
        # A name that it takes would be downloaded.
        dialog.name.setText("not a name")
    elif isinstance(dialog, FlagsDialog):
        dialog.flags.setPlainText(dice.choice(_FLAGS))
    elif isinstance(dialog, PassListDialog):
        dialog.passes.setPlainText(dice.choice(_PASSES))
    elif isinstance(dialog, TargetDialog):
        dialog.arch.setText(dice.choice(("", "x86-64", "no-such-cpu")))
    for box in dialog.findChildren(QSpinBox):
        box.setValue(dice.choice((0, 4)))
    for button in (*dialog.findChildren(QCheckBox), *dialog.findChildren(QRadioButton)):
        if dice.random() < 0.1:
            button.click()
