"""Dialogs that ask for a model's name, a text, or how to prepare a picture."""

import re
from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import (
    QComboBox,
    QLineEdit,
    QPlainTextEdit,
    QPushButton,
    QSpinBox,
    QWidget,
)

from passbench.engine.errors import InputError
from passbench.engine.model.hub_names import HUB_PREFIX
from passbench.engine.model.model import TensorSpec
from passbench.engine.model.pictures import LAYOUTS, LONGEST_SIDE, NORMALIZATIONS, PictureForm
from passbench.engine.runs.real_inputs import read_labels
from passbench.ui.widgets.construction import having, row
from passbench.ui.widgets.file_dialogs import FileDialogs
from passbench.ui.widgets.form_dialog import FormDialog
from passbench.ui.widgets.labels import counted, plain_label, without_mnemonic

_NAME = re.compile(rf"(?:{HUB_PREFIX}|https://[^/]+/)?([\w.-]+(?:/[\w.-]+)?(?:@[\w./-]+)?)/?")
_LAYOUTS = {"nchw": "Channels first (NCHW)", "nhwc": "Channels last (NHWC)"}


class HubDialog(FormDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, "Open from Hugging Face")
        self.name = having(QLineEdit(), placeholderText="HuggingFaceTB/SmolLM2-135M-Instruct")
        self.name.setMinimumWidth(self.fontMetrics().horizontalAdvance("0" * 44))
        self._form.addRow("&Model", self.name)
        self._form.addRow(plain_label("It is downloaded once, into the hub's own cache."))
        self.name.setFocus()

    def ask(self, use: Callable[[str], None]) -> None:
        self.accepted.connect(lambda: use(f"{HUB_PREFIX}{self._repository()}"))
        self.open()

    def accept(self) -> None:
        if self._repository():
            super().accept()
        else:
            self.complain(InputError("Write the name as OWNER/NAME."))

    def _repository(self) -> str:
        found = _NAME.fullmatch(self.name.text().strip())
        return found[1] if found else ""


class TextDialog(FormDialog):
    def __init__(self, parent: QWidget, text: str) -> None:
        super().__init__(parent, "Type a Text")
        self.text = having(QPlainTextEdit(text), accessibleName="Text", tabChangesFocus=True)
        self._form.addRow(plain_label("The model's own tokenizer prepares it."))
        self._form.addRow(self.text)
        self.resize(460, 200)
        self.text.setFocus()

    def ask(self, use: Callable[[str], None]) -> None:
        self.accepted.connect(lambda: use(self.text.toPlainText()))
        self.open()


class PictureDialog(FormDialog):
    def __init__(
        self, parent: QWidget, tensor: TensorSpec, form: PictureForm, dialogs: FileDialogs
    ) -> None:
        super().__init__(parent, "Prepare the Picture")
        self._labels: tuple[str, ...] = ()
        self.across, self.down = (QSpinBox(minimum=1, maximum=LONGEST_SIDE) for _ in range(2))
        having(self.across, accessibleName="Width", value=form.width)
        having(self.down, accessibleName="Height", value=form.height)
        self.order, self.normalization = QComboBox(), QComboBox()
        self.order.addItems([_LAYOUTS[each] for each in LAYOUTS])
        self.order.setCurrentIndex(LAYOUTS.index(form.layout))
        for name in NORMALIZATIONS:
            title = "ImageNet's mean and deviation" if name == "imagenet" else name
            self.normalization.addItem(title.replace("..", " to ").replace("-", "−"), name)
        self.normalization.setCurrentIndex(self.normalization.findData(form.normalization))
        self.labels = having(QPushButton("Choose a File…"), autoDefault=False)
        self.labels.setToolTip("The names of the classes, one on each line")
        self.labels.clicked.connect(
            lambda: dialogs.ask_file("Choose Labels", "Text (*.txt)", self.use_labels)
        )
        self._form.addRow("Input", plain_label(f"{tensor.name}: {tensor}"))
        self._form.addRow("Size", row(self.across, plain_label("×"), self.down, None))
        self._form.addRow("&Layout", self.order)
        self._form.addRow("&Normalization", self.normalization)
        self._form.addRow("La&bels", self.labels)

    def ask(self, use: Callable[[PictureForm, tuple[str, ...]], None]) -> None:
        """`use` also gets the labels, if any were chosen."""
        self.accepted.connect(lambda: use(self._chosen(), self._labels))
        self.open()

    def use_labels(self, path: Path) -> None:
        try:
            self._labels = read_labels(path)
        except InputError as error:
            self.complain(error)
            return
        self.labels.setText(without_mnemonic(f"{path.name}: {counted(len(self._labels), 'label')}"))

    def _chosen(self) -> PictureForm:
        layout, normalization = LAYOUTS[self.order.currentIndex()], self.normalization.currentData()
        return PictureForm(self.across.value(), self.down.value(), layout, normalization)
