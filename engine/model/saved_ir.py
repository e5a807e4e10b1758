"""The comment on top of a step's saved IR, with which it compiles on from that step.

From the input phase on, a function takes plain buffers, so the comment has the signature too.
"""

import json
import re
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from passbench.engine.errors import InputError
from passbench.engine.model.model import Contents, Entry, TensorSpec, entry_as_data
from passbench.engine.schemas import checked

VERSION = 1
_START = "// passbench-ir "


@dataclass(frozen=True)
class SavedIr:
    """A file to write, and what goes before the IR if that is MLIR.

    One that `is_own` will open with no question of trust.
    """

    path: Path
    header: str = ""
    is_own: bool = False


@dataclass(frozen=True)
class _Version:
    version: int


@dataclass(frozen=True)
class _SavedTensor:
    name: str
    dtype: str
    shape: tuple[int | str, ...] | None
    scalar: bool = False


@dataclass(frozen=True)
class _SavedFunction:
    function: str
    inputs: tuple[_SavedTensor, ...]
    outputs: tuple[_SavedTensor, ...]


@dataclass(frozen=True)
class _Header:
    after: str
    functions: tuple[_SavedFunction, ...]


def header_for(entries: tuple[Entry, ...], after: str) -> str:
    """With no `after`, the IR goes through the whole pipeline."""
    data = {"version": VERSION, "after": after, "functions": list(map(entry_as_data, entries))}
    return f"{_START}{json.dumps(data)}\n"


def with_header(contents: Contents, text: bytes, name: str) -> Contents:
    """What the file's header adds to its contents. Types that the IR still shows go first."""
    if not (found := re.match(rb"(?:\xef\xbb\xbf)?" + _START.encode() + rb"([^\r\n]*)", text)):
        return contents
    try:
        data = json.loads(found[1])
        if checked(data, _Version).version != VERSION:
            raise ValueError(f"this Passbench reads version {VERSION}")
        header = checked(data, _Header)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name}, line 1: correct or delete this comment ({error}).") from error
    saved = {each.function: _entry(each) for each in header.functions}
    # IREE adds an asynchronous form of each function, which is not the user's.
    asynchronous = {f"{function}$async" for function in saved}
    entries = tuple(
        _completed(entry, saved.get(entry.name, entry))
        for entry in contents.entries
        if entry.name not in asynchronous
    )
    return replace(
        contents,
        entries=entries or tuple(saved.values()),
        resumes_after=header.after,
        tests=tuple(name for name in contents.tests if name not in asynchronous),
    )


def _completed(entry: Entry, saved: Entry) -> Entry:
    """The types that the IR shows, under the saved names. If it shows none, the saved types."""
    if any(tensor.shape is None for tensor in (*entry.inputs, *entry.outputs)):
        return saved
    if (len(entry.inputs), len(entry.outputs)) != (len(saved.inputs), len(saved.outputs)):
        return entry
    inputs, outputs = _renamed(entry.inputs, saved.inputs), _renamed(entry.outputs, saved.outputs)
    return replace(entry, inputs=inputs, outputs=outputs)


def _renamed(
    tensors: tuple[TensorSpec, ...], saved: tuple[TensorSpec, ...]
) -> tuple[TensorSpec, ...]:
    return tuple(replace(new, name=old.name) for new, old in zip(tensors, saved, strict=True))


def _entry(saved: _SavedFunction) -> Entry:
    inputs = tuple(TensorSpec(**asdict(tensor)) for tensor in saved.inputs)
    outputs = tuple(TensorSpec(**asdict(tensor)) for tensor in saved.outputs)
    return Entry(saved.function, inputs, outputs)
