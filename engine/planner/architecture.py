"""Chooses the architecture to compile for, and refuses one that the compiler does not know."""

from dataclasses import replace

from passbench.engine.errors import InputError, ModelError
from passbench.engine.jobs.control import Control
from passbench.engine.machines.registry import LOCAL
from passbench.engine.pipeline.flags import flags_of, target_of
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.targets.descriptions import (
    cpus_offered_instead,
    knows_gpu,
    lacks_floating_point,
)
from passbench.engine.targets.presets import unknown_arch


def with_known_arch(recipe: Recipe, control: Control) -> tuple[Recipe, list[str]]:
    """The recipe with the architecture to compile for, and notes on how that was chosen.

    With none, it is that of this machine's GPU. One that IREE lacks gets the closest that it knows.
    """
    recipe, notes = _with_own_gpu(recipe, control)
    target = target_of(recipe)
    if target.families:
        return _with_known_cpu(recipe, control), notes
    older = target.stand_ins(recipe.arch)
    for arch in (recipe.arch, *older) if older else ():
        if knows_gpu(flags_of(known := replace(recipe, arch=arch)), control):
            if arch != recipe.arch:
                note = f"IREE does not know {recipe.arch}, so the code is for {arch}."
                notes.append(f"{note} {target.stand_in_note}")
            return known, notes
    is_refused = _is_in_doubt(recipe) and not knows_gpu(flags_of(recipe), control)
    # If the compiler refuses the default too, the fault is in another flag.
    if is_refused and knows_gpu(flags_of(replace(recipe, arch="")), control):
        raise unknown_arch(target, recipe.arch)
    return recipe, notes


def _is_in_doubt(recipe: Recipe) -> bool:
    target = target_of(recipe)
    is_preset = any(each.arch == recipe.arch for each in target.presets)
    return not (is_preset or target.is_native(recipe.arch) or target.is_arch_set_by(recipe.flags))


def _with_known_cpu(recipe: Recipe, control: Control) -> Recipe:
    """With the flags of the family that has this CPU.

    For a name that it lacks, LLVM would crash, or warn and write code for some other CPU.
    """
    target = target_of(recipe)
    if not _is_in_doubt(recipe):
        return recipe
    known = []
    for family in ((), *target.families):
        in_family = replace(recipe, flags=(*family, *recipe.flags))
        if others := cpus_offered_instead(flags_of(in_family), control):
            known += others
        elif lacks_floating_point(flags_of(in_family), control):
            raise InputError(
                f"Cannot compile for {recipe.arch}: it has no unit for floats of 64 bits, which "
                "IREE's runtime for Linux needs."
            )
        else:
            return in_family
    raise unknown_arch(target, recipe.arch, known)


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
