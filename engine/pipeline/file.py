"""The pipeline file: a Recipe as versioned TOML. docs/pipeline-file.md describes it."""

import os
import tomllib
from collections.abc import Callable
from dataclasses import fields, replace
from pathlib import Path
from types import GenericAlias
from typing import Annotated, Any, TypeVar

import tomli_w
from msgspec import Meta

from passbench.engine.errors import InputError
from passbench.engine.pipeline.hazards import refuse_hazards
from passbench.engine.pipeline.options import option_text
from passbench.engine.pipeline.pass_files import is_pass_file
from passbench.engine.pipeline.recipe import (
    PRECISIONS,
    ROUTES,
    WEIGHTS,
    Edit,
    KernelEdit,
    Numbers,
    Recipe,
)
from passbench.engine.pipeline.version_1 import from_version_1
from passbench.engine.schemas import checked, table_schema
from passbench.engine.storage.files import read_text, write_file
from passbench.engine.storage.limits import check_nesting
from passbench.engine.targets.presets import target_of_preset
from passbench.engine.targets.registry import TARGETS

FORMAT = "passbench-pipeline"
VERSION = 2

T = TypeVar("T", Recipe, Edit, KernelEdit)

# These fields are pairs in a Recipe, and tables in the file.
_TABLES = ("candidates", "dims", "options", "tiles", "values")
_Table = dict[str, Any]
_SCHEMA = table_schema(
    Recipe,
    candidates=_Table,
    dims=_Table,
    values=_Table,
    edits=GenericAlias(list, table_schema(Edit, options=_Table)),
    kernels=GenericAlias(list, table_schema(KernelEdit, tiles=_Table)),
)
_DIMENSION = Annotated[int, Meta(ge=1)]
_TILE_SIZES = Annotated[tuple[Annotated[int, Meta(ge=0)], ...], Meta(min_length=1)]


def save_recipe(recipe: Recipe, path: str | os.PathLike[str]) -> None:
    """A compiler or a pass that is in the file's folder is named from there."""
    folder = Path(path).absolute().parent

    def from_folder(file: Path) -> Path:
        return file.relative_to(folder) if file.is_relative_to(folder) else file

    write_file(Path(path), format_recipe(_with_paths(recipe, from_folder)).encode())


def format_recipe(recipe: Recipe) -> str:
    document = {"format": FORMAT, "version": VERSION, "target": recipe.target}
    document |= _table_of(recipe, Recipe(edits=recipe.edits, kernels=recipe.kernels))
    text = tomli_w.dumps(document, multiline_strings=True)
    # Written apart, so that each edit is a block of its own however short it is.
    for edit in recipe.edits:
        text += _block("edits", _table_of(edit, Edit("")))
    for kernel in recipe.kernels:
        text += _block("kernels", _table_of(kernel, KernelEdit("")))
    return text


def load_recipe(path: str | os.PathLike[str], *, trust: bool = False) -> Recipe:
    """Raises InputError, naming the file and the cause, if it is not a pipeline file.

    Without `trust`, one that could run a program or reach other files raises UntrustedError.
    """
    recipe = parse_recipe(read_text(Path(path)), Path(path).name)
    if not trust:
        refuse_hazards(recipe, Path(path).name)
    return _with_paths(recipe, Path(path).absolute().parent.joinpath)


def parse_recipe(text: str, name: str) -> Recipe:
    """`name` says in an error where the text is from."""
    try:
        table, version = versioned_table(text, name, FORMAT, VERSION)
        if version == 1:
            return from_version_1(table, _recipe_from)
        return _recipe_from(table)
    except ValueError as error:
        raise InputError(f"{name} is not a valid pipeline file: {error}.") from error


def versioned_table(text: str, name: str, format: str, newest: int) -> tuple[dict[str, Any], int]:
    """TOML, without the two keys that say what it is, and its version.

    Raises ValueError, with the cause.
    """
    check_nesting(name, text.encode())
    table = tomllib.loads(text)
    if table.pop("format", None) != format:
        raise ValueError(f'it lacks the line format = "{format}"')
    version = table.pop("version", None)
    if version not in range(1, newest + 1):
        raise ValueError(
            f"its version is {version!r}, and this Passbench reads up to version {newest}"
        )
    return table, version


