"""Puts together the pipeline for a model: import, the compiler's own phases, and the finish."""

from dataclasses import replace
from itertools import pairwise

from passbench.engine.cache import Cache, key_of
from passbench.engine.errors import InputError
from passbench.engine.jobs.control import Control
from passbench.engine.jobs.worker import call
from passbench.engine.model.model import Model
from passbench.engine.pipeline.catalog import pass_catalog
from passbench.engine.pipeline.edits import EditedPipeline
from passbench.engine.pipeline.importing import import_steps
from passbench.engine.pipeline.probe import AUTO_INPUT, CONVERSION
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.pipeline.steps import Phase, Pipeline, Step, with_ids
from passbench.engine.pipeline.targets import flags_of

_TITLES = {"input": "Input conversion", "abi": "ABI", "hal": "HAL", "vm": "VM"}
_READ_ONLY = "IREE runs the HAL and VM phases as a whole, so they are read-only."
_EXECUTABLE_STAGES = ("executable-sources", "executable-configurations", "executable-targets")


def plan(model: Model, recipe: Recipe, control: Control | None = None) -> EditedPipeline:
    """The installed compiler's pipeline for this model and recipe, with the recipe's edits."""
    control = control or Control()
    flags, dialect = flags_of(recipe, *_flags_for_types(model, recipe)), model.contents.dialect
    found = discover(dialect, flags, control)
    steps = {"import": import_steps(model, recipe), **found}
    steps["input"] = steps.pop(CONVERSION) + steps["input"]
    catalog = pass_catalog(control)
    if any(step.name not in catalog for step in steps["input"]):
        reason = "IREE does not offer some passes of this conversion on their own."
        steps["input"] = [_compile_phase(AUTO_INPUT, "start", "input", reason)]
    phases = [_phase(id, steps[id]) for id in steps]
    if unknown := {s.name for p in phases[2:] for s in p.walk()} - catalog.keys():
        raise InputError(f"These flags add passes that cannot run alone: {', '.join(unknown)}.")
    return EditedPipeline(Pipeline((*phases, *_final_phases(flags)), flags), recipe.edits)


def discover(dialect: str, flags: tuple[str, ...], control: Control) -> dict[str, list[Step]]:
    """The compiler's steps by phase. They depend on no model, and are found once."""
    found: dict[str, list[Step]] = Cache.default().remembered(
        key_of("probe", dialect, flags),
        lambda: call("pipeline.probe:probe", dialect, flags, control=control),
    )
    return found


def _flags_for_types(model: Model, recipe: Recipe) -> list[str]:
    """IREE turns f64 into f32, and the function then refuses the arguments of its own signature."""
    dtypes = {t.dtype for entry in model.entries for t in (*entry.inputs, *entry.outputs)}
    keep = not recipe.stock and dtypes & {"float64", "complex128"}
    return ["--iree-input-demote-f64-to-f32=false"] if keep else []


def _phase(id: str, steps: list[Step]) -> Phase:
    return Phase(id, _TITLES.get(id, id.replace("-", " ").capitalize()), with_ids(id, steps))


def _compile_phase(name: str, start: str, end: str, reason: str) -> Step:
    return Step("", name, (("from", start), ("to", end)), runner="iree-phase", locked=reason)


def _final_phases(flags: tuple[str, ...]) -> list[Phase]:
    # The other execution models have a HAL pipeline that cannot stop part of the way.
    whole = any(f.startswith("--iree-execution-model=") and "async" not in f for f in flags)
    stages = ("stream", *(() if whole else _EXECUTABLE_STAGES), "hal", "vm")
    *hal, vm = (_compile_phase(end, start, end, _READ_ONLY) for start, end in pairwise(stages))
    return [replace(phase, read_only=True) for phase in (_phase("hal", hal), _phase("vm", [vm]))]
