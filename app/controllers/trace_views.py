"""Shows a finished trace in the chart and in the tables of lowerings and rewrites."""

from PySide6.QtCore import QObject

from passbench.app.controllers.builds import Builds
from passbench.engine.pipeline.steps import Pipeline
from passbench.ui.shell.workbench import Workbench


class TraceViews(QObject):
    def __init__(self, bench: Workbench, builds: Builds) -> None:
        super().__init__(bench)
        self._bench, self._builds = bench, builds
        builds.finished.connect(self._show)
        bench.passes.current_changed.connect(lambda: bench.chart.mark(bench.passes.current))
        bench.chart.step_clicked.connect(self._select)
        bench.rewrites.step_chosen.connect(self._select)

    def _show(self) -> None:
        bench, trace = self._bench, self._builds.trace
        results = trace.results if trace else ()
        bench.chart.show_trace(trace.pipeline if trace else Pipeline((), ()), results)
        lowerings = [row for result in results for row in result.lowerings]
        bench.lowerings.show_lowerings(lowerings)
        bench.offer_panel(bench.lowerings, bool(lowerings))
        bench.rewrites.show_rewrites(results)
        bench.offer_panel(bench.rewrites, any(r.rewrites for r in results))

    def _select(self, step: str, round: int) -> None:
        self._bench.passes.select(step)
        self._bench.ir.go_to_line(round, None)
