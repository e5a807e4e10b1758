"""Puts together the pipeline for a model: import, the compiler's own phases, and the finish."""

import platform
from dataclasses import replace
from itertools import pairwise

from passbench.engine.compiler.in_worker import guest_passes
from passbench.engine.errors import InputError, ModelError
from passbench.engine.extras import install_command, installed
from passbench.engine.frontends.registry import FORMATS, PASSES
from passbench.engine.jobs.control import Control
from passbench.engine.jobs.worker import call
from passbench.engine.model.model import Model
from passbench.engine.optimizer.registry import WRITE_MICROKERNELS
from passbench.engine.pipeline import pass_lists
from passbench.engine.pipeline.conversions import signature_fault
from passbench.engine.pipeline.edits import EditedPipeline
from passbench.engine.pipeline.flags import flags_of
from passbench.engine.pipeline.kernel_edits import script_flags, steering_steps
from passbench.engine.pipeline.named_files import named_by_flags
from passbench.engine.pipeline.pins import check_dimensions, pin_notes
from passbench.engine.pipeline.recipe import ROUTES, Recipe
from passbench.engine.pipeline.resume_points import phases_after
from passbench.engine.pipeline.steps import GROUP, TRANSLATION, Phase, Pipeline, Step, with_ids
from passbench.engine.pipeline.type_flags import converted_types
from passbench.engine.pipeline.unregistered import with_stand_in
from passbench.engine.planner.adjustments import Situation, adjusted, needed_flags
from passbench.engine.planner.architecture import with_known_arch
from passbench.engine.planner.catalog import pass_catalog
from passbench.engine.planner.importing import (
    can_use_microkernels,
    import_steps,
    pin_steps,
    weights_are_apart,
)
from passbench.engine.planner.linalg_steps import steps_on_linalg
from passbench.engine.planner.pass_info import check_options
from passbench.engine.planner.probe import CONVERSION, Steps, probe
from passbench.engine.planner.routes import route_steps
from passbench.engine.storage import toolchains
from passbench.engine.storage.cache import Cache, key_of
from passbench.engine.storage.snapshots import Snapshot

_TITLES = {"abi": "ABI", "hal": "HAL", "vm": "VM"}
_INPUT_TITLES = {
    "onnx": "ONNX to IREE",
    "torch": "Torch to IREE",
    "tosa": "TOSA input",
    "stablehlo": "StableHLO input",
    "stablehlo_xla": "StableHLO input",
}
_STAGE = "A stage of IREE's always runs, and stays in its place. The passes in it can be edited."
_WHOLE_STAGE = "With these flags, IREE runs this stage as a whole."
_EXECUTABLE_STAGES = ("executable-sources", "executable-configurations", "executable-targets")


def plan(model: Model, recipe: Recipe, control: Control | None = None) -> EditedPipeline:
    """The compiler's pipeline for this model and recipe, with the recipe's edits."""
    if recipe.compiler and not toolchains.find(recipe.compiler).has_bindings:
        raise InputError(
            f"{recipe.compiler} has IREE's tools, but no packages that Python "
            f"{platform.python_version()} can load. It gives only a read-only trace: use "
            "`passbench trace`, or choose it under Build > Compiler."
        )
    with toolchains.using(recipe.compiler):
        edited = _plan(model, recipe, control or Control())
    return replace(edited, base=replace(edited.base, compiler=recipe.compiler))


def _plan(model: Model, recipe: Recipe, control: Control) -> EditedPipeline:
    if recipe.stock and model.contents.rewrite:
        what = model.contents.rewrite.partition(",")[0]
        raise ModelError(f"Stock IREE cannot read {model.name}: it uses {what}.")
    check_dimensions(model, recipe)
    if recipe.passes is not None:
        return EditedPipeline(_own_pipeline(model, recipe, control), recipe.edits, check_options)
    route = route_steps(model, recipe, control)
    dialect = "tosa" if route else model.contents.dialect
    recipe, notes = with_known_arch(recipe, control)
    needed = needed_flags(model, recipe)
    found, stages = _discover(dialect, flags_of(recipe, *needed), control)
    flags = flags_of(recipe, *needed, *script_flags(recipe))
    # The microkernels are written for f32.
    generating = can_use_microkernels(model, recipe) and "float32" not in converted_types(flags)
    conversion = found.pop(CONVERSION) + found.pop("input")
    names = {step.name for steps in found.values() for step in steps}
    if unknown := names - pass_catalog(control).keys():
        raise InputError(f"These flags add passes that cannot run alone: {', '.join(unknown)}.")
    notes += pin_notes(model, recipe)
    if weights_are_apart(model, recipe):
        notes.append("The weights stay out of the IR, in an .irpa file that goes with the .vmfb.")
    found["abi"] = pin_steps(model, recipe, "abi") + found["abi"]
    own = steps_on_linalg(model, recipe, flags if generating else None, control)
    found["preprocessing"] = [*own, *found["preprocessing"]]
    phases = [
        _phase("import", import_steps(model, recipe)),
        *([_route_phase(recipe, route, control)] if route else []),
        _input_phase(recipe, conversion, _INPUT_TITLES.get(dialect, "Input"), control),
        *(_phase(id, steps) for id, steps in found.items()),
        *_final_phases(recipe, flags, generating, _with_stand_ins(stages, control)),
    ]
    phases = adjusted(phases, Situation(model, recipe, dialect, flags, control))
    if after := model.contents.resumes_after:
        phases = phases_after(model, phases)
        notes.append(f"{model.name} was saved after {after}, and goes on from there.")
    pipeline = Pipeline(tuple(phases), flags)
    notes += filter(None, (signature_fault(pipeline, entry) for entry in model.entries))
    return EditedPipeline(replace(pipeline, notes=tuple(notes)), recipe.edits, check_options)


