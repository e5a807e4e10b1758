"""Passes of the user's own: files, and the functions that installed packages offer.

Nothing here runs their code.
"""

import ast
import functools
import re
import sys
from contextlib import suppress
from importlib import metadata
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path

from passbench.engine.errors import InputError
from passbench.engine.pipeline.steps import Step
from passbench.engine.storage.files import read_text

ENTRY_POINTS = "passbench.passes"
RUNNER = "user"

_PYTHON = ".py"
_SCRIPTS = (".mlir", ".pdl")
_IS_SCRIPT = re.compile(r"^\s*(pdl\.pattern|transform\.named_sequence)\b", re.M)
_IS_PROGRAM = re.compile(r"^\s*(func|util)\.func\b", re.M)
_MOST_BYTES_TO_SNIFF = 1 << 20


def is_pass_file(name: str) -> bool:
    """Whether what an edit inserts is a file's path, and not the name of a pass."""
    return name.lower().endswith((_PYTHON, *_SCRIPTS))


def is_python(step: Step) -> bool:
    return bool(step.entry_point) or step.file.lower().endswith(_PYTHON)


def holds_pass(path: Path) -> bool:
    """An MLIR file may as well be a model."""
    if path.suffix.lower() != ".mlir":
        return is_pass_file(path.name)
    with suppress(InputError):
        text = read_text(path, _MOST_BYTES_TO_SNIFF)
        return bool(_IS_SCRIPT.search(text)) and not _IS_PROGRAM.search(text)
    return False


def step_name(insert: str) -> str:
    """A file's name is part of an id, and of the names of other files."""
    return re.sub(r"[^\w.-]", "-", Path(insert).name) if is_pass_file(insert) else insert


def added_step(id: str, insert: str) -> Step:
    if is_pass_file(insert):
        return Step(id, step_name(insert), runner=RUNNER, file=insert)
    if offered := offered_passes().get(insert):
        return Step(id, insert, runner=RUNNER, file=offered[0], entry_point=offered[1])
    return Step(id, insert, anchors=None)


def offered_passes() -> dict[str, tuple[str, str]]:
    """By each pass's name, its file and its `module:function`."""
    return _offered_on(tuple(sys.path))


def files_of(step: Step) -> list[str]:
    """All that the step's result depends on: a Python file may import others beside it."""
    if not step.file or not is_python(step):
        return [step.file] if step.file else []
    files = [Path(step.file)]
    for file in files:
        beside = (file.with_name(f"{name}.py") for name in _imported_by(file))
        files += [each for each in beside if each.is_file() and each not in files]
    return [step.file, *map(str, files[1:])]


def parsed_python(path: Path) -> ast.Module:
    """Empty for a file that is broken or missing. The step says so when it runs."""
    with suppress(InputError, SyntaxError, ValueError, RecursionError):
        return ast.parse(read_text(path))
    return ast.Module([], [])


@functools.cache
def _offered_on(search_path: tuple[str, ...]) -> dict[str, tuple[str, str]]:
    entries = metadata.entry_points(group=ENTRY_POINTS)
    return {entry.name: (_file_of(entry.module), entry.value) for entry in entries}


def _file_of(module: str) -> str:
    """importlib's own search would import the packages on the way."""
    top, *inner = module.split(".")
    spec = find_spec(top)
    for name in inner:
        folders = spec and spec.submodule_search_locations
        spec = PathFinder.find_spec(name, list(folders)) if folders else None
    return (spec and spec.origin) or ""


def _imported_by(file: Path) -> list[str]:
    names: list[str] = []
    for node in ast.walk(parsed_python(file)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            names += [alias.name for alias in node.names]
        if isinstance(node, ast.ImportFrom) and node.module:
            names.append(node.module)
    return [name.rpartition(".")[2] for name in names]
