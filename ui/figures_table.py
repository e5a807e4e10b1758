"""A row of figures for each run. It is the plots' legend too."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from passbench.engine.measuring.reports import COLUMNS, cells, summary
from passbench.ui.construction import having
from passbench.ui.labels import counted, tooltip
from passbench.ui.shown_runs import ShownRun

_HELP = {
    "p50 ms": "Compute only: the inputs are on the device, and the call waits for its end",
    "Load ms": "Warm-up: loading the model. It is not in the latencies",
    "First call ms": "Warm-up: the first call. It is not in the latencies",
    "Transfer ms": "Sending the inputs and fetching the outputs. It is not in the latencies",
}
_COMPARISON = len(COLUMNS)


class FiguresTable(QTreeWidget):
    def __init__(self) -> None:
        super().__init__()
        having(self, accessibleName="Figures of each run", rootIsDecorated=False)
        self.setSelectionMode(QTreeWidget.SelectionMode.NoSelection)
        self.setHeaderLabels([*COLUMNS, "  Latency ratio (95% interval)"])
        self._runs: Sequence[ShownRun] = ()
        header = self.header()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        for section, title in enumerate(COLUMNS):
            self.headerItem().setToolTip(section, _HELP.get(title, ""))
        _align(self.headerItem())
        self.set_runs(())

    def set_runs(self, runs: Sequence[ShownRun]) -> None:
        self._runs = runs
        self.clear()
        for run in runs:
            self.addTopLevelItem(item := QTreeWidgetItem([run.name]))
            item.setData(0, Qt.ItemDataRole.DecorationRole, QColor(run.colour))
            _align(item)
        if not runs:
            self.addTopLevelItem(item := QTreeWidgetItem(["Press Start to measure this build."]))
            item.setFirstColumnSpanned(True)
            item.setDisabled(True)
        rows = self.sizeHintForRow(0) * self.topLevelItemCount()
        self.setFixedHeight(self.header().sizeHint().height() + rows + 2 * self.frameWidth())

    def refresh(self) -> None:
        for row, run in enumerate(self._runs):
            item = self.topLevelItem(row)
            if item and run.series.calls:
                for section, text in enumerate(cells(summary(run.measurement, run.series))[1:], 1):
                    item.setText(section, text)
                item.setToolTip(0, tooltip(run.name, counted(run.series.calls, "call")))
                if comparison := run.measurement.against(run.series):
                    item.setText(_COMPARISON, f"  {run.subject} over {run.number}: {comparison}")


def _align(item: QTreeWidgetItem) -> None:
    for section in range(1, _COMPARISON):
        item.setTextAlignment(section, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
