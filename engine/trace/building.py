"""Builds a model by a recipe, and falls back where a choice of our own is to blame."""

import time
from dataclasses import replace
from pathlib import Path

from passbench.engine.cache import Cache
from passbench.engine.jobs.control import Control, Note
from passbench.engine.model.model import Model
from passbench.engine.pipeline.planning import plan
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.pipeline.targets import fast_flags_of
from passbench.engine.trace.execution import execute
from passbench.engine.trace.results import Planned, Trace

# The flags for speed change nothing in these phases.
_BEFORE_OPTIMIZATION = ("import", "route", "input", "abi")
_LINK_EMBEDDED = "--iree-llvmcpu-link-embedded"
_SYSTEM_LINK_NOTE = (
    "IREE's own library lacks a function that the model needs, such as tanh in f64. The kernels "
    "now use the system's, so the .vmfb runs only on this operating system."
)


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
        trace = _attempt(model, recipe, control, until, save_ir)
        if trace.failure and _only_iree_can_convert(trace):
            control.emit(Note(f"{trace.failure.error} IREE now runs that phase whole, locked."))
            recipe = replace(recipe, whole_conversion=True)
            trace = _attempt(model, recipe, control, until, save_ir)
        if trace.failure and _needs_system_library(trace):
            control.emit(Note(_SYSTEM_LINK_NOTE))
            recipe = replace(recipe, flags=(*recipe.flags, f"{_LINK_EMBEDDED}=false"))
            trace = _attempt(model, recipe, control, until, save_ir)
        if trace.failure and _fast_flags_to_blame(trace, control):
            name = trace.pipeline.step(trace.failure.step).name
            cause = f"With the flags for speed, {name} failed: {trace.failure.error}"
            control.emit(Note(f"Retrying without the fast flags. {cause}"))
            trace = _attempt(model, replace(recipe, fast_flags=False), control, until, save_ir)
        return trace
    finally:
        Cache.default().trim(spare_since=started)


def _attempt(
    model: Model, recipe: Recipe, control: Control, until: str | None, save_ir: Path | None
) -> Trace:
    edited = plan(model, recipe, control)
    if until:
        edited.pipeline.step(until)
    control.emit(Planned(edited))
    for note in (*edited.pipeline.notes, *(edit.orphan_note() for edit in edited.orphans)):
        control.emit(Note(note))
    return Trace(
        model, recipe, edited.pipeline, *execute(model, edited.pipeline, control, until, save_ir)
    )


def _only_iree_can_convert(trace: Trace) -> bool:
    """Another wheel's MLIR is older than IREE's, and that must not fail a model that IREE takes."""
    assert trace.failure
    phase = trace.pipeline.phase_of(trace.failure.step)
    ids = {step.id for step in phase.walk()}
    edited = any(edit.step in ids or edit.step.startswith("input/") for edit in trace.recipe.edits)
    return phase.id == "input" and trace.failure.not_portable and not edited


def _needs_system_library(trace: Trace) -> bool:
    assert trace.failure
    chosen = trace.recipe.stock or any(f.startswith(_LINK_EMBEDDED) for f in trace.recipe.flags)
    return not chosen and any("failed to link" in d.message for d in trace.failure.diagnostics)


def _fast_flags_to_blame(trace: Trace, control: Control) -> bool:
    """A failure that the user's edits cause is theirs to see, and no reason to change flags."""
    assert trace.failure
    recipe, step = trace.recipe, trace.failure.step
    phase = trace.pipeline.phase_of(step)
    if not fast_flags_of(recipe) or control.expired or phase.id in _BEFORE_OPTIMIZATION:
        return False
    if not recipe.edits:
        return True
    if any(
        edit.step == step and (edit.added or edit.options or edit.after) for edit in recipe.edits
    ):
        return False
    quiet = control.quietly()
    unedited = _attempt(trace.model, replace(recipe, edits=()), quiet, None, None)
    return unedited.failure is not None and not control.expired
