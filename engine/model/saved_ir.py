"""The comment on top of a step's saved IR, with which it compiles on from that step.

From the input phase on, a function takes plain buffers, so the comment has the signature too.
"""

import json
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from passbench.engine.errors import InputError
from passbench.engine.model.model import Contents, Entry, Tensor, entry_as_data

VERSION = 1
_START = "// passbench-ir "


@dataclass(frozen=True)
class SavedIr:
    """A file to write, and what goes before the IR if that is MLIR."""

    path: Path
    header: str = ""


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
        if data["version"] != VERSION:
            raise ValueError(f"this Passbench reads version {VERSION}")
        known = {each["function"]: _entry(each) for each in data["functions"]}
        after = str(data["after"])
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"{name}, line 1: mend or delete this comment ({error}).") from error
    # The asynchronous form of a function is not the user's.
    entries = (
        e for e in contents.entries if e.name.removesuffix("$async") not in known.keys() - {e.name}
    )
    typed = (_completed(e, known.get(e.name, e)) for e in entries)
    return replace(contents, entries=tuple(typed) or tuple(known.values()), resumes_after=after)


def _completed(entry: Entry, saved: Entry) -> Entry:
    tensors = (*entry.inputs, *entry.outputs)
    if any(tensor.shape is None for tensor in tensors):
        return saved
    if (len(entry.inputs), len(entry.outputs)) != (len(saved.inputs), len(saved.outputs)):
        return entry
    inputs, outputs = (
        tuple(replace(tensor, name=old.name) for tensor, old in zip(*pair, strict=True))
        for pair in ((entry.inputs, saved.inputs), (entry.outputs, saved.outputs))
    )
    return replace(entry, inputs=inputs, outputs=outputs)


def _entry(data: dict[str, Any]) -> Entry:
    inputs, outputs = (
        tuple(
            Tensor(**t | {"shape": None if t["shape"] is None else tuple(t["shape"])})
            for t in data[role]
        )
        for role in ("inputs", "outputs")
    )
    return Entry(data["function"], inputs, outputs)
