"""What is shown belongs to the current recipe, and no progress bar outlives its job."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import Qt

from passbench.engine import build
from passbench.engine.pipeline.steps import CODE_GENERATOR
from passbench.ui.widgets.job_slot import JobSlot
from tests.driver import Views

# A retry may change these.
_GIVEN_UP = ("fast_flags", "microkernels", "isolated", "whole_conversion")


def is_busy(page):
    return any(job.busy for job in page.findChildren(JobSlot))


def check_progress(desktop):
    window = desktop.window
    for page in (window.welcome, *window.pages):
        has_bar = not page.status.progress.isHidden()
        if has_bar and not (is_busy(page) or desktop.opening.job.busy):
            yield "A progress bar has outlived its job."
        if has_bar != page.commands["cancel"].isEnabled():
            yield "Cancel is not on offer exactly while there is a progress bar."


def check_current(tab):
    session = tab.session
    recipe, plan, trace = session.document.recipe, session.build.plan, session.build.trace
    if plan and plan.edits != recipe.edits:
        yield "The plan has other edits than the recipe."
    if trace and not _is_build_of(trace, recipe):
        yield "The build is that of another recipe."
    if trace and session.text and _text_of(trace) != session.text.content.value:
        yield "The build is that of another text."
    if (check := session.verdict.check) and not (trace and check.trace.recipe == trace.recipe):
        yield "The verdict is about another build."
    figures = {
        "comparison": session.comparison.sides,
        "cost of the precision": session.precision.cost.value,
        "blame": session.verdict.blame,
    }
    for name, figure in figures.items():
        if figure and not trace:
            yield f"The {name} is about another build."
    if session.runs.outputs and session.shows("Outputs"):
        is_current = trace and trace.module == session.runs.outputs_of.module
        if not is_current and Views(tab.page).outputs.outdated.isHidden():
            yield "The outputs are those of another build, and nothing says so."
    rows = Views(tab.page).passes.model.rows.values()
    if [row.id for row in rows if row.step] != list(session.build.steps):
        yield "The list has other steps than the plan."
    if not _shows_one_of(tab, session.build.results.get(session.selection.current, ())):
        yield "The IR on show is not that of the selected step."


def check_current_at_rest(tab):
    session, views = tab.session, Views(tab.page)
    for row in views.passes.model.rows.values():
        if row.step and not row.step.locked:
            is_ticked = row.items[0].checkState() == Qt.CheckState.Checked
            if is_ticked != session.build.steps[row.id].enabled:
                yield "A step's checkbox is that of another recipe."
    trace = session.build.trace
    if not trace and not session.build.text_error:
        if session.kernels.times:
            yield "The kernels' times are those of another build."
        return
    if not trace or not trace.module:
        return
    # The cache has it, unless the window has built something else.
    fresh = build(trace.model, session.document.working_recipe)
    if fresh.module.read_bytes() != trace.module.read_bytes():
        yield "The module is not the one that the recipe gives."
    rounds = [each for each in fresh.results if each.step == session.selection.current]
    if not _shows_one_of(tab, rounds):
        yield "The IR on show is not the one that the recipe gives."


def _shows_one_of(tab, rounds):
    """It holds too while the pane loads, or is meant to show something else."""
    pane, selection = Views(tab.page).ir, tab.session.selection
    if pane.loader.busy or not selection.shows_step or not any(each.after for each in rounds):
        return True
    if selection.step.runner == CODE_GENERATOR:
        return True
    texts = [ir.read_bytes().strip() for each in rounds for ir in (each.before, each.after) if ir]
    shown = pane.view.comparison
    return shown is not None and bytes(shown.after.data).strip() in texts


def _is_build_of(trace, recipe):
    """A retry may also add a flag."""
    flags = trace.recipe.flags[: len(recipe.flags)]
    given_up = {name: getattr(recipe, name) for name in _GIVEN_UP}
    return replace(trace.recipe, flags=flags, **given_up) == recipe


def _text_of(trace):
    return Path(trace.model.path).read_text()
