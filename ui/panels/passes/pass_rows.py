"""A row of the pass list, and how it looks for the state of the build."""

from dataclasses import dataclass, field
from typing import NamedTuple

from PySide6.QtGui import QStandardItem

from passbench.app.session.build import Build
from passbench.engine.pipeline.steps import Phase, Step
from passbench.engine.trace.results import State
from passbench.ui.widgets.labels import (
    counted,
    duration,
    numbered,
    short_pass_name,
    signed,
    tooltip,
)
from passbench.ui.widgets.theme import Tone

_RUNNERS = {"torch-mlir": "torch-mlir", "torch-to-tosa": "torch-mlir", "jaxlib": "jaxlib"}


class Look(NamedTuple):
    name: str = ""
    time: str = ""
    ops: str = ""
    found: str = ""
    tone: Tone | None = None
    bold: bool = False


@dataclass(eq=False)
class Row:
    """A phase's own row has no step. `items` are its cells, which show `look`."""

    id: str
    phase: Phase
    step: Step | None
    parent: "Row | None"
    items: list[QStandardItem]
    number: int = 0
    children: "list[Row]" = field(default_factory=list)
    look: Look = field(default_factory=Look)
    hidden: bool = False

    @property
    def holds_steps(self) -> bool:
        return self.step is None or self.step.body is not None

    def is_inside(self, ids: set[str]) -> bool:
        return self.parent is not None and (self.parent.id in ids or self.parent.is_inside(ids))


def look_of(row: Row, build: Build, edited: bool, matches: int) -> Look:
    time, ops = _figures(row, build)
    if row.step is None:
        return Look(row.phase.title, time, ops, "", None, True)
    name = numbered(short_pass_name(row.step.name, row.phase.id), row.id)
    rounds = max((len(build.results.get(each.id, ())) for each in row.children), default=0)
    if rounds and row.step.is_loop:
        name += f" ×{rounds}"
    states = set() if row.id in build.stale else build.states(row.id)
    tone: Tone | None = None if State.CHANGED in states else "muted"
    if edited:
        warned = bool(_warnings_of(row, build))
        name, tone = (f"⚠ {name}", "warning") if warned else (f"● {name}", "accent")
    elif row.step.kernel_edits:
        name, tone = f"● {name}", "accent"
    found = f"{matches:,}" if matches else ""
    return Look(name, time, ops, found, "error" if State.FAILED in states else tone, edited)


def tooltip_of(row: Row, build: Build) -> str:
    if not row.step or not build.plan:
        return ""
    edit = build.plan.edit_of(row.id)
    error = next((r.error for r in build.results.get(row.id, ()) if r.error), "")
    runner = _RUNNERS.get(row.step.runner, "")
    state = f"Edited: {edit.describe()}" if edit else row.step.locked
    if kernel_edits := row.step.kernel_edits:
        state = f"{state} It runs the kernels' passes, with {counted(len(kernel_edits), 'edit')}."
    return tooltip(row.id, runner and f"Runs in {runner}.", state, *_warnings_of(row, build), error)


def _warnings_of(row: Row, build: Build) -> list[str]:
    warnings = [warning.text for warning in build.warnings if warning.step == row.id]
    if _found_nothing(row, build):
        warnings += [each.message for each in build.results[row.id][0].diagnostics]
    return warnings


def _found_nothing(row: Row, build: Build) -> bool:
    """Whether its pass has looked for ops to run on, in vain."""
    results = () if row.id in build.stale else build.results.get(row.id, ())
    return bool(results) and all(result.anchors == () for result in results)


def _figures(row: Row, build: Build) -> tuple[str, str]:
    """Its time, and its change in the number of ops."""
    if row.id == build.running:
        return "running", ""
    if _found_nothing(row, build):
        return "not run", ""
    ids = [row.id] if row.step else [child.id for child in row.children]
    results = [r for id in ids for r in build.results.get(id, ()) if r.state is not State.DISABLED]
    if not results:
        return "", ""
    states = {result.state for result in results}
    if State.FAILED in states:
        return "failed", ""
    time = duration(sum(result.seconds for result in results))
    if change := sum(result.op_change for result in results):
        return time, signed(change)
    return time, "0" if State.CHANGED in states else ""
