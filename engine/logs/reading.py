"""Tells a log or a folder of IR from a model, and reads its steps."""

import re
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice, zip_longest
from pathlib import Path

from passbench.engine.errors import InputError
from passbench.engine.frontends.registry import FORMATS
from passbench.engine.jobs.control import Listener
from passbench.engine.logs.dumps import HEADER, dumps_in
from passbench.engine.logs.pairing import steps_of
from passbench.engine.logs.steps import LoggedStep
from passbench.engine.logs.trace_folder import steps_in_folder, write_folder
from passbench.engine.trace.export import INDEX
from passbench.engine.trace.results import State

_TREE_FILE = re.compile(r"((?:\d+_)+).*\.mlir")
_MODEL_EXTENSIONS = {extension for each in FORMATS.values() for extension in each.extensions}
# A build's other output may come first, but not this much of it.
_HEAD_BYTES = 32 << 20
_BATCH_SECONDS = 0.2


def is_trace(path: Path) -> bool:
    """Whether it is a log of dumps, a folder of `--mlir-print-ir-tree-dir`, or a trace folder.

    One dump that was saved as `.mlir` is a model.
    """
    with suppress(OSError, ValueError, InputError):
        if path.is_dir():
            return (path / INDEX).is_file() or any(_tree_files(path, depth=2))
        if not path.is_file():
            return False
        if path.name == INDEX:
            return True
        suffix = path.suffix.lower()
        if suffix in _MODEL_EXTENSIONS - {".mlir"} or not _starts_with_a_dump(path):
            return False
        # The output at the end is an item too.
        return suffix != ".mlir" or len(list(islice(dumps_in(path), 3))) == 3
    return False


def steps_in(path: Path) -> Iterator[LoggedStep]:
    if path.name == INDEX or (path / INDEX).is_file():
        return steps_in_folder(path.parent if path.name == INDEX else path)
    files = sorted(_tree_files(path), key=lambda f: _order(f, path)) if path.is_dir() else [path]
    return steps_of(chain.from_iterable(map(dumps_in, files)))


def send_steps(emit: Listener, path: Path) -> None:
    """A worker's task. Each event is a list of the next steps."""
    batch, sent = [], 0.0
    for step in steps_in(path):
        batch.append(step)
        if time.monotonic() - sent > _BATCH_SECONDS:
            emit(batch)
            batch, sent = [], time.monotonic()
    emit(batch)


def save_as_trace(emit: Listener, path: Path, folder: Path) -> list[State]:
    """A worker's task. Returns the state of each step."""
    if path.resolve() in (folder.resolve(), folder.resolve() / INDEX):
        raise InputError(f"{folder} is the trace that is read. Choose another for the output.")
    return write_folder(path, steps_in(path), folder)


def _starts_with_a_dump(path: Path) -> bool:
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    start = head.find(b" IR Dump ")
    if start < 0:
        return False
    lines = re.finditer(rb"[^\n]{0,20} IR Dump [^\n]*", head[max(0, start - 20) :])
    return any(HEADER.search(line[0]) for line in islice(lines, 10))


def _tree_files(folder: Path, depth: int | None = None) -> Iterator[Path]:
    """With a `depth`, only so many levels down are searched."""
    patterns = ["**/*.mlir"] if depth is None else ["*/" * n + "*.mlir" for n in range(depth + 1)]
    for file in chain.from_iterable(map(folder.glob, patterns)):
        if _TREE_FILE.fullmatch(file.name) and (depth is None or _starts_with_a_dump(file)):
            yield file


def _order(file: Path, root: Path) -> list[tuple[str, int]]:
    """A file's name starts with a count of the passes so far for each op around its own."""
    name = _TREE_FILE.fullmatch(file.name)
    assert name
    counts = [int(count) for count in name[1].split("_")[:-1]]
    folders = file.relative_to(root).parent.parts
    # The innermost folder goes with the last count.
    pairs = zip_longest(reversed(folders[-len(counts) :]), reversed(counts), fillvalue="")
    return [(str(folder), int(count)) for folder, count in pairs][::-1]
