"""Where a step's saved IR goes on, and the pipeline that is left from there."""

from dataclasses import replace
from pathlib import Path

from passbench.engine.errors import InputError
from passbench.engine.model.model import Model
from passbench.engine.model.saved_ir import SavedIr, header_for
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.pipeline.steps import Phase, Pipeline

# Their steps depend on the dialect. IR from them is a model like any other.
_FRONT_END = ("import", "route", "input")


def ir_to_save(
    path: Path, model: Model, pipeline: Pipeline, recipe: Recipe, until: str | None
) -> SavedIr:
    """The importer's own IR needs no header, and nor does that of the user's own passes."""
    if not pipeline.makes_module:
        return SavedIr(path, "")
    imported = until and until.startswith("import/") and not model.contents.resumes_after
    point = _resume_point(model, pipeline, recipe, until)
    return SavedIr(path, "" if imported else header_for(model.entries, point))


def _resume_point(model: Model, pipeline: Pipeline, recipe: Recipe, until: str | None) -> str:
    """The last step up to `until` that the compiler's own pipeline has in that place, if any.

    A loop that is cut short starts again.
    """
    placed, point = {edit.step for edit in recipe.edits if edit.after}, model.contents.resumes_after
    for phase in pipeline.phases:
        for step in phase.steps:
            if step.holds(until):
                return point
            if phase.id not in _FRONT_END and step.runner != "passbench" and step.id not in placed:
                point = step.id
            if step.id == until:
                return point
    return point


def recipe_from(pipeline: Pipeline, recipe: Recipe, step: str) -> Recipe:
    """For the IR after `step` as a model: the same flags, and the edits still to come."""
    ids = [each.id for each in pipeline.walk()]
    later = ids[ids.index(step) + 1 :]
    edits = tuple(edit for edit in recipe.edits if edit.step in later)
    route = recipe.route if pipeline.phase_of(step).id == "import" else "torch"
    return replace(recipe, edits=edits, route=route, values=(), weights="auto")


def phases_after(model: Model, phases: list[Phase]) -> list[Phase]:
    """The first step, which reads the file, and those that follow the saved one."""
    after, reading = model.contents.resumes_after, replace(phases[0], steps=phases[0].steps[:1])
    for number, phase in enumerate(phases):
        if after in (ids := [step.id for step in phase.steps]):
            rest = replace(phase, steps=phase.steps[ids.index(after) + 1 :])
            return [each for each in (reading, rest, *phases[number + 1 :]) if each.steps]
    raise InputError(
        f"{model.name} was saved after {after}, which this pipeline lacks. Use the target and "
        "flags that it was saved with, or delete its first line to run every step."
    )
