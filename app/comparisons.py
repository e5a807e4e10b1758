"""Compares the current pipeline with another, for the Compare tab."""

from collections.abc import Callable

from PySide6.QtCore import QObject

from passbench.app.builds import Builds
from passbench.app.measurements import Measurements
from passbench.app.pipeline_files import PipelineFiles
from passbench.app.run_requests import RunRequest
from passbench.app.settings import Settings
from passbench.engine.checks.pipelines import SideBySide, compare_pipelines
from passbench.engine.jobs.control import Control
from passbench.engine.measuring.rivals import Rival, saved_rival, stock_rival
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.trace.results import Trace
from passbench.ui.job_slot import JobSlot
from passbench.ui.workbench import Workbench


class Comparisons(QObject):
    def __init__(
        self,
        bench: Workbench,
        builds: Builds,
        measurements: Measurements,
        files: PipelineFiles,
        settings: Settings,
    ) -> None:
        super().__init__(bench)
        self.job = JobSlot(self)
        self._bench, self._builds, self._settings = bench, builds, settings
        self._measurements = measurements
        self._panel, commands = bench.sides, bench.commands
        self.job.done.connect(lambda both: self._end(both, ""))
        self.job.failed.connect(lambda message: self._end(None, message))
        self.job.cancelled.connect(lambda: self._end(None, ""))
        builds.started.connect(self._forget)
        builds.finished.connect(lambda: commands.side_last.setEnabled(builds.previous is not None))
        self._panel.place_chosen.connect(self._show_place)
        commands.side_last.setEnabled(False)
        commands.side_last.triggered.connect(lambda: self._with("Last pipeline", builds.previous))
        commands.side_stock.triggered.connect(lambda: self._compare(stock_rival))
        commands.side_file.triggered.connect(
            lambda: files.ask(lambda path, recipe: self._with(path.name, recipe))
        )
        bench.status.follow(self.job)

    def _with(self, title: str, other: Recipe | None) -> None:
        if other:
            self._compare(lambda recipe, device: saved_rival(title, other, recipe, device))

    def _compare(self, rival_of: Callable[[Recipe, str | None], Rival]) -> None:
        def start(trace: Trace) -> None:
            request = RunRequest.of(self._bench.run.setup)

            def work(control: Control) -> SideBySide:
                device = request.uri
                rival, workload = rival_of(trace.recipe, device), request.workload(trace, control)
                return compare_pipelines(trace, device, rival, workload, control)

            self.job.start(work, self._settings.timeout)
            self._panel.show_sides(None, "Building the other pipeline, and measuring both…")
            self._bench.status.show_busy("Comparing…", 0, 1)

        self._measurements.stop()
        self._bench.bring_forward(self._panel)
        self._builds.when_compiled(start)

    def _forget(self) -> None:
        self.job.abandon()
        self._panel.show_sides(None, "")

    def _end(self, both: SideBySide | None, message: str) -> None:
        self._panel.show_sides(both, message)
        self._bench.status.show_idle("")

    def _show_place(self) -> None:
        bench, place, both = self._bench, self._panel.place, self._panel.shown
        if place and both:
            titles = (both.other, "This pipeline")
            bench.sides_ir.show_pair(place.theirs, place.ours, titles)
            bench.show_code(bench.sides_ir)
