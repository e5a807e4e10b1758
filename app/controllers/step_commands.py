"""Takes a step out of the window: as IR, as a stock command, or as a model of its own."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QGuiApplication

from passbench.app.controllers.builds import Builds
from passbench.engine.ir.text import read_ir
from passbench.engine.jobs.control import Control
from passbench.engine.kernels.stages import KernelStage
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.pipeline.resume_points import recipe_from
from passbench.engine.pipeline.workspace import SavedTab
from passbench.engine.storage.files import write_file
from passbench.engine.trace.results import StepResult, Trace
from passbench.engine.trace.searching import first_with
from passbench.engine.trace.single_steps import save_ir_after, save_step_command
from passbench.ui.shell.workbench import Workbench
from passbench.ui.widgets.file_dialogs import FileDialogs
from passbench.ui.widgets.job_slot import JobSlot


class StepCommands(QObject):
    open_requested = Signal(object)

    def __init__(self, bench: Workbench, builds: Builds, dialogs: FileDialogs) -> None:
        super().__init__(bench)
        self.job = JobSlot(self)
        self._bench, self._builds, self._dialogs = bench, builds, dialogs
        self._then: Callable[..., None] = self._go_to
        self.job.done.connect(lambda value: self._then(value))
        self.job.failed.connect(self._on_failed)
        commands = bench.commands
        commands.save_ir.triggered.connect(self._save)
        commands.open_ir.triggered.connect(
            lambda: self._ask(save_ir_after, partial(self._open, self._recipe_from_here()))
        )
        commands.copy_command.triggered.connect(
            lambda: self._ask(save_step_command, self._copy, "before-")
        )
        commands.find_step.triggered.connect(self._find_step)
        changes = (builds.started, builds.finished, bench.code_changed)
        for signal in (
            *changes,
            bench.ir.shown,
            bench.kernel_ir.shown,
            bench.kernels.kernel_chosen,
        ):
            signal.connect(self._show_state)
        self.job.cancelled.connect(lambda: bench.status.show_idle("Cancelled."))
        bench.status.follow(self.job)
        self._show_state()

    def _show_state(self) -> None:
        bench = self._bench
        commands, result = bench.commands, bench.ir.result
        trace = self._builds.trace if bench.shows_step else None
        for action in commands.taking_a_step:
            action.setEnabled(bool(trace and result and result in trace.results))
        commands.find_step.setEnabled(trace is not None)
        if self._shown_stage():
            commands.save_ir.setEnabled(True)

    def _shown_stage(self) -> KernelStage | None:
        bench, index = self._bench, self._bench.kernels.stage_index
        shown = bench.shown_ir is bench.kernel_ir and index >= 0
        return bench.kernels.stages[index] if shown else None

    def _save(self) -> None:
        if not (stage := self._shown_stage()):
            self._ask(save_ir_after, self._saved)
            return

        def start(path: Path) -> None:
            self._then = partial(self._saved, path)
            self.job.start(lambda _: write_file(path, read_ir(stage.text)))

        ending = f"-{self._bench.kernels.chart.current}"
        self._dialogs.ask_to_save("Save the Kernel", stage.suffix.lstrip("."), start, ending)

    def _ask(
        self,
        save: Callable[[Trace, StepResult, Path, Control], str | None],
        then: Callable[[Path, str], None],
        when: str = "after-",
    ) -> None:
        trace, result = self._builds.trace, self._bench.ir.result
        assert trace and result

        def start(path: Path) -> None:
            self._then = partial(then, path)
            self.job.start(partial(save, trace, result, path))
            self._bench.status.show_busy("Saving the IR…")

        text = result.before if when == "before-" else result.after
        saved = next((each for each in trace.results if each.after == text), result)
        suffix = "mlir" if saved.is_mlir else "onnxtxt"
        self._dialogs.ask_to_save(
            "Save the IR", suffix, start, f"-{when}{result.step.rpartition('/')[2]}"
        )

    def _saved(self, path: Path, _: str) -> None:
        self._bench.status.show_idle(f"Saved {path}")

    def _recipe_from_here(self) -> Recipe:
        trace, result = self._builds.trace, self._bench.ir.result
        assert trace and result
        return recipe_from(trace.pipeline, trace.recipe, result.step)

    def _open(self, recipe: Recipe, path: Path, _: str) -> None:
        self._saved(path, "")
        self.open_requested.emit(SavedTab(str(path), recipe=recipe))

    def _copy(self, path: Path, command: str) -> None:
        QGuiApplication.clipboard().setText(command)
        self._bench.status.show_idle(f"The command is on the clipboard, and its input is {path}")

    def _find_step(self) -> None:
        bench, trace = self._bench, self._builds.trace
        if not (trace and (text := bench.ir.search.text())):
            bench.ir.focus_search()
            bench.status.show_idle("Type the text to look for, and ask again.")
            return
        self._then = self._go_to
        self.job.start(partial(first_with, trace, text))

    def _go_to(self, result: StepResult | None) -> None:
        bench = self._bench
        if result:
            bench.passes.select(result.step)
            bench.ir.go_to_match(result.round)
        bench.status.show_idle(
            f"{result.step} is the first to have it." if result else "No step has it."
        )

    def _on_failed(self, message: str) -> None:
        self._bench.banner.show_error(message)
        self._bench.status.show_idle("")
