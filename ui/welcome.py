"""The page before a model is open."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction, QIcon
from PySide6.QtWidgets import (
    QGridLayout,
    QLabel,
    QListWidget,
    QListWidgetItem,
    QPushButton,
    QWidget,
)

from passbench.resources import ICON, SAMPLES
from passbench.ui.construction import column
from passbench.ui.labels import plain_label, tooltip

_PATH = Qt.ItemDataRole.UserRole


class Welcome(QWidget):
    file_chosen = Signal(str)

    def __init__(self, open_action: QAction) -> None:
        super().__init__()
        icon = QLabel()
        icon.setPixmap(QIcon(str(ICON)).pixmap(88))
        title = plain_label("Drop a model here")
        title.setStyleSheet("font-size: 20pt")
        button = QPushButton("Open a Model…")
        button.clicked.connect(open_action.trigger)
        self.samples, self.recent = QListWidget(), QListWidget()
        lists = QWidget()
        lists.setFixedSize(620, 220)
        grid = QGridLayout(lists)
        for number, (name, files) in enumerate(
            (("Samples", self.samples), ("Recent", self.recent))
        ):
            files.setAccessibleName(name)
            files.setSpacing(2)
            files.itemClicked.connect(self._choose)
            files.itemActivated.connect(self._choose)
            grid.addWidget(plain_label(name), 0, number)
            grid.addWidget(files, 1, number)
        layout = column(self, 12)
        layout.addStretch(2)
        for widget in (
            icon,
            title,
            plain_label("ONNX, PyTorch .pt2, TFLite, a JAX export, or MLIR"),
            button,
            lists,
        ):
            layout.addWidget(widget, 0, Qt.AlignmentFlag.AlignHCenter)
        layout.addStretch(3)
        _fill(self.samples, sorted(map(str, SAMPLES.iterdir())))

    def show_recent(self, paths: Sequence[str]) -> None:
        _fill(self.recent, paths)

    def _choose(self, item: QListWidgetItem) -> None:
        self.file_chosen.emit(item.data(_PATH))


def _fill(files: QListWidget, paths: Sequence[str]) -> None:
    files.clear()
    for path in paths:
        item = QListWidgetItem(Path(path).name, files)
        item.setData(_PATH, path)
        item.setToolTip(tooltip(path))
    if not paths:
        QListWidgetItem("Nothing yet", files).setFlags(Qt.ItemFlag.NoItemFlags)
