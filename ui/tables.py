"""What the tables of figures have in common."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from passbench.ui.construction import having
from passbench.ui.labels import tooltip


class Table(QTreeWidget):
    """The first column stretches. The columns in `numbers` are set to the right."""

    def __init__(self, name: str, titles: Sequence[str], numbers: range | None = None) -> None:
        super().__init__()
        having(self, accessibleName=name, rootIsDecorated=False, uniformRowHeights=True)
        self._numbers = range(1, len(titles)) if numbers is None else numbers
        self.setHeaderLabels(list(titles))
        header = self.header()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        header.setMinimumSectionSize(56)
        self._align(self.headerItem())

    @property
    def current_row(self) -> int:
        return self.currentIndex().row()

    def add_row(self, *texts: str) -> QTreeWidgetItem:
        self.addTopLevelItem(item := QTreeWidgetItem(list(texts)))
        item.setToolTip(0, tooltip(texts[0]))
        self._align(item)
        return item

    def choose_row(self, row: int) -> None:
        if item := self.topLevelItem(row):
            self.setCurrentItem(item)

    def _align(self, item: QTreeWidgetItem) -> None:
        right = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        for section in self._numbers:
            item.setTextAlignment(section, right)
