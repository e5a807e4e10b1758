"""Searches the IR of all steps: for the text in Find, and for the passes that change one op."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QObject, QTimer

from passbench.app.controllers.tasks import Task
from passbench.app.session.conditions import ALWAYS, Condition
from passbench.app.session.step_ir import StepIr
from passbench.engine.ir.following import op_name
from passbench.engine.jobs.control import Control
from passbench.engine.trace.op_history import OpChange, Relocate, next_change
from passbench.engine.trace.results import TracedStep
from passbench.engine.trace.searching import Matches, count_matches, first_with
from passbench.ui.panels.ir.ir_panel import IrPanel
from passbench.ui.shell.page import Page
from passbench.ui.widgets.job_slot import JobSlot

_TYPING_MS = 250


@dataclass(frozen=True)
class OpTrail:
    """The `steps` that may change an op, and the position among them of the one on show."""

    steps: Sequence[TracedStep]
    index: int
    relocate: Callable[[Control], Relocate] | None = None


class StepSearch(QObject):
    """`steps` gives those that there are, and `trail` those for the op at a line, if it can."""

    def __init__(
        self,
        page: Page,
        ir: StepIr,
        panel: Callable[[], IrPanel],
        steps: Callable[[], Sequence[TracedStep]],
        trail: Callable[[int], OpTrail | None],
        select: Callable[[str], None],
        enabled: Condition = ALWAYS,
    ) -> None:
        super().__init__(page)
        self._page = page
        self._ir = ir
        self._panel = panel
        self._steps = steps
        self._trail = trail
        self._select = select
        self.counting = JobSlot(self)
        self.finding = Task(page, if_cancelled="Cancelled.")
        self.following = Task(page, if_cancelled="Cancelled.")
        self._typing = QTimer(self, singleShot=True, interval=_TYPING_MS)
        self._typing.timeout.connect(self._count)
        self.counting.events.connect(self._on_counts)
        self.finding.done.connect(self._on_first)
        self.following.done.connect(self._on_change)
        for job in (self.finding, self.following):
            job.failed.connect(page.status.show_idle)
        ir.needle.changed.connect(self.count_again)
        add = partial(page.commands.add, enabled=enabled)
        title = "Find the First &Step with This Text"
        add("find_step", "find step", title, self._find_step, "Ctrl+Shift+F")
        title = "Previous Pass That Changes This Op"
        add("previous_op_change", "walk op", title, lambda: self._follow(-1), "Shift+F9")
        title = "Next Pass That Changes This &Op"
        add("next_op_change", "walk op", title, lambda: self._follow(1), "F9")

    def count_again(self) -> None:
        """Call it when there are other steps."""
        self.counting.abandon()
        self.following.abandon()
        self._ir.set_matches({})
        if self._ir.needle.value:
            self._typing.start()

    def _count(self) -> None:
        self.counting.start(partial(count_matches, list(self._steps()), self._ir.needle.value))

    def _on_counts(self, events: list[Matches]) -> None:
        self._ir.set_matches(self._ir.matches | {each.step: each.count for each in events})

    def _find_step(self) -> None:
        if needle := self._ir.needle.value:
            self.finding.run(partial(first_with, list(self._steps()), needle))
        else:
            self._panel().focus_search()
            self._page.status.show_idle("Type the text to look for, and ask again.")

    def _on_first(self, step: TracedStep | None) -> None:
        if step:
            self._select(step.step)
            self._panel().go_to_match(step.round)
        self._page.status.show_idle(
            f"{step.step} is the first to have it." if step else "No step has it."
        )

    def _follow(self, direction: int) -> None:
        panel = self._panel()
        line = None if panel.loader.busy else panel.view.after.cursor_line
        if line is None or not (trail := self._trail(line)):
            self._page.status.show_idle("Click an op in the IR after a step, and ask again.")
            return
        name = op_name(panel.view.after.rows.side(old=False).line(line)) or "this line"

        def work(control: Control) -> tuple[str, TracedStep | None, int | None]:
            relocate = trail.relocate(control) if trail.relocate else None
            found = next_change(trail.steps, trail.index, line, direction, control, relocate)
            return _told(name, direction, trail, found)

        self.following.run(work, f"Following {name}…")

    def _on_change(self, found: tuple[str, TracedStep | None, int | None]) -> None:
        message, step, line = found
        if step:
            self._select(step.step)
            self._panel().go_to_op(step.round, line)
        self._page.status.show_idle(message)


def _told(
    name: str, direction: int, trail: OpTrail, found: OpChange | None
) -> tuple[str, TracedStep | None, int | None]:
    if not found:
        return f"No {'later' if direction > 0 else 'earlier'} pass changes {name}.", None, None
    step = trail.steps[found.index]
    if direction < 0:
        return f"{step.step} is the last before to make or change it.", step, found.line
    what = "changes" if found.line is not None else "removes or replaces"
    return f"{step.step} {what} {name}.", step, found.line
