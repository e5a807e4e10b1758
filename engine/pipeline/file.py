"""The pipeline file: a Recipe as versioned TOML. docs/pipeline-file.md describes it."""

import os
import tomllib
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

import tomli_w

from passbench.engine.errors import InputError
from passbench.engine.files import read_text, write_file
from passbench.engine.pipeline.recipe import WEIGHTS, Edit, Recipe
from passbench.engine.pipeline.routes import ROUTES
from passbench.engine.pipeline.targets import TARGETS

FORMAT = "passbench-pipeline"
VERSION = 1

T = TypeVar("T", Recipe, Edit)

_KINDS = {str: "text", bool: "true or false", list: "a list", dict: "a table"}
_TABLES = ("dims", "options", "values")


def save_recipe(recipe: Recipe, path: str | os.PathLike[str]) -> None:
    document = {"format": FORMAT, "version": VERSION, "target": recipe.target}
    document |= _table_of(recipe, Recipe(edits=recipe.edits))
    text = tomli_w.dumps(document)
    for edit in recipe.edits:
        table = _table_of(edit, Edit(""))
        # Written apart, so that each edit is a block of its own however short it is.
        text += "\n[[edits]]\n" + tomli_w.dumps(table).replace("\n[options]", "[edits.options]")
    write_file(Path(path), text.encode())


def load_recipe(path: str | os.PathLike[str]) -> Recipe:
    """Raises InputError, naming the file and the cause, if it is not a pipeline file."""
    path = Path(path)
    try:
        return _recipe_from(tomllib.loads(read_text(path)))
    except ValueError as error:
        raise InputError(f"{path.name} is not a valid pipeline file: {error}.") from error


def _table_of(value: T, default: T) -> dict[str, Any]:
    items = ((field.name, getattr(value, field.name)) for field in fields(value))
    return {k: dict(v) if k in _TABLES else v for k, v in items if v != getattr(default, k)}


def _recipe_from(table: dict[str, Any]) -> Recipe:
    if table.pop("format", None) != FORMAT:
        raise ValueError(f'it lacks the line format = "{FORMAT}"')
    if (version := table.pop("version", None)) != VERSION:
        raise ValueError(f"its version is {version!r}, and this Passbench reads version {VERSION}")
    _check(table, Recipe())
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
    recipe = Recipe(**table, flags=flags, dims=dims, edits=edits)
    for key, choices in (("target", TARGETS), ("route", ROUTES), ("weights", WEIGHTS)):
        if (chosen := getattr(recipe, key)) not in choices:
            raise ValueError(f"the {key} '{chosen}' is not one of {', '.join(choices)}")
    return recipe


def _edit_from(table: object) -> Edit:
    if not isinstance(table, dict) or "step" not in table:
        raise ValueError("each edit must name a step")
    _check(table, Edit(""))
    options = table.pop("options", {}).items()
    spelled = tuple((k, str(v).lower() if isinstance(v, bool) else str(v)) for k, v in options)
    return Edit(**table, options=spelled)


def _check(table: dict[str, Any], default: Recipe | Edit) -> None:
    for key, value in table.items():
        if key not in {field.name for field in fields(default)}:
            raise ValueError(f"the key '{key}' is unknown")
        kind = type(getattr(default, key))
        if kind is tuple:
            kind = dict if key in _TABLES else list
        if type(value) is not kind:
            raise ValueError(f"'{key}' must be {_KINDS[kind]}")
