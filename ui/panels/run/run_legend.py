"""The runs' main figures in one line, for a panel that has no height for their table."""

import html
from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QSizePolicy

from passbench.app.session.runs import ShownRun
from passbench.ui.panels.run.run_figures import RunFigures
from passbench.ui.widgets.theme import SERIES

_GAP = "&nbsp;" * 5


class RunLegend(QLabel):
    def __init__(self) -> None:
        super().__init__()
        self._runs: Sequence[ShownRun] = ()
        self.setTextFormat(Qt.TextFormat.RichText)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setToolTip("Medians. Make this pane higher, or maximise it, for all figures")

    def set_runs(self, runs: Sequence[ShownRun]) -> None:
        self._runs = runs
        self.clear()

    def show_figures(self, figures: RunFigures) -> None:
        entries = []
        for index, row in figures.rows.items():
            mark = f'<span style="color: {SERIES[self._runs[index].colour]}">■</span>'
            name = html.escape(row.name)
            entries.append(f"{mark} {name} <b>{row.cells[0]} ms</b>")
        ratios = [html.escape(row.ratio) for row in figures.rows.values() if row.ratio]
        self.setText(_GAP.join((*entries, *ratios)))
