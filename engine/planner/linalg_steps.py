"""Passbench's own steps at the point where all front ends meet: on weights, caches and kernels."""

from passbench.engine.errors import InputError
from passbench.engine.jobs.control import Control
from passbench.engine.model.model import Model
from passbench.engine.optimizer.registry import (
    CANDIDATE,
    CANDIDATES,
    COMPRESS_WEIGHTS,
    GPU_CANDIDATES,
    IREE,
    KEEP,
    SELECT_MICROKERNELS,
)
from passbench.engine.passes import registry as own
from passbench.engine.pipeline.kernel_edits import tile_options
from passbench.engine.pipeline.microkernel_names import MICROKERNEL_PREFIX
from passbench.engine.pipeline.recipe import PRECISIONS, Recipe
from passbench.engine.pipeline.steps import Step
from passbench.engine.planner.importing import imports_weights_apart, weights_are_apart
from passbench.engine.targets.descriptions import gpu_limits, microkernel_features
from passbench.engine.targets.instruction_sets import INSTRUCTION_SETS, NONE, best_for


def steps_on_linalg(
    model: Model, recipe: Recipe, flags: tuple[str, ...] | None, control: Control
) -> list[Step]:
    """With `flags`, the build gets microkernels for the device that they name."""
    steps, language = [], model.contents.language
    if weights_are_apart(model, recipe) and not imports_weights_apart(model, recipe):
        steps.append(own.KEEP_WEIGHTS_APART.step())
    steps += _compression(model, recipe)
    if language:
        steps.append(own.ALLOCATE_CACHE.step({"context": language.default_context}))
    if recipe.isolated:
        reason = "These layers fail with the microkernels or with IREE's optimizations."
        steps.append(own.ISOLATE_LAYERS.step({"layers": ",".join(recipe.isolated)}, reason))
    if flags is not None:
        steps.append(_selection(recipe, flags, control))
    if language:
        reason = "IREE has no op for attention with a cache."
        steps.append(own.LOWER_CACHED_ATTENTION.step(locked=reason))
    return steps


def _compression(model: Model, recipe: Recipe) -> list[Step]:
    """Weights that were widened when they were read go back to their 16 bits, with no loss."""
    if recipe.precision not in ("", *PRECISIONS):
        raise InputError(
            f"The precision '{recipe.precision}' is not one of {', '.join(PRECISIONS)}."
        )
    precision = recipe.precision or ("" if recipe.stock else model.contents.stored_as)
    if precision in ("", "f32"):
        return []
    kept = {f"{KEEP}{n}": name for n, name in enumerate(recipe.full_precision)}
    options = {"precision": precision, "only-exact": not recipe.precision, **kept}
    return [COMPRESS_WEIGHTS.step(options)]


def _selection(recipe: Recipe, flags: tuple[str, ...], control: Control) -> Step:
    edited = (each.name for each in recipe.kernels if each.name.startswith(MICROKERNEL_PREFIX))
    tiles = dict.fromkeys(edited, "") | dict(tile_options(recipe, generated=True))
    options = {**_device_options(flags, control), **tiles, **_candidate_options(recipe)}
    return SELECT_MICROKERNELS.step(options)


def _device_options(flags: tuple[str, ...], control: Control) -> dict[str, object]:
    gpu = gpu_limits(flags, control)
    if not gpu:
        name = best_for(microkernel_features(flags, control))
        lanes = INSTRUCTION_SETS[name].lanes if name in INSTRUCTION_SETS else 0
        return {"instructions": name, "lanes": lanes}
    return {
        "instructions": NONE,
        "threads": gpu.threads,
        "shared-bytes": gpu.shared_bytes,
        "halves": gpu.has_halves,
        "f16-matrices": "f16" in gpu.matrix_types,
        "f32-matrices": "f32" in gpu.matrix_types,
        "whole-tiles": gpu.needs_whole_tiles,
        # IREE's own kernels are slow on a GPU however few weights they have.
        "min-weights": 0,
    }


def _candidate_options(recipe: Recipe) -> dict[str, str]:
    tables = (*CANDIDATES.values(), *GPU_CANDIDATES.values())
    known = sorted({IREE, *(name for names in tables for name in names)})
    options = {}
    for number, (layer, candidate) in enumerate(recipe.candidates):
        if candidate not in known:
            raise InputError(f"The candidate '{candidate}' is not one of {', '.join(known)}.")
        options[f"{CANDIDATE}{number}"] = f"{candidate}:{layer}"
    return options
