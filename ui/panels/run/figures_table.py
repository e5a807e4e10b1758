"""A row of figures for each run. It is the plots' legend too."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor

from passbench.app.session.runs import ShownRun
from passbench.engine.measuring.reports import COLUMNS
from passbench.ui.panels.run.run_figures import RunFigures
from passbench.ui.widgets.labels import counted, tooltip
from passbench.ui.widgets.tables import Table
from passbench.ui.widgets.theme import SERIES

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
        for section, title in enumerate(COLUMNS):
            self.headerItem().setToolTip(section, _HELP.get(title, ""))
        self.set_runs(())

    def set_runs(self, runs: Sequence[ShownRun]) -> None:
        self.clear()
        for run in runs:
            item = self.add_row(run.name)
            item.setData(0, Qt.ItemDataRole.DecorationRole, QColor(SERIES[run.colour]))
        rows = self.sizeHintForRow(0) * self.topLevelItemCount()
        self.setFixedHeight(self.header().sizeHint().height() + rows + 2 * self.frameWidth())

    def show_figures(self, figures: RunFigures) -> None:
        for index, row in figures.rows.items():
            if item := self.topLevelItem(index):
                for section, text in enumerate(row.cells, 1):
                    item.setText(section, text)
                item.setText(_COMPARISON, f"  {row.ratio}" if row.ratio else "")
                item.setToolTip(0, tooltip(row.name, counted(row.calls, "call")))
