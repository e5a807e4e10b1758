"""The workspace file: the open tabs as versioned TOML. docs/files.md describes it."""

import os
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import tomli_w
from msgspec import Struct

from passbench.engine.errors import InputError
from passbench.engine.model.hub_names import is_hub_name
from passbench.engine.pipeline.file import format_recipe, parse_recipe, versioned_table
from passbench.engine.pipeline.hazards import refuse_hazards
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.schemas import checked
from passbench.engine.storage.files import read_text, write_file

FORMAT, VERSION, SUFFIX = "passbench-workspace", 1, ".passbench"


@dataclass(frozen=True)
class SavedTab:
    """`files` are its inputs and its weights. With no `recipe`, the model keeps its latest.

    `text` is that of a `scratch`, or a text model's with edits that its file does not have.
    """

    model: str
    files: tuple[str, ...] = ()
    entry: str = ""
    step: str = ""
    panel: str = ""
    recipe: Recipe | None = None
    case: int = 0
    text: str = ""
    scratch: bool = False


@dataclass(frozen=True)
class Workspace:
    """`current` is an index of `tabs`."""

    tabs: tuple[SavedTab, ...] = ()
    current: int = 0


class _TabTable(Struct, forbid_unknown_fields=True):
    """A tab in the file. `pipeline` is the text of a pipeline file."""

    model: str
    files: tuple[str, ...] = ()
    entry: str = ""
    step: str = ""
    panel: str = ""
    pipeline: str = ""
    case: int = 0
    text: str = ""
    scratch: bool = False


class _WorkspaceTable(Struct, forbid_unknown_fields=True):
    tabs: tuple[_TabTable, ...] = ()
    current: int = 0


def save_workspace(workspace: Workspace, path: Path) -> None:
    """Paths are relative to the file, so that it can move with its models."""
    tabs = [_table_of(tab, path.parent.resolve()) for tab in workspace.tabs]
    table = {"format": FORMAT, "version": VERSION, "current": workspace.current, "tabs": tabs}
    try:
        write_file(path, tomli_w.dumps(table, multiline_strings=True).encode())
    except UnicodeEncodeError as error:
        raise InputError(f"Cannot write {path}: a file's name in it is not UTF-8.") from error


def load_workspace(path: Path, *, trust: bool = False) -> Workspace:
    """Raises InputError and UntrustedError as `load_recipe` does."""
    try:
        table, _ = versioned_table(read_text(path), path.name, FORMAT, VERSION)
        stored = checked(table, _WorkspaceTable)
        tabs = tuple(_tab_from(tab, path) for tab in stored.tabs)
    except ValueError as error:
        raise InputError(f"{path.name} is not a valid workspace: {error}.") from error
    if not trust:
        for tab in tabs:
            refuse_hazards(tab.recipe or Recipe(), path.name)
    return Workspace(tabs, stored.current)


def _table_of(tab: SavedTab, folder: Path) -> dict[str, Any]:
    table = asdict(replace(tab, recipe=None)) | {
        "model": Path(tab.model).name if tab.scratch else _relative(tab.model, folder),
        "files": [_relative(file, folder) for file in tab.files],
        "pipeline": tab.recipe and format_recipe(tab.recipe),
    }
    return {key: value for key, value in table.items() if value}


def _tab_from(tab: _TabTable, path: Path) -> SavedTab:
    names = (tab.model, *tab.files)
    if any("\0" in text for text in (tab.pipeline, *names)):
        raise ValueError("a tab's pipeline or one of its file names holds a null character")
    model, *files = (os.path.normpath(path.parent.resolve() / name) for name in names)
    model = tab.model if is_hub_name(tab.model) else model
    where = f"The pipeline of {Path(model).name} in {path.name}"
    recipe = parse_recipe(tab.pipeline, where) if tab.pipeline else None
    saved = SavedTab(model, tuple(files), tab.entry, tab.step, tab.panel, recipe)
    return replace(saved, case=max(tab.case, 0), text=tab.text, scratch=tab.scratch)


def _relative(file: str, folder: Path) -> str:
    if is_hub_name(file):
        return Path(file).as_posix()
    # On Windows, no relative path leads to another drive.
    with suppress(ValueError):
        return Path(os.path.relpath(file, folder)).as_posix()
    return file
