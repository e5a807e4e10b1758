"""Shows a finished trace in the chart and in the tables of lowerings and rewrites."""

from PySide6.QtCore import QObject

from passbench.app.builds import Builds
from passbench.app.document import Document
from passbench.engine.pipeline.steps import Pipeline
from passbench.ui.main_window import MainWindow


class TraceViews(QObject):
    def __init__(self, window: MainWindow, document: Document, builds: Builds) -> None:
        super().__init__(window)
        self._window, self._builds = window, builds
        document.opened.connect(self._show)
        builds.finished.connect(self._show)
        window.passes.current_changed.connect(lambda: window.chart.mark(window.passes.current))
        window.chart.step_clicked.connect(self._select)
        window.rewrites.step_chosen.connect(self._select)

    def _show(self) -> None:
        window, trace = self._window, self._builds.trace
        results = trace.results if trace else ()
        window.chart.show_trace(trace.pipeline if trace else Pipeline((), ()), results)
        lowerings = [row for result in results for row in result.lowerings]
        window.lowerings.show_lowerings(lowerings)
        tabs = window.result_tabs
        tabs.setTabVisible(tabs.indexOf(window.lowerings), bool(lowerings))
        window.rewrites.show_rewrites(results)
        tabs.setTabVisible(tabs.indexOf(window.rewrites), any(r.rewrites for r in results))

    def _select(self, step: str, round: int) -> None:
        self._window.passes.select(step)
        self._window.ir.go_to_line(round, None)
