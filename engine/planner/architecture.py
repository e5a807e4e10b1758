"""Chooses the GPU architecture to compile for."""

from dataclasses import replace

from passbench.engine.errors import ModelError
from passbench.engine.jobs.control import Control
from passbench.engine.machines.registry import LOCAL
from passbench.engine.pipeline.flags import flags_of, target_of
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.targets.descriptions import knows_gpu


def with_known_arch(recipe: Recipe, control: Control) -> tuple[Recipe, list[str]]:
    """The recipe with the architecture to compile for, and notes on how that was chosen.

    With none, it is that of this machine's GPU. One that IREE lacks gets the closest that it knows.
    """
    recipe, notes = _with_own_gpu(recipe, control)
    target = target_of(recipe)
    older = target.stand_ins(recipe.arch)
    for arch in (recipe.arch, *older) if older else ():
        if knows_gpu(flags_of(known := replace(recipe, arch=arch)), control):
            if arch != recipe.arch:
                note = f"IREE does not know {recipe.arch}, so the code is for {arch}."
                notes.append(f"{note} {target.stand_in_note}")
            return known, notes
    return recipe, notes


def _with_own_gpu(recipe: Recipe, control: Control) -> tuple[Recipe, list[str]]:
    target = target_of(recipe)
    chosen = recipe.arch or any(flag.startswith(f"{target.arch_flag}=") for flag in recipe.flags)
    if chosen or recipe.stock or not target.arch_in_report:
        return recipe, []
    try:
        device = LOCAL.survey(control, [target.name]).find(target.name)
    except ModelError:
        # Code for a GPU can be compiled without it.
        return recipe, []
    arch = device.arch
    note = f"The architecture is {arch}, which suits {device.title}. For another GPU, set one."
    return replace(recipe, arch=arch), [note] if arch else []
