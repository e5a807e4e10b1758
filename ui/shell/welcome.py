"""The page while no tab is open."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction, QIcon
from PySide6.QtWidgets import QGridLayout, QLabel, QPushButton, QWidget

from passbench.resources import ICON, SAMPLES
from passbench.ui.shell.layouts import WELCOME
from passbench.ui.shell.page import Page
from passbench.ui.widgets.construction import column, row
from passbench.ui.widgets.labels import hint_label, plain_label, tooltip
from passbench.ui.widgets.tables import Table
from passbench.ui.widgets.theme import scaled_font

_PATH = Qt.ItemDataRole.UserRole
_SHOWS = {
    "attention.pt2": "PyTorch",
    "cnn.onnx": "ONNX",
    "hybrid.onnxtxt": "For the hybrid route",
    "mlp.onnxtxt": "A dynamic batch",
    "stablehlo_layer.mlir": "StableHLO",
    "tosa_classifier.mlir": "TOSA",
    "two_functions.mlir": "Linalg",
}


class Welcome(Page):
    file_chosen = Signal(str)

    def __init__(self) -> None:
        super().__init__(WELCOME)
        body, icon, title = QWidget(), QLabel(), plain_label("Drop a model here")
        icon.setPixmap(QIcon(str(ICON)).pixmap(88))
        title.setFont(scaled_font(2))
        self.samples = Table("Samples", ("Sample", "What it shows"), range(0))
        self.recent = Table("Recent files", ("Recent file", "Folder"), range(0), "Nothing yet")
        lists = QWidget()
        lists.setFixedSize(700, 14 * self.fontMetrics().height() + 20)
        grid = QGridLayout(lists)
        for number, files in enumerate((self.samples, self.recent)):
            files.itemClicked.connect(lambda item: self.file_chosen.emit(item.data(0, _PATH)))
            files.itemActivated.connect(lambda item: self.file_chosen.emit(item.data(0, _PATH)))
            grid.addWidget(files, 0, number)
        formats = plain_label(
            "ONNX, PyTorch .pt2, TFLite, a JAX export, MLIR, a Hugging Face folder, or a .vmfb"
        )
        others = hint_label(
            "A lit test or a log of IR dumps opens too. Ctrl+V pastes any of these."
        )
        others.setWordWrap(False)
        self.buttons: dict[str, QPushButton] = {}
        self._button_row = row(None, None)
        layout = column(body, 12)
        layout.addStretch(2)
        for widget in (icon, title, formats, others):
            layout.addWidget(widget, 0, Qt.AlignmentFlag.AlignHCenter)
        layout.addLayout(self._button_row)
        layout.addWidget(lists, 0, Qt.AlignmentFlag.AlignHCenter)
        layout.addStretch(3)
        self._fill(body)
        self.setFocusProxy(self.samples)
        for path in sorted(SAMPLES.iterdir()):
            _add(self.samples, path, _SHOWS.get(path.name, ""))

    def add_button(self, text: str, action: QAction) -> None:
        """It shows while the action is enabled."""
        self.buttons[text] = button = QPushButton(text)
        self._button_row.insertWidget(len(self.buttons), button)
        button.clicked.connect(action.trigger)
        button.setVisible(action.isEnabled())
        action.enabledChanged.connect(button.setVisible)

    def show_recent(self, paths: Sequence[str]) -> None:
        self.recent.clear()
        for path in map(Path, paths):
            folder = self.fontMetrics().elidedText(
                path.parent.name, Qt.TextElideMode.ElideMiddle, 120
            )
            _add(self.recent, path, folder)


def _add(files: Table, path: Path, remark: str) -> None:
    item = files.add_row(path.name, remark)
    item.setData(0, _PATH, str(path))
    item.setToolTip(0, tooltip(str(path)))
    files.set_tone(item, 1, "muted")
