"""The live plots of a measurement, with what sets it up, starts and stops it."""

from functools import cached_property

from PySide6.QtCore import QTimer
from PySide6.QtGui import QResizeEvent, QShowEvent
from PySide6.QtWidgets import QHBoxLayout, QLayout, QWidget

from passbench.app.session.runs import Runs
from passbench.ui.panels.run.figures_table import FiguresTable
from passbench.ui.panels.run.latency_plot import LatencyPlot
from passbench.ui.panels.run.load_plot import LoadPlot
from passbench.ui.panels.run.run_figures import RunFigures, figures_of
from passbench.ui.panels.run.run_legend import RunLegend
from passbench.ui.panels.run.run_setup import RunSetup
from passbench.ui.widgets.commands import Commands
from passbench.ui.widgets.construction import button_for, column, row
from passbench.ui.widgets.job_slot import JobSlot
from passbench.ui.widgets.labels import hint_label

# Each plot takes a while to make, so they are made apart, while the first run warms up.
_SLICE_MS = 30
# The least height of the plots above the table.
_PLOT_HEIGHT = 190


class RunPanel(QWidget):
    def __init__(self, runs: Runs, setup: RunSetup, commands: Commands) -> None:
        super().__init__()
        self._runs, self._outdated = runs, False
        self._computing = JobSlot(self)
        self.setup, self.picture, self.table = setup, QWidget(), FiguresTable()
        self.legend = RunLegend()
        self._plots = QHBoxLayout()
        self._plots.setSpacing(0)
        stack = column(self.picture, 4)
        stack.addLayout(self._plots, 1)
        stack.addWidget(self.table)
        stack.addWidget(self.legend)
        # The panel chooses between the two by its height, so neither may hold it open.
        stack.setSizeConstraint(QLayout.SizeConstraint.SetNoConstraint)
        self.picture.setMinimumHeight(100)
        start = button_for(commands["run"], "Start")
        layout = column(self, 4, (6, 4, 6, 4))
        layout.addLayout(row(setup, None, start, *commands.buttons("pause", "stop", "clear_runs")))
        self._hint = hint_label("A run's latency, load and memory are plotted here.")
        layout.addWidget(self._hint, 1)
        layout.addWidget(self.picture, 1)
        self.picture.hide()
        self._computing.done.connect(self._draw)
        runs.awaited.connect(self._make_plots)
        runs.replaced.connect(self._show_runs)
        runs.changed.connect(self._refresh)
        if runs.shown:
            self._show_runs()

    @cached_property
    def latency(self) -> LatencyPlot:
        self._plots.insertWidget(0, plot := LatencyPlot(), 3)
        return plot

    @cached_property
    def load(self) -> LoadPlot:
        self._plots.addWidget(plot := LoadPlot(), 1)
        return plot

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self._runs.shown:
            self._fit_to_height()

    def _fit_to_height(self) -> None:
        room = self.height() - self.setup.sizeHint().height() - self.table.maximumHeight()
        is_low = room < _PLOT_HEIGHT
        self.table.setVisible(not is_low)
        self.legend.setVisible(is_low)
        self.load.set_low(is_low)
        self._plots.setStretchFactor(self.load, 2 if is_low else 1)

    def _make_plots(self) -> None:
        QTimer.singleShot(_SLICE_MS, self, lambda: self.latency)
        QTimer.singleShot(4 * _SLICE_MS, self, lambda: self.load)

    def _show_runs(self) -> None:
        runs = self._runs.shown
        self._computing.abandon()
        for view in (self.latency, self.load, self.table, self.legend):
            view.set_runs(runs)
        self._fit_to_height()
        self._hint.setVisible(not runs)
        self.picture.setVisible(bool(runs))

    def _refresh(self) -> None:
        self._outdated = self._computing.busy
        if self.isVisible() and self._runs.has_data and not self._computing.busy:
            runs = [run.snapshot() for run in self._runs.shown]
            self._computing.start(lambda _: figures_of(runs))

    def _draw(self, figures: RunFigures) -> None:
        self.latency.show_figures(figures)
        self.table.show_figures(figures)
        self.legend.show_figures(figures)
        self.load.refresh()
        if self._outdated:
            self._refresh()
