"""Builds a model by a recipe, and falls back where a choice of our own is to blame."""

import time
from pathlib import Path

from passbench.engine.errors import InputError
from passbench.engine.jobs.control import Control, Note
from passbench.engine.jobs.processes import KILLED
from passbench.engine.model.model import Model
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.pipeline.resume_points import ir_to_save
from passbench.engine.pipeline.steps import Pipeline
from passbench.engine.planner.planning import plan
from passbench.engine.storage import toolchains
from passbench.engine.storage.cache import Cache
from passbench.engine.storage.trimming import Hold
from passbench.engine.trace.crashes import has_crashed, with_kernel_named
from passbench.engine.trace.distinct_nodes import with_named_layers
from passbench.engine.trace.execution import execute
from passbench.engine.trace.groups import with_groups_opened
from passbench.engine.trace.remedies import remedy_for
from passbench.engine.trace.results import Planned, Revised, Trace
from passbench.engine.trace.schedule import inputs_of

_LAST_STAGE = "vm/vm"


def build(
    model: Model,
    recipe: Recipe,
    control: Control | None = None,
    *,
    until: str | None = None,
    save_ir: Path | None = None,
) -> Trace:
    """Compile one step at a time. A step that fails is part of the trace, and no exception.

    `until` is the id of the last step to run. `save_ir` receives the final IR, weights included.
    The control's listener gets a Planned, then StepStarted, StepResult and Note events.
    """
    control, started = control or Control(), time.time()
    try:
        for name in dict(recipe.dims).keys() - set(model.dimensions):
            control.emit(Note(f"{model.name} has no dimension '{name}', so it is not pinned."))
        rewrite = [f"{model.name} uses {model.contents.rewrite}."] if model.contents.rewrite else []
        for note in (*model.contents.notes, *(() if recipe.stock else rewrite)):
            control.emit(Note(note))
        trace = attempt(model, recipe, control, until, save_ir)
        failed: list[Recipe] = []
        while remedy := remedy_for(trace, failed):
            if remedy.guess and _caused_by_edits(trace, control):
                break
            if until and not _has_step(model, remedy.recipe, until, control):
                break
            control.emit(Note(remedy.note))
            failed.append(trace.recipe)
            trace = attempt(model, remedy.recipe, control, until, save_ir)
        return _with_failing_pass(trace, control)
    finally:
        Cache.default().trim(spare_since=started)


def attempt(
    model: Model,
    recipe: Recipe,
    control: Control,
    until: str | None = None,
    save_ir: Path | None = None,
    *,
    keeps_ir: bool = True,
) -> Trace:
    """One build of exactly this recipe. `keeps_ir` is as in `execute`."""
    hold = Hold(Cache.default().folder)
    try:
        pipeline = _planned(model, recipe, control, until)
        model = with_named_layers(model, recipe, pipeline, control)
        until = until and _last_to_run(pipeline, until)
        saved = ir_to_save(Path(save_ir), model, pipeline, recipe, until) if save_ir else None
        results = execute(model, pipeline, control, until, saved, keeps_ir=keeps_ir)
    except BaseException:
        hold.release()
        raise
    trace = Trace(model, recipe, pipeline, results, results[-1].module)
    hold.narrow({file for result in results for file in result.files}, trace)
    return trace


def _last_to_run(pipeline: Pipeline, until: str) -> str:
    """Running to the end of IREE's last stage gives a module, so the steps that mend it run too."""
    step = pipeline.step(until)
    return pipeline.phase_of(step.id).steps[-1].id if step.id == _LAST_STAGE else step.id


def _with_failing_pass(trace: Trace, control: Control) -> Trace:
    """A stage that IREE ran in one piece does not say which of its passes has failed."""
    if not trace.failure or control.expired or KILLED in trace.failure.error:
        return trace
    named = with_groups_opened(trace, [trace.failure.step], control.quietly())
    if has_crashed(named.failure):
        with toolchains.using(trace.recipe.compiler):
            named = with_kernel_named(named, control)
    if named.results != trace.results:
        control.emit(Revised(named))
    return named


def _planned(model: Model, recipe: Recipe, control: Control, until: str | None) -> Pipeline:
    edited = plan(model, recipe, control)
    if until:
        edited.pipeline.step(until)
    inputs = inputs_of(model, edited.pipeline.flags, edited.pipeline.walk(), control)
    control.emit(Planned(edited, inputs))
    for note in (*edited.pipeline.notes, *(edit.orphan_note() for edit in edited.orphans)):
        control.emit(Note(note))
    return edited.pipeline


def _has_step(model: Model, recipe: Recipe, id: str, control: Control) -> bool:
    """A retry may drop the very step that a build is to stop at, with the choice that added it."""
    try:
        plan(model, recipe, control).pipeline.step(id)
    except InputError:
        return False
    return True


def _caused_by_edits(trace: Trace, control: Control) -> bool:
    """A failure that the user's edits cause is theirs to see, and no reason for a guess.

    When time runs out, nothing is tried either.
    """
    assert trace.failure
    recipe, step = trace.recipe, trace.failure.step
    unedited = recipe.unedited()
    if control.expired or unedited == recipe:
        return control.expired
    if any(e.step == step and (e.added or e.options or e.after) for e in recipe.edits):
        return True
    return attempt(trace.model, unedited, control.quietly()).failure is None or control.expired