def _with_paths(recipe: Recipe, change: Callable[[Path], Path]) -> Recipe:
    def changed(edit: Edit) -> Edit:
        if not is_pass_file(edit.insert):
            return edit
        return replace(edit, insert=change(Path(edit.insert)).as_posix())

    compiler = recipe.compiler and change(Path(recipe.compiler)).as_posix()
    return replace(recipe, edits=tuple(map(changed, recipe.edits)), compiler=compiler)


def _block(array: str, table: dict[str, Any]) -> str:
    plain = {key: value for key, value in table.items() if key not in _TABLES}
    text = f"\n[[{array}]]\n{tomli_w.dumps(plain, multiline_strings=True)}"
    for key in table.keys() - plain.keys():
        # A list of tile sizes reads best on one line.
        items = tomli_w.dumps(table[key], indent=0).replace(",\n]", "]").replace("[\n", "[")
        text += f"[{array}.{key}]\n" + items.replace(",\n", ", ")
    return text


def _table_of(value: T, default: T) -> dict[str, Any]:
    """The fields that differ from those of `default`."""
    table = {}
    for field in fields(value):
        if (setting := getattr(value, field.name)) != getattr(default, field.name):
            table[field.name] = dict(setting) if field.name in _TABLES else setting
    return table


def _recipe_from(table: _Table) -> Recipe:
    checked(table, _SCHEMA)
    if target := target_of_preset(table.get("arch", "")):
        table.setdefault("target", target)
    flags = tuple(table.pop("flags", ()))
    for key in ("full_precision", "isolated"):
        table[key] = tuple(table.get(key, ()))
    dims = _checked_pairs(table.pop("dims", {}), _DIMENSION, "dims")
    values = _checked_pairs(table.pop("values", {}), Numbers, "values")
    edits = tuple(_edit_from(edit) for edit in table.pop("edits", ()))
    if len({edit.step for edit in edits}) < len(edits):
        raise ValueError("two edits name the same step")
    kernels = tuple(_kernel_from(*each) for each in enumerate(table.pop("kernels", ())))
    if len({kernel.name for kernel in kernels}) < len(kernels):
        raise ValueError("two entries name the same kernel")
    table["candidates"] = _checked_pairs(table.get("candidates", {}), str, "candidates")
    recipe = Recipe(**table, flags=flags, dims=dims, values=values, edits=edits, kernels=kernels)
    for key, choices in (("target", TARGETS), ("route", ROUTES), ("weights", WEIGHTS)):
        if (chosen := getattr(recipe, key)) not in choices:
            raise ValueError(f"the {key} '{chosen}' is not one of {', '.join(choices)}")
    if recipe.precision not in ("", *PRECISIONS):
        raise ValueError(
            f"the precision '{recipe.precision}' is not one of {', '.join(PRECISIONS)}"
        )
    return recipe


def _edit_from(table: _Table) -> Edit:
    options = table.pop("options", {})
    table["runs_on"] = tuple(table.get("runs_on", ()))
    return Edit(**table, options=tuple((k, option_text(value)) for k, value in options.items()))


def _kernel_from(number: int, table: _Table) -> KernelEdit:
    place = f"kernels[{number}].tiles"
    tiles = _checked_pairs(table.pop("tiles", {}), _TILE_SIZES, place)
    for key, _ in tiles:
        if not key.isidentifier():
            raise ValueError(f"'{key}' at `{place}` is no name of a list of tile sizes")
    return KernelEdit(**table, tiles=tiles)


def _checked_pairs(table: _Table, schema: Any, place: str) -> tuple[tuple[str, Any], ...]:
    """Each value is checked by itself, since msgspec's errors do not name a dictionary's key."""
    return tuple((key, checked(value, schema, f"{place}.{key}")) for key, value in table.items())
