"""What is known about a model before it is compiled."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from passbench.engine.errors import InputError
from passbench.engine.model.hub_names import is_hub_name
from passbench.engine.model.language import Language
from passbench.engine.model.size_ranges import SizeRange
from passbench.engine.model.values import Domain, Lineage

# How a note on a model starts that a check repeats with its verdict.
TRAINING_MODE = "The model was exported in training mode"


@dataclass(frozen=True)
class TensorSpec:
    """An input or output. A name in `shape` is a symbolic dimension; None is an unknown rank.

    `dtype` is NumPy's name, or the source's own for a type that is no array.
    A `scalar` is passed by value and not in a buffer. An input with `initial` bytes is state: the
    output of the same name is its value for the next call. `decides` names the shape or axis that
    an input sets, where IREE needs that as a constant. An index or a divisor has a `domain`, and an
    output has a `lineage` if its graph could be followed.
    """

    name: str
    dtype: str
    shape: tuple[int | str, ...] | None
    scalar: bool = False
    initial: bytes | None = field(default=None, repr=False)
    decides: str = ""
    domain: Domain | None = field(default=None, compare=False)
    lineage: Lineage | None = field(default=None, compare=False)
    # By axis, for an input that was not exported for every size.
    ranges: tuple[tuple[int, SizeRange], ...] = field(default=(), compare=False)

    def __str__(self) -> str:
        return describe_array(self.dtype, self.shape)


def describe_array(dtype: object, shape: tuple[int | str, ...] | None) -> str:
    return str(dtype) if shape is None else f"{dtype}[{', '.join(map(str, shape))}]"


def unnamed_dimension(tensor: str, axis: int) -> str:
    """The name by which the user pins a dynamic dimension that the source left unnamed."""
    return f"{tensor}.{axis}"


@dataclass(frozen=True)
class Entry:
    """A function that the compiled module exports."""

    name: str
    inputs: tuple[TensorSpec, ...]
    outputs: tuple[TensorSpec, ...]


def entry_as_data(entry: Entry) -> dict[str, Any]:
    inputs, outputs = (
        [{"name": t.name, "dtype": t.dtype, "shape": t.shape, "scalar": t.scalar} for t in tensors]
        for tensors in (entry.inputs, entry.outputs)
    )
    return {"function": entry.name, "inputs": inputs, "outputs": outputs}


@dataclass(frozen=True)
class Hazard:
    """What in a model's IR is not known to be harmless. `what` completes "It has ...".

    If it `steers_compiler`, a mere pass may act on it. `text_digest` is the hash of the text that
    was parsed, by which IR that was saved here is known.
    """

    what: str
    steers_compiler: bool = False
    text_digest: str = ""


@dataclass(frozen=True)
class Contents:
    """What an importer finds in a file.

    `dialect` picks IREE's input pipeline. `companions` are other files that hold its weights.
    `rewrite` names what stock IREE cannot read in it, and after a comma what was done about that.
    `resumes_after` is the id of the step whose saved IR this is. A file that `can_name_files` may
    refer to others that a build reads. If it `embeds_its_path`, that ends up in the `.vmfb`.

    A reader that `has_weights_apart` can leave them out of the IR. `stored_as` is f16 or bf16 for
    weights that are widened to f32 when they are read. A `language` model can generate text.
    `takes` is the kind of real input that the model's own processor prepares, and `labels` name
    the classes that it gives. `tests` are the entries that hold `check.expect_*` ops.
    """

    entries: tuple[Entry, ...]
    dialect: str
    opset: int | None = None
    companions: tuple[str, ...] = ()
    rewrite: str = ""
    notes: tuple[str, ...] = ()
    weight_bytes: int = 0
    computes_in_f64: bool = False
    resumes_after: str = ""
    can_name_files: bool = False
    embeds_its_path: bool = False
    has_weights_apart: bool = False
    stored_as: str = ""
    language: Language | None = None
    takes: str = ""
    labels: tuple[str, ...] = ()
    hazard: Hazard | None = None
    tests: tuple[str, ...] = ()


@dataclass(frozen=True)
class Source:
    """A model's file. `path` is spelled as it was typed, since the `.vmfb` embeds it.

    It is read `with_marks` only to find its nodes' lines: each node then gets its own location.
    """

    path: str
    format: str
    digest: str
    trusted: bool
    with_marks: bool = False
    # The options of the step that reads it.
    read_options: tuple[tuple[str, str], ...] = ()
    # One case of a lit test, counted from 1, in the place of the whole text.
    case: int = 0
    # Those of a model that is a folder, or has a name on the hub. Its weights come first.
    folder_files: tuple[str, ...] = ()
    # A language model then has only its functions that generate, which halves its export and build.
    only_generates: bool = False

    @property
    def name(self) -> str:
        is_folder = self.folder_files and not is_hub_name(self.path)
        return self.folder.name if is_folder else Path(self.path).name

    @property
    def files(self) -> tuple[str, ...]:
        return self.folder_files or (self.path,)

    @property
    def folder(self) -> Path:
        return Path(self.files[0]).parent


Stamp = tuple[int, int] | None


def stamp_of(path: str) -> Stamp:
    try:
        status = os.stat(path)  # noqa: PTH116
    except (OSError, ValueError):
        return None
    return status.st_size, status.st_mtime_ns


@dataclass(frozen=True)
class Model:
    """An opened model. Its `digest` also covers the files that hold its weights."""

    source: Source
    contents: Contents
    digest: str
    stamps: tuple[tuple[str, Stamp], ...]

    @property
    def path(self) -> str:
        return self.source.path

    @property
    def format(self) -> str:
        return self.source.format

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def hazard(self) -> Hazard | None:
        """Why none of it may run. None if it is harmless, or trusted."""
        return None if self.source.trusted else self.contents.hazard

    @property
    def has_f64(self) -> bool:
        tensors = (tensor for entry in self.entries for tensor in (*entry.inputs, *entry.outputs))
        in_signature = any(tensor.dtype in ("float64", "complex128") for tensor in tensors)
        return in_signature or self.contents.computes_in_f64

    @property
    def shape_inputs(self) -> tuple[TensorSpec, ...]:
        """The inputs whose values a build has to know."""
        return tuple(tensor for entry in self.entries for tensor in entry.inputs if tensor.decides)

    @property
    def entries(self) -> tuple[Entry, ...]:
        return self.contents.entries

    @property
    def dimensions(self) -> tuple[str, ...]:
        """The symbolic dimensions of the inputs, in order of first use."""
        sizes = (size for e in self.entries for t in e.inputs for size in t.shape or ())
        return tuple(dict.fromkeys(size for size in sizes if isinstance(size, str)))

    def changed_on_disk(self) -> bool:
        return any(stamp_of(path) != stamp for path, stamp in self.stamps)

    def entry(self, name: str | None = None) -> Entry:
        """The entry called `name`. With no name: the only one, `main`, or the first test."""
        by_name = {entry.name: entry for entry in self.entries}
        if name is None and len(by_name) == 1:
            return self.entries[0]
        if (name or "main") in by_name:
            return by_name[name or "main"]
        if name is None and self.contents.tests:
            return by_name[self.contents.tests[0]]
        if not by_name:
            raise InputError(f"{self.name} exports no function.")
        problem = f"has no function '{name}'" if name else "exports several functions"
        raise InputError(f"{self.name} {problem}. Choose an entry from: {', '.join(by_name)}.")
