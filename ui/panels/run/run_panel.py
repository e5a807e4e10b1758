"""The live plots of a measurement, with what sets it up, starts and stops it."""

from pathlib import Path

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QHBoxLayout, QWidget

from passbench.engine.measuring.figures import Measurement
from passbench.engine.measuring.reports import save_calls
from passbench.ui.panels.run.figures_table import FiguresTable
from passbench.ui.panels.run.latency_plot import LatencyPlot
from passbench.ui.panels.run.load_plot import LoadPlot
from passbench.ui.panels.run.run_setup import RunSetup
from passbench.ui.panels.run.shown_runs import ShownRun, with_measurement
from passbench.ui.widgets.actions import RunActions
from passbench.ui.widgets.construction import button_for, column, row
from passbench.ui.widgets.labels import hint_label


class RunPanel(QWidget):
    def __init__(self, commands: RunActions) -> None:
        super().__init__()
        self.runs: list[ShownRun] = []
        self.setup, self.picture = RunSetup(), QWidget()
        self.latency, self.load, self.table = LatencyPlot(), LoadPlot(), FiguresTable()
        plots = QHBoxLayout()
        plots.setSpacing(0)
        plots.addWidget(self.latency, 3)
        plots.addWidget(self.load, 1)
        stack = column(self.picture, 4)
        stack.addLayout(plots, 1)
        stack.addWidget(self.table)
        start = button_for(commands.run, "Start")
        buttons = map(button_for, (commands.pause, commands.stop, commands.clear_runs))
        layout = column(self, 4, (6, 4, 6, 4))
        layout.addLayout(row(self.setup, None, start, *buttons))
        self._hint = hint_label("Press Start to run it, and to plot its latency, load and memory.")
        layout.addWidget(self._hint, 1)
        layout.addWidget(self.picture, 1)
        self.clear()

    @property
    def has_data(self) -> bool:
        return any(run.series.calls for run in self.runs)

    def save_data(self, path: Path) -> None:
        save_calls(((run.name, run.series) for run in self.runs), path)

    def clear(self) -> None:
        self._set_runs([])

    def begin(self, measurement: Measurement) -> None:
        self._set_runs(with_measurement([r for r in self.runs if r.series.calls], measurement))

    def refresh(self) -> None:
        for view in (self.latency, self.load, self.table) if self.isVisible() else ():
            view.refresh()

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def _set_runs(self, runs: list[ShownRun]) -> None:
        self.runs = runs
        self._hint.setVisible(not runs)
        self.picture.setVisible(bool(runs))
        for view in (self.latency, self.load, self.table):
            view.set_runs(runs)