def _own_pipeline(model: Model, recipe: Recipe, control: Control) -> Pipeline:
    """The steps that give MLIR, and then the user's passes. They see none of the target's flags."""
    flags_of(recipe)
    importing = import_steps(model, recipe)
    if FORMATS[model.format].is_mlir:
        importing = importing[:1]
    # A pass that no wheel has fails when its turn comes.
    steps = [
        (_hosted([step], control) or [step])[0]
        for step in pass_lists.own_steps(recipe.passes or "")
    ]
    phases = _phase("import", importing), _phase(pass_lists.PHASE, steps)
    return Pipeline(phases, recipe.flags, makes_module=False)


def _discover(dialect: str, flags: tuple[str, ...], control: Control) -> tuple[Steps, Steps]:
    """The compiler's steps by phase, and by stage after Stream. They depend on no model."""
    found: tuple[Steps, Steps] = Cache.default().remembered(
        key_of("probe", dialect, flags, Snapshot.of(named_by_flags(flags).read).digests),
        lambda: call(probe, dialect, flags, control=control, yields=True),
    )
    return found


def _phase(id: str, steps: list[Step], title: str = "") -> Phase:
    return Phase(
        id, title or _TITLES.get(id, id.replace("-", " ").capitalize()), with_ids(id, steps)
    )


def _route_phase(recipe: Recipe, steps: list[Step], control: Control) -> Phase:
    hosted = _hosted(steps, control)
    if hosted is None:
        raise InputError(f"The installed wheels lack a pass that the {recipe.route} route needs.")
    return _phase("route", hosted, ROUTES[recipe.route])


def _input_phase(recipe: Recipe, steps: list[Step], title: str, control: Control) -> Phase:
    if recipe.whole_conversion:
        reason = "The wheels that could run this phase's passes alone cannot read this model."
    elif hosted := _hosted(steps, control):
        return _phase("input", hosted, title)
    else:
        reason = "No installed wheel can run some passes of this phase alone."
        if not installed("jaxlib"):
            reason += f" jaxlib can: {install_command('jaxlib')}"
    locked = [replace(step, runner="iree-replay", locked=reason) for step in steps]
    return replace(_phase("input", locked, title), read_only=True)


def _hosted(steps: list[Step], control: Control) -> list[Step] | None:
    """The steps, with a wheel to run each one that IREE lacks, if all have one."""
    catalog = pass_catalog(control)
    strangers = [
        step
        for step in steps
        if step.runner == "iree" and step.name not in catalog and step.name not in PASSES
    ]
    if not strangers:
        return steps
    hosted: list[Step | None] = Cache.default().remembered(
        key_of("hosts", strangers),
        lambda: call(guest_passes.find_hosts, strangers, control=control),
    )
    hosts = dict(zip(strangers, hosted, strict=True))
    return None if None in hosted else [hosts.get(step) or step for step in steps]


def _with_stand_ins(stages: Steps, control: Control) -> Steps:
    catalog = pass_catalog(control)
    return {
        stage: [step if step.name in catalog else with_stand_in(step) for step in steps]
        for stage, steps in stages.items()
    }


def _group(start: str, end: str, body: list[Step] | None) -> Step:
    """Kernels come from the cache only if their translation runs as a step of its own."""
    group = Step("", end, (("from", start), ("to", end)), runner=GROUP, locked=_WHOLE_STAGE)
    if not body:
        return group
    translates = any(step.name == TRANSLATION for step in body)
    return replace(group, body=tuple(body), locked=_STAGE, opened=translates)


def _final_phases(
    recipe: Recipe, flags: tuple[str, ...], generating: bool, bodies: Steps
) -> list[Phase]:
    # The other execution models have a HAL pipeline that cannot stop part of the way.
    whole = any(f.startswith("--iree-execution-model=") and "async" not in f for f in flags)
    stages = ("stream", *(() if whole else _EXECUTABLE_STAGES), "hal", "vm")
    *hal, vm = (
        _group(start, end, None if whole else bodies.get(end)) for start, end in pairwise(stages)
    )
    if whole and recipe.kernels:
        raise InputError("Kernels can be edited only with an asynchronous execution model.")
    hal = [each for step in hal for each in (step, *steering_steps(recipe, step.name, generating))]
    if generating:
        reason = "The microkernels that were chosen need their code."
        hal.insert(0, WRITE_MICROKERNELS.step(locked=reason))
    return [replace(phase, read_only=True) for phase in (_phase("hal", hal), _phase("vm", [vm]))]
