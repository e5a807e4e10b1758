"""The user's changes to code generation, as steps and flags."""

from dataclasses import replace

from passbench.engine.errors import InputError
from passbench.engine.pipeline.microkernel_names import MICROKERNEL_PREFIX
from passbench.engine.pipeline.recipe import KernelEdit, Recipe, Tiles
from passbench.engine.pipeline.steps import Options, Step
from passbench.engine.storage.cache import Cache

_LOCKED = "It follows the changes that the Kernels panel makes."


def format_tiles(tiles: Tiles) -> str:
    return "; ".join(f"{key}={','.join(map(str, sizes))}" for key, sizes in tiles)


def parse_tiles(text: str) -> Tiles:
    """Reads `name=1,2; other=3`."""
    tiles = {}
    for item in filter(None, map(str.strip, text.split(";"))):
        key, _, sizes = (part.strip() for part in item.partition("="))
        numbers = [size.strip() for size in sizes.split(",")]
        if not key.isidentifier() or not all(number.isdecimal() for number in numbers):
            raise InputError(f"Write tile sizes as name=8,16 with whole numbers, not '{item}'.")
        tiles[key] = tuple(map(int, numbers))
    return tuple(tiles.items())


def kernel_edit(recipe: Recipe, name: str) -> KernelEdit:
    return next((edit for edit in recipe.kernels if edit.name == name), KernelEdit(name))


def with_kernel_edit(recipe: Recipe, edit: KernelEdit) -> Recipe:
    """An edit that changes nothing removes the kernel's earlier one."""
    edits = {each.name: each for each in (*recipe.kernels, edit)}.values()
    return replace(recipe, kernels=tuple(each for each in edits if each.tiles or each.source))


def tile_options(recipe: Recipe, *, generated: bool) -> Options:
    """Microkernels get their tile sizes when they are declared, and IREE's kernels much later."""
    edits = (e for e in recipe.kernels if e.name.startswith(MICROKERNEL_PREFIX) == generated)
    return tuple((edit.name, format_tiles(edit.tiles)) for edit in edits if edit.tiles)


def steering_steps(recipe: Recipe, after: str, generating: bool) -> list[Step]:
    """The steps that follow one of IREE's stages."""
    name, options = "", Options()
    if after == "executable-sources":
        put = Cache.default().put_text
        edits = (edit for edit in recipe.kernels if edit.source)
        name = "replace-kernels"
        options = tuple((edit.name, f"{edit.replaces}:{put(edit.source)}") for edit in edits)
    elif after == "executable-configurations":
        # With no step to write microkernels, this one says that their tile sizes are not applied.
        stray = () if generating else tile_options(recipe, generated=True)
        name, options = "set-tile-sizes", (*tile_options(recipe, generated=False), *stray)
    return [Step("", name, options, runner="passbench", locked=_LOCKED)] if options else []


def script_flags(recipe: Recipe) -> list[str]:
    scripts = {
        "--iree-codegen-transform-dialect-library": recipe.transform_script,
        "--iree-codegen-tuning-spec-path": recipe.tuning_spec,
    }
    return [f"{flag}={Cache.default().put_text(text)}" for flag, text in scripts.items() if text]
