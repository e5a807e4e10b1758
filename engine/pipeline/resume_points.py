"""Where a step's saved IR goes on, and the pipeline that is left from there."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from passbench.engine.errors import InputError
from passbench.engine.model.model import Model
from passbench.engine.model.saved_ir import SavedIr, header_for
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.pipeline.steps import Phase, Pipeline, Step

# Their steps depend on the dialect. IR from them is a model like any other.
_FRONT_END = ("import", "route", "input")


def ir_to_save(
    path: Path, model: Model, pipeline: Pipeline, recipe: Recipe, until: str | None
) -> SavedIr:
    """The importer's own IR needs no header, and nor does that of the user's own passes."""
    saved = SavedIr(path, is_own=not model.hazard)
    if not pipeline.makes_module:
        return saved
    imported = until and until.startswith("import/") and not model.contents.resumes_after
    point = _resume_point(model, pipeline, recipe, until)
    return saved if imported else replace(saved, header=header_for(model.entries, point))


def _resume_point(model: Model, pipeline: Pipeline, recipe: Recipe, until: str | None) -> str:
    """The last step up to `until` that the compiler's own pipeline has in that place, if any.

    A loop that is cut short starts again.
    """
    placed, point = {edit.step for edit in recipe.edits if edit.after}, model.contents.resumes_after
    for phase in pipeline.phases:
        for step in _with_groups_spread(phase.steps):
            if step.is_loop and step.holds(until):
                return point
            if phase.id not in _FRONT_END and step.runner != "passbench" and step.id not in placed:
                point = step.id
            if step.id == until:
                return point
    return point


def _with_groups_spread(steps: Iterable[Step]) -> Iterator[Step]:
    """A group's steps, and then the group."""
    for step in steps:
        if step.is_group:
            yield from step.body or ()
        yield step


def recipe_from(pipeline: Pipeline, recipe: Recipe, step: str) -> Recipe:
    """For the IR after `step` as a model: the same flags, and the edits still to come."""
    ids = [each.id for each in pipeline.walk()]
    later = ids[ids.index(step) + 1 :]
    of_kernels = [e for each in pipeline.walk() if each.id in later for e in each.kernel_edits]
    edits = tuple(edit for edit in recipe.edits if edit.step in later or edit in of_kernels)
    route = recipe.route if pipeline.phase_of(step).id == "import" else "torch"
    return replace(recipe, edits=edits, route=route, values=(), weights="auto")


def phases_after(model: Model, phases: list[Phase]) -> list[Phase]:
    """The first step, which reads the file, and those that follow the saved one."""
    after, reading = model.contents.resumes_after, replace(phases[0], steps=phases[0].steps[:1])
    for number, phase in enumerate(phases):
        if (steps := _steps_after(after, phase.steps)) is not None:
            rest = replace(phase, steps=steps)
            return [each for each in (reading, rest, *phases[number + 1 :]) if each.steps]
    raise InputError(
        f"{model.name} was saved after {after}, which this pipeline lacks. Use the target and "
        "flags that it was saved with, or delete its first line to run every step."
    )


def _steps_after(id: str, steps: tuple[Step, ...]) -> tuple[Step, ...] | None:
    """IREE cannot start inside a group, so what is left of one runs a pass at a time."""
    for number, step in enumerate(steps):
        if step.id == id:
            return steps[number + 1 :]
        if step.is_group and (body := _steps_after(id, step.body or ())) is not None:
            return (replace(step, body=body, opened=True), *steps[number + 1 :])
    return None
