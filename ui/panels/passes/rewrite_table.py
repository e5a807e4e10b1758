"""The front end's rewrites that fired, with the nodes that each acted on."""

from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QTreeWidget, QTreeWidgetItem

from passbench.engine.trace.results import StepResult
from passbench.ui.widgets.labels import tooltip
from passbench.ui.widgets.tables import Cells

_STEP = Qt.ItemDataRole.UserRole


class RewriteTable(QTreeWidget):
    step_chosen = Signal(str, int)

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Rewrites that fired")
        self.setHeaderLabels(["Rewrite", "Nodes", "Pass", "Round", "What it does"])
        self.setUniformRowHeights(True)
        self.setItemDelegate(Cells(self))
        self.itemClicked.connect(self._choose)
        self.itemActivated.connect(self._choose)

    def show_rewrites(self, results: Sequence[StepResult]) -> None:
        self.clear()
        for result in results:
            where = [result.step.rpartition("/")[2], str(result.round or "")]
            for rewrite in result.rewrites:
                item = QTreeWidgetItem(
                    [rewrite.name, str(len(rewrite.nodes)), *where, rewrite.summary]
                )
                item.setToolTip(4, tooltip(rewrite.summary))
                item.setData(0, _STEP, (result.step, result.round))
                self.addTopLevelItem(item)
                item.addChildren([QTreeWidgetItem([node]) for node in rewrite.nodes])
        for section in range(4):
            self.resizeColumnToContents(section)
            self.setColumnWidth(section, self.columnWidth(section) + 12)
        # Room for the names of nodes, which show once a row is opened.
        self.setColumnWidth(0, max(self.columnWidth(0), 260))

    def _choose(self, item: QTreeWidgetItem) -> None:
        self.step_chosen.emit(*(item.parent() or item).data(0, _STEP))
