"""The compiler flags that a recipe stands for."""

from dataclasses import replace

from passbench.engine.errors import InputError
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.targets.devices import Device
from passbench.engine.targets.presets import refuse_unserved
from passbench.engine.targets.registry import TARGETS
from passbench.engine.targets.target import Target

# The name under which a module looks for weights that are kept apart.
PARAMETER_SCOPE = "model"
# A protocol buffer holds no more than this, and IREE would keep several copies in memory.
HUGE_BYTES = 2**31
# In bytes. Smaller weights stay in the IR.
SMALLEST_PARAMETER = 1024


_LOOSE_SHAPES = "--iree-torch-use-strict-symbolic-shapes=false"

# Options of the iree-compile program itself, whose work Passbench does in its own way.
_DRIVER_FLAGS = ("--compile-", "--output-format", "--dump-compilation", "--split-input", "--help")


def target_of(recipe: Recipe) -> Target:
    if recipe.target not in TARGETS:
        raise InputError(f"The target '{recipe.target}' is not one of {', '.join(TARGETS)}.")
    return TARGETS[recipe.target]


def fast_flags_of(recipe: Recipe) -> tuple[str, ...]:
    return target_of(recipe).fast_flags if recipe.fast_flags and not recipe.stock else ()


def flags_of(recipe: Recipe, *needed: str) -> tuple[str, ...]:
    """The whole flag list, with those `needed`. The user's replace ours of the same name."""
    for flag in recipe.flags:
        if not flag.startswith("--"):
            raise InputError(f"'{flag}' is not a compiler flag. Write it as --name=value.")
        if flag.startswith(_DRIVER_FLAGS):
            raise InputError(f"{flag} steers iree-compile itself, and has no use in a pipeline.")
    target = target_of(recipe)
    refuse_unserved(target, recipe.arch, recipe.flags)
    defaults = (
        *target.flags,
        *target.flags_for(recipe.arch or target.default_arch),
        *fast_flags_of(recipe),
        *needed,
        *([] if recipe.strict_symbolic_shapes else [_LOOSE_SHAPES]),
    )
    user_flags = {flag.partition("=")[0] for flag in recipe.flags}
    return (*(flag for flag in defaults if flag.partition("=")[0] not in user_flags), *recipe.flags)


def recipe_for(device: Device, recipe: Recipe) -> Recipe:
    """The recipe with the device's target, and with its architecture unless one is chosen."""
    if device.target == recipe.target:
        return replace(recipe, arch=recipe.arch or device.arch)
    return replace(recipe, target=device.target, arch=device.arch)


def recipe_moved_to(device: Device, recipe: Recipe) -> Recipe:
    """As `recipe_for`, but a GPU gets its own architecture in the place of another's."""
    return recipe_for(device, replace(recipe, arch="") if device.arch else recipe)
