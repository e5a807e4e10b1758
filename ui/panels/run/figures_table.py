"""A row of figures for each run. It is the plots' legend too."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor

from passbench.engine.measuring.reports import COLUMNS, cells, summary
from passbench.ui.panels.run.shown_runs import ShownRun
from passbench.ui.widgets.labels import counted, tooltip
from passbench.ui.widgets.tables import Table

_HELP = {
    "p50 ms": "Compute only: the inputs are on the device, and the call waits for its end",
    "Load ms": "Warm-up: loading the model. It is not in the latencies",
    "First call ms": "Warm-up: the first call. It is not in the latencies",
    "Transfer ms": "Sending the inputs and fetching the outputs. It is not in the latencies",
}
_COMPARISON = len(COLUMNS)


class FiguresTable(Table):
    def __init__(self) -> None:
        titles = (*COLUMNS, "  Latency ratio (95% interval)")
        super().__init__("Figures of each run", titles, range(1, _COMPARISON))
        self.setSelectionMode(Table.SelectionMode.NoSelection)
        self._runs: Sequence[ShownRun] = ()
        for section, title in enumerate(COLUMNS):
            self.headerItem().setToolTip(section, _HELP.get(title, ""))
        self.set_runs(())

    def set_runs(self, runs: Sequence[ShownRun]) -> None:
        self._runs = runs
        self.clear()
        for run in runs:
            item = self.add_row(run.name)
            item.setData(0, Qt.ItemDataRole.DecorationRole, QColor(run.colour))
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
