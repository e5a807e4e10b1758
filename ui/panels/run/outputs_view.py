"""The outputs of a run: one at a time, with its statistics and its values."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, Qt
from PySide6.QtGui import QPaintEvent
from PySide6.QtWidgets import QComboBox, QTableView, QWidget

from passbench.engine.model.arrays import Array
from passbench.engine.model.classes import top_classes
from passbench.engine.model.model import describe_array
from passbench.engine.model.statistics import statistics_of
from passbench.ui.panels.run.output_statistics import OutputStatistics, number_text
from passbench.ui.widgets.construction import beside, column, having
from passbench.ui.widgets.item_models import ROOT, Index, Role
from passbench.ui.widgets.job_slot import JobSlot
from passbench.ui.widgets.outdated_note import OutdatedNote
from passbench.ui.widgets.tables import Table, paint_hint

# Qt's headers allocate for every section, however few are on screen.
_MOST_SECTIONS = 100_000


class _Values(QAbstractTableModel):
    """The last axis runs along the columns, and the others down the rows."""

    def __init__(self, array: Array, parent: QWidget) -> None:
        super().__init__(parent)
        shape = array.shape or (1,)
        # One long row reads better as a column.
        self._leading, columns = (
            (shape, 1) if array.size == shape[-1] > 0 else (shape[:-1], shape[-1])
        )
        self._table = array.reshape(math.prod(self._leading), columns)

    def rowCount(self, parent: Index = ROOT) -> int:
        return min(len(self._table), _MOST_SECTIONS)

    def columnCount(self, parent: Index = ROOT) -> int:
        return min(int(self._table.shape[1]), _MOST_SECTIONS)

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        if role == Role.TextAlignmentRole:
            return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        if role not in (Role.DisplayRole, Role.ToolTipRole):
            return None
        value = self._table[index.row(), index.column()]
        return number_text(value) if role == Role.DisplayRole else str(value)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if role != Role.DisplayRole:
            return None
        if orientation == Qt.Orientation.Horizontal:
            return str(section) if self.columnCount() > 1 else "Value"
        return ", ".join(str(n) for n in np.unravel_index(section, self._leading))


class _Grid(QTableView):
    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        paint_hint(self, "Run the model to see its outputs.")


class OutputsView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._outputs: dict[str, Array] = {}
        self._summarizing = JobSlot(self)
        self.names = having(QComboBox(), accessibleName="Output")
        self.names.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self._array: Array = np.empty((0, 0))
        self._labels: Sequence[str] = ()
        self.classes = Table("Top classes", ("Top class", "Chance"))
        self.statistics = OutputStatistics()
        self.statistics.index_chosen.connect(self._go_to)
        self._summarizing.done.connect(
            lambda found: self.statistics.show_statistics(self._array, found)
        )
        self.table = having(_Grid(), accessibleName="Output values")
        self.table.horizontalHeader().setDefaultSectionSize(84)
        self.table.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        layout = column(self, 3, (6, 4, 6, 4))
        self.outdated = OutdatedNote("These outputs are from an earlier build. Run it again.")
        layout.addWidget(self.outdated)
        layout.addWidget(self.names)
        layout.addWidget(beside((self.classes, 4), (self.statistics, 7), (self.table, 3)), 1)
        self.names.currentIndexChanged.connect(self._show)
        self.show_outputs({})
        self._show(-1)

    def show_outputs(self, outputs: dict[str, Array], labels: Sequence[str] = ()) -> None:
        self.names.clear()
        self._outputs, self._labels = outputs, labels
        self.names.addItems(
            [f"{k}: {describe_array(v.dtype, v.shape)}" for k, v in outputs.items()]
        )
        self.names.setCurrentIndex(0 if outputs else -1)
        for widget in (self.names, self.statistics):
            widget.setVisible(bool(outputs))

    def _show(self, index: int) -> None:
        array = list(self._outputs.values())[index] if index >= 0 else np.empty((0, 0))
        old = self.table.model()
        self.table.setModel(_Values(array, self))
        if old:
            old.deleteLater()
        self._array = array
        self._show_classes(array)
        self.statistics.show_statistics(array, None)
        self._summarizing.start(lambda _: statistics_of(array))

    def _show_classes(self, array: Array) -> None:
        """With several rows of scores, each has its number and its best class."""
        rows = top_classes(array, self._labels)
        self.classes.clear()
        self.classes.setVisible(bool(rows))
        self.statistics.top.setVisible(not rows)
        bests = [(f"{n}: {row[0][0]}", row[0][1]) for n, row in enumerate(rows)]
        for label, chance in rows[0] if len(rows) == 1 else bests:
            self.classes.add_row(label, f"{chance:.1%}")

    def _go_to(self, index: tuple[int, ...]) -> None:
        values = self.table.model()
        place = int(np.ravel_multi_index(index, self._array.shape)) if index else 0
        width = 1 if values.columnCount() == 1 else self._array.shape[-1]
        self.table.setCurrentIndex(values.index(*divmod(place, width)))
