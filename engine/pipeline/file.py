"""The pipeline file: a Recipe as versioned TOML. docs/pipeline-file.md describes it."""

import os
import tomllib
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

import tomli_w

from passbench.engine.errors import InputError
from passbench.engine.pipeline.hazards import refuse_hazards
from passbench.engine.pipeline.recipe import ROUTES, WEIGHTS, Edit, KernelEdit, Recipe
from passbench.engine.storage.files import read_text, write_file
from passbench.engine.storage.limits import check_nesting
from passbench.engine.targets.registry import TARGETS

FORMAT = "passbench-pipeline"
VERSION = 1

T = TypeVar("T", Recipe, Edit, KernelEdit)

_KINDS = {
    str: "text",
    int: "a whole number",
    bool: "true or false",
    list: "a list",
    dict: "a table",
}
_TABLES = ("dims", "options", "tiles", "values")


def save_recipe(recipe: Recipe, path: str | os.PathLike[str]) -> None:
    write_file(Path(path), format_recipe(recipe).encode())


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
    return recipe


def parse_recipe(text: str, name: str) -> Recipe:
    """`name` says in an error where the text is from."""
    try:
        return _recipe_from(versioned_table(text, name, FORMAT, VERSION))
    except ValueError as error:
        raise InputError(f"{name} is not a valid pipeline file: {error}.") from error


def versioned_table(text: str, name: str, format: str, version: int) -> dict[str, Any]:
    """TOML, without the two keys that say what it is. Raises ValueError, with the cause."""
    check_nesting(name, text.encode())
    table = tomllib.loads(text)
    if table.pop("format", None) != format:
        raise ValueError(f'it lacks the line format = "{format}"')
    if (found := table.pop("version", None)) != version:
        raise ValueError(f"its version is {found!r}, and this Passbench reads version {version}")
    return table


def _block(array: str, table: dict[str, Any]) -> str:
    plain = {key: value for key, value in table.items() if key not in _TABLES}
    text = f"\n[[{array}]]\n{tomli_w.dumps(plain, multiline_strings=True)}"
    for key in table.keys() - plain.keys():
        # A list of tile sizes reads best on one line.
        items = tomli_w.dumps(table[key], indent=0).replace(",\n]", "]").replace("[\n", "[")
        text += f"[{array}.{key}]\n" + items.replace(",\n", ", ")
    return text


def _table_of(value: T, default: T) -> dict[str, Any]:
    items = ((field.name, getattr(value, field.name)) for field in fields(value))
    return {k: dict(v) if k in _TABLES else v for k, v in items if v != getattr(default, k)}


def _recipe_from(table: dict[str, Any]) -> Recipe:
    check_keys(table, Recipe())
    flags, dims = tuple(table.pop("flags", ())), tuple(table.pop("dims", {}).items())
    if not all(isinstance(flag, str) for flag in flags):
        raise ValueError("each flag must be text")
    for name, size in dims:
        if type(size) is not int or size < 1:
            raise ValueError(f"the dimension {name} must be a positive whole number")
    values = table.pop("values", {})
    for name, numbers in values.items():
        if not isinstance(numbers, list) or any(type(n) not in (int, float) for n in numbers):
            raise ValueError(f"the value of {name} must be a list of numbers")
    table["values"] = tuple((name, tuple(numbers)) for name, numbers in values.items())
    edits = tuple(_edit_from(edit) for edit in table.pop("edits", ()))
    if len({edit.step for edit in edits}) < len(edits):
        raise ValueError("two edits name the same step")
    table["kernels"] = tuple(_kernel_from(kernel) for kernel in table.pop("kernels", ()))
    if len({kernel.name for kernel in table["kernels"]}) < len(table["kernels"]):
        raise ValueError("two entries name the same kernel")
    recipe = Recipe(**table, flags=flags, dims=dims, edits=edits)
    for key, choices in (("target", TARGETS), ("route", ROUTES), ("weights", WEIGHTS)):
        if (chosen := getattr(recipe, key)) not in choices:
            raise ValueError(f"the {key} '{chosen}' is not one of {', '.join(choices)}")
    return recipe


def _edit_from(table: object) -> Edit:
    if not isinstance(table, dict) or "step" not in table:
        raise ValueError("each edit must name a step")
    check_keys(table, Edit(""))
    options = table.pop("options", {}).items()
    spelled = tuple((k, str(v).lower() if isinstance(v, bool) else str(v)) for k, v in options)
    return Edit(**table, options=spelled)


def _kernel_from(table: object) -> KernelEdit:
    if not isinstance(table, dict) or "name" not in table:
        raise ValueError("each kernel must have a name")
    check_keys(table, KernelEdit(""))
    tiles = table.pop("tiles", {})
    for key, sizes in tiles.items():
        whole = isinstance(sizes, list) and all(type(n) is int and n >= 0 for n in sizes)
        if not (whole and sizes and key.isidentifier()):
            raise ValueError(f"the tile sizes '{key}' must be a list of whole numbers")
    return KernelEdit(**table, tiles=tuple((key, tuple(sizes)) for key, sizes in tiles.items()))


def check_keys(table: dict[str, Any], default: Any) -> None:
    """Raises ValueError unless each key is a field of the dataclass, with a value of its type."""
    for key, value in table.items():
        if key not in {field.name for field in fields(default)}:
            raise ValueError(f"the key '{key}' is unknown")
        kind = type(getattr(default, key))
        if kind is tuple:
            kind = dict if key in _TABLES else list
        if type(value) is not kind:
            raise ValueError(f"'{key}' must be {_KINDS.get(kind, 'left out')}")
