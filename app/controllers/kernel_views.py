"""Fills the Kernels tab, and applies the changes that are made there."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from passbench.app.controllers.builds import Builds
from passbench.app.controllers.document import Document
from passbench.app.controllers.measurements import Measurements
from passbench.app.controllers.run_requests import RunRequest
from passbench.app.settings import Settings
from passbench.engine.jobs.control import Control
from passbench.engine.kernels.kernel_times import KernelTime, profile, why_no_profile
from passbench.engine.kernels.listing import Kernel, kernels_of
from passbench.engine.kernels.stages import stages_of
from passbench.engine.measuring.reports import rounded
from passbench.engine.pipeline.kernel_edits import with_kernel_edit
from passbench.engine.pipeline.recipe import KernelEdit, Recipe
from passbench.engine.trace.results import State, StepResult, Trace
from passbench.ui.panels.kernels.kernel_dialogs import ScriptsDialog, SourceDialog, TilesDialog
from passbench.ui.shell.recipe_dialogs import RecipeDialog
from passbench.ui.shell.workbench import Workbench
from passbench.ui.widgets.job_slot import JobSlot
from passbench.ui.widgets.labels import counted


class KernelViews(QObject):
    """The kernels of the last build that had any stay listed, so that a bad edit can be mended."""

    profiled = Signal()

    def __init__(
        self,
        bench: Workbench,
        document: Document,
        builds: Builds,
        measurements: Measurements,
        settings: Settings,
    ) -> None:
        super().__init__(bench)
        self.profiling, self.generating = JobSlot(self), JobSlot(self)
        self._bench, self._document, self._builds = bench, document, builds
        self._measurements, self._settings, self._panel = measurements, settings, bench.kernels
        self._kernels: dict[str, Kernel] = {}
        self._flags: tuple[str, ...] = ()
        self._profiled: Trace | None = None
        self.profiling.done.connect(self._on_profile)
        self.profiling.failed.connect(self._on_no_profile)
        self.profiling.cancelled.connect(lambda: self._on_no_profile("The profile was cancelled."))
        self.generating.done.connect(self._panel.show_stages)
        self.generating.failed.connect(lambda message: bench.kernel_ir.show_step("", (), message))
        builds.started.connect(self.profiling.abandon)
        builds.finished.connect(self._on_built)
        self._panel.shown.connect(lambda: self.profile_if_due(self._panel))
        self._panel.kernel_chosen.connect(self._on_kernel)
        self._panel.stage_chosen.connect(self._on_stage)
        bench.kernel_ir.step_requested.connect(
            lambda by: self._panel.choose_stage(self._panel.stage_index + by)
        )
        commands = bench.commands
        for action, slot in (
            (commands.profile, self._ask_profile),
            (commands.run, self.profiling.cancel),
            (commands.tiles, lambda: self._ask("Tile Sizes", TilesDialog)),
            (commands.edit_kernel, lambda: self._ask("Kernel IR", SourceDialog)),
            (commands.reset_kernel, self._reset),
            (
                commands.scripts,
                lambda: self._open("Scripts", ScriptsDialog(bench, document.recipe)),
            ),
        ):
            action.triggered.connect(slot)
        bench.status.follow(self.profiling)
        self._on_kernel()

    def _on_built(self) -> None:
        trace = self._builds.trace
        if trace and (kernels := kernels_of(trace)):
            self._kernels, self._flags = {k.name: k for k in kernels}, trace.pipeline.flags
        built = trace and trace.module
        self._show(
            [], counted(len(self._kernels), "kernel") if built else "The build has not finished."
        )
        self._on_kernel()
        self.profile_if_due(self._panel)

    def _ask_profile(self) -> None:
        self._measurements.stop()
        self._bench.bring_forward(self._panel)
        self._builds.when_compiled(self._profile)

    def profile_if_due(self, panel: QWidget) -> None:
        """Time the kernels if `panel` is there to show them, and nothing else is measured."""
        trace = self._builds.trace
        idle = panel.isVisible() and not self._measurements.job.busy
        if idle and trace and trace.module and trace is not self._profiled:
            self._profile(trace)

    def _profile(self, trace: Trace) -> None:
        request, self._profiled = RunRequest.of(self._bench.run.setup), trace
        if reason := why_no_profile(trace.recipe):
            self._panel.status.setText(reason)
            return

        def work(control: Control) -> list[KernelTime]:
            device = request.device(trace.recipe.target, control)
            task = request.workload(trace, control).call(trace, device.uri)
            return profile(trace, task, None, control)

        self.profiling.start(work, self._settings.timeout)
        self._panel.status.setText("Profiling…")
        self._bench.status.show_busy("Timing the kernels…", 0, 1)

    def _on_profile(self, times: list[KernelTime]) -> None:
        total = rounded(1000 * sum(each.seconds for each in times))
        self._show(times, f"{counted(len(times), 'kernel')} take {total} ms")
        self._bench.status.show_idle("The kernels are timed.")
        self.profiled.emit()

    def _on_no_profile(self, message: str) -> None:
        self._panel.status.setText("No times")
        self._bench.status.show_idle(message)

    def _show(self, times: list[KernelTime], status: str) -> None:
        edited = [edit.name for edit in self._document.recipe.kernels]
        self._panel.times = times
        # An edit whose kernel has gone is listed too, so that it can be reset.
        self._panel.chart.show_kernels([*self._kernels, *edited], times, edited)
        self._panel.status.setText(status)
        self._bench.offer_saving()

    def _on_kernel(self) -> None:
        bench, name = self._bench, self._panel.chart.current
        kernel, flags = self._kernels.get(name), self._flags
        bench.commands.tiles.setEnabled(bool(kernel and kernel.tiles))
        bench.commands.edit_kernel.setEnabled(kernel is not None)
        edits = self._document.recipe.kernels
        bench.commands.reset_kernel.setEnabled(any(edit.name == name for edit in edits))
        self.generating.abandon()
        self._panel.show_stages(())
        self._panel.show_sources("")
        waits = " That waits for the measurement." if self._measurements.job.busy else ""
        message = f"Generating this kernel's code…{waits}" if kernel else "Select a kernel."
        bench.kernel_ir.show_step(name, (), message)
        if kernel:
            self.generating.start(lambda c: stages_of(kernel, flags, c), self._settings.timeout)

    def _on_stage(self) -> None:
        stages, index = self._panel.stages, self._panel.stage_index
        if index >= 0:
            stage = stages[index]
            before = stages[index - 1].text if index and not stage.listing else None
            result = StepResult(stage.title, State.CHANGED, before, stage.text)
            self._bench.kernel_ir.show_step(stage.title, [result])

    def _ask(
        self, description: str, kind: Callable[[QWidget, Recipe, Kernel], RecipeDialog]
    ) -> None:
        kernel = self._kernels[self._panel.chart.current]
        self._open(description, kind(self._bench, self._document.recipe, kernel))

    def _open(self, description: str, dialog: RecipeDialog) -> None:
        dialog.ask(partial(self._document.change, description))

    def _reset(self) -> None:
        recipe = with_kernel_edit(self._document.recipe, KernelEdit(self._panel.chart.current))
        self._document.change("Reset Kernel", recipe)
