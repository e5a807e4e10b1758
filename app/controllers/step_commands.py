"""Takes a step out of the window: as IR, as a stock command, or as a model of its own."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtGui import QGuiApplication

from passbench.app.controllers.context import Context, Controller
from passbench.app.controllers.tasks import WritingTask
from passbench.app.session.conditions import Condition
from passbench.app.session.selection import Pane
from passbench.engine.errors import NeedsOwnWeights
from passbench.engine.ir.text import read_ir
from passbench.engine.jobs.control import Control
from passbench.engine.kernels.stages import KernelStage
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.pipeline.resume_points import recipe_from
from passbench.engine.pipeline.workspace import SavedTab
from passbench.engine.sharing.lit_test import save_lit_test
from passbench.engine.storage.files import write_file
from passbench.engine.trace.results import StepResult, Trace
from passbench.engine.trace.single_steps import save_ir_after, save_step_command


class StepCommands(Controller):
    def __init__(self, tab: Context) -> None:
        super().__init__(tab)
        self.job = WritingTask(tab.page, if_cancelled="Cancelled.")
        self._include_weights: Callable[[], None] = lambda: None
        self.job.done.connect(lambda then: then())
        self.job.failed.connect(self._on_failed)
        self._add_commands()

    def _add_commands(self) -> None:
        build = self._build
        views = (self._session.selection.pane.changed, self._session.ir.result.changed)
        changes = (
            *views,
            build.started,
            build.finished,
            build.revised,
            self._session.kernels.stage_chosen,
        )
        has_step = Condition(self._shown_trace, *changes)
        has_ir = Condition(lambda: self._shown_trace() or self._shown_stage(), *changes)
        is_of_model = Condition(
            lambda: build.trace and self._shown_trace() is build.trace, *changes
        )
        for id, title, run, enabled in (
            ("save_ir", "Save This Step's Full &IR…", self._save, has_ir),
            ("open_ir", "Open This Step's IR as a &Model…", self._ask_to_open, is_of_model),
            ("copy_command", "Copy This Step as a Stock Comman&d…", self._ask_to_copy, has_step),
            ("save_lit", "Save This Step as a &Lit Test…", self._ask_for_lit_test, has_step),
        ):
            self._page.commands.add(id, "take step", title, run, enabled=enabled)

    def _shown_trace(self) -> Trace | None:
        """That of the step on screen, if it is up to date."""
        return (
            self._build.trace_of(self._session.ir.result.value)
            if self._session.selection.shows_step
            else None
        )

    def _shown_stage(self) -> KernelStage | None:
        shown = self._session.selection.pane.value is Pane.KERNEL
        return self._session.kernels.stage if shown else None

    def _ask_to_open(self) -> None:
        self._ask(save_ir_after, partial(self._open, self._recipe_from_here()))

    def _ask_to_copy(self) -> None:
        self._ask(save_step_command, self._copy, "before-")

    def _ask_for_lit_test(self) -> None:
        self._ask(self._save_lit_test, self._saved, "test-")

    def _save_lit_test(
        self, trace: Trace, result: StepResult, path: Path, control: Control
    ) -> None:
        with_weights = partial(save_lit_test, trace, result, path, own_weights=True)
        self._include_weights = partial(self._write, path, with_weights, self._saved)
        save_lit_test(trace, result, path, control)

    def _save(self) -> None:
        if not (stage := self._shown_stage()):
            self._ask(save_ir_after, self._saved)
            return

        def start(path: Path) -> None:
            self._write(path, lambda _: write_file(path, read_ir(stage.text)), self._saved)

        ending = f"-{self._session.kernels.chosen.value}"
        self._tab.dialogs.ask_to_save("Save the Kernel", stage.suffix.lstrip("."), start, ending)

    def _ask(
        self,
        save: Callable[[Trace, StepResult, Path, Control], str | None],
        then: Callable[[Path, str], None],
        when: str = "after-",
    ) -> None:
        result = self._session.ir.result.value
        trace = self._build.trace_of(result)
        assert trace and result

        def start(path: Path) -> None:
            self._write(path, partial(save, trace, result, path), then)

        text = result.before if when == "before-" else result.after
        saved = next((each for each in trace.results if each.after == text), result)
        suffix = "mlir" if saved.is_mlir else "onnxtxt"
        self._tab.dialogs.ask_to_save(
            "Save the IR", suffix, start, f"-{when}{result.step.rpartition('/')[2]}"
        )

    def _write(
        self, path: Path, save: Callable[[Control], str | None], then: Callable[[Path, str], None]
    ) -> None:
        """`then` gets the path and what `save` has given, on the window's thread."""

        def work(control: Control) -> Callable[[], None]:
            return partial(then, path, save(control) or "")

        self.job.write(path, work, "Saving the IR…")

    def _saved(self, path: Path, _: str) -> None:
        self._page.status.show_idle(f"Saved {path}")

    def _recipe_from_here(self) -> Recipe:
        trace = self._build.trace
        result = self._session.ir.result.value
        assert trace and result
        return recipe_from(trace.pipeline, trace.recipe, result.step)

    def _open(self, recipe: Recipe, path: Path, _: str) -> None:
        self._saved(path, "")
        self._tab.open_requested.emit(SavedTab(str(path), recipe=recipe), "")

    def _copy(self, path: Path, command: str) -> None:
        QGuiApplication.clipboard().setText(command)
        self._page.status.show_idle(f"The command is on the clipboard, and its input is {path}")

    def _on_failed(self, message: str) -> None:
        if isinstance(self.job.error, NeedsOwnWeights):
            self._page.banner.offer(message, "Include My Weights", self._include_weights)
        else:
            self._page.banner.show_error(message)
