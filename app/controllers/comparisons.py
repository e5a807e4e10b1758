"""Compares the current pipeline with another, for the Compare tab."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject

from passbench.app.controllers.builds import Builds
from passbench.app.controllers.measurements import Measurements
from passbench.app.controllers.pipeline_files import PipelineFiles
from passbench.app.controllers.run_requests import RunRequest
from passbench.app.settings import Settings
from passbench.engine.checks.pipelines import SideBySide, compare_pipelines
from passbench.engine.jobs.control import Control
from passbench.engine.measuring.baselines import Baseline, saved_baseline, stock_baseline
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.trace.results import Trace
from passbench.ui.shell.workbench import Workbench
from passbench.ui.widgets.job_slot import JobSlot

_RivalOf = Callable[[Recipe, str | None], Baseline]


class Comparisons(QObject):
    """While its tab is in front, a comparison is made again after each build."""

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
        self._rival_of: _RivalOf | None = None
        self._unasked = False
        self.job.done.connect(lambda both: self._end(both, ""))
        self.job.failed.connect(lambda message: self._end(None, message))
        self.job.cancelled.connect(self._on_cancelled)
        builds.started.connect(self._forget)
        builds.finished.connect(self._on_built)
        self._panel.place_chosen.connect(self._show_place)
        commands.side_last.setEnabled(False)
        commands.side_last.triggered.connect(lambda: self._compare(self._last_pipeline))
        commands.side_stock.triggered.connect(lambda: self._compare(stock_baseline))
        commands.side_file.triggered.connect(
            lambda: files.ask(
                lambda path, recipe: self._compare(partial(saved_baseline, path.name, recipe))
            )
        )
        bench.status.follow(self.job)

    def _last_pipeline(self, recipe: Recipe, device: str | None) -> Baseline:
        return saved_baseline("Last pipeline", self._builds.previous or recipe, recipe, device)

    def _compare(self, rival_of: _RivalOf) -> None:
        def start(trace: Trace) -> None:
            request = RunRequest.of(self._bench.run.setup)

            def work(control: Control) -> SideBySide:
                device = request.uri
                rival, workload = rival_of(trace.recipe, device), request.workload(trace, control)
                return compare_pipelines(trace, device, rival, workload, control)

            self.job.start(work, self._settings.timeout)
            self._panel.show_sides(None, "Building the other pipeline, and measuring both…")
            self._bench.status.show_busy("Comparing…", 0, 1)

        self._rival_of, self._unasked = rival_of, False
        self._measurements.stop()
        self._bench.bring_forward(self._panel)
        self._builds.when_compiled(start)

    def _forget(self) -> None:
        self.job.abandon()
        message = "Waiting for the build…" if self._rival_of and self._panel.isVisible() else ""
        self._panel.show_sides(None, message)
        self._bench.sides_ir.show_step("", (), "The pipeline has changed. Comparing again…")
        if not message:
            self._leave_diff()

    def _on_built(self) -> None:
        trace = self._builds.trace
        self._bench.commands.side_last.setEnabled(self._builds.previous is not None)
        if self._rival_of and self._panel.isVisible() and trace and trace.module:
            self._compare(self._rival_of)
            self._unasked = True
        else:
            self._panel.show_sides(None, "")
            self._leave_diff()

    def _on_cancelled(self) -> None:
        self._rival_of = None
        self._end(None, "")

    def _end(self, both: SideBySide | None, message: str) -> None:
        self._panel.show_sides(both, message)
        self._unasked = False
        self._bench.status.show_idle("")
        if not both:
            self._leave_diff()

    def _leave_diff(self) -> None:
        if self._bench.shown_ir is self._bench.sides_ir:
            self._bench.show_code(self._bench.ir)

    def _show_place(self) -> None:
        bench, place, both = self._bench, self._panel.place, self._panel.shown
        if place and both:
            titles = (both.other, "This pipeline")
            bench.sides_ir.show_pair(place.theirs, place.ours, titles)
            # A comparison that was only made again leaves the pane to the step being edited.
            if not self._unasked:
                bench.show_code(bench.sides_ir)
