"""Which Torch ops went to TOSA and which did not, and why."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QTreeWidget, QTreeWidgetItem

from passbench.engine.compiler.diagnostics import Lowering
from passbench.ui.widgets.labels import tooltip


class LoweringTable(QTreeWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Where each op went")
        self.setHeaderLabels(["Op", "Count", "Went to", "Why"])
        self.setRootIsDecorated(False)
        self.setSortingEnabled(True)
        self.sortByColumn(2, Qt.SortOrder.AscendingOrder)

    def show_lowerings(self, lowerings: Sequence[Lowering]) -> None:
        self.clear()
        for row in lowerings:
            item = QTreeWidgetItem([row.op, "", row.destination, row.reason])
            item.setData(1, Qt.ItemDataRole.DisplayRole, row.count)
            item.setToolTip(3, tooltip(row.reason))
            self.addTopLevelItem(item)
        for section in range(3):
            self.resizeColumnToContents(section)
