"""The limits on what Passbench reads, and the checks that refuse a file past them.

Each check raises an InputError that names the file, its figure and the limit.
"""

import io
import re
import stat
import zipfile
from itertools import accumulate
from pathlib import Path

from passbench.engine.errors import InputError, unreadable

_MB, _GB = 1 << 20, 1 << 30

# A model, a file of its weights or a compiled module. Also all that an archive unpacks to.
MODEL_BYTES = 64 * _GB
# MLIR text, which spells its weights in hexadecimal and is parsed in one piece.
MLIR_TEXT_BYTES = 8 * _GB
# An ONNX file or a `.pt2`'s graph. A protocol buffer can hold no more.
GRAPH_BYTES = 2 * _GB
# A `.npy` or `.npz`, packed or not. These are loaded in the window's own process.
ARRAY_BYTES = 4 * _GB
# A pipeline file, a workspace or a script.
SETTINGS_BYTES = 16 * _MB
ARCHIVE_MEMBERS = 100_000
ARCHIVE_INDEX_BYTES = 32 * _MB
# Parsers recurse on brackets, and overflow their stacks at some thousands.
BRACKET_DEPTH = 100
# Protobuf gives up at about 30.
SUBGRAPH_DEPTH = 20

_BRACKETS = b"([{<)]}>"
_STEPS = bytes.maketrans(_BRACKETS, b"\x01" * 4 + b"\xff" * 4)
_OTHERS = bytes(set(range(256)) - set(_BRACKETS))
# The first alternative is only quicker: weights are most of a model's text.
_STRING = rb'"0x[^"]*+"?|"(?:[^"\\\n]++|\\.)*+"?'


def check_size(subject: str, size: int, limit: int) -> None:
    """`subject` goes before the size, as in "model.onnx is"."""
    if size > limit:
        raise InputError(f"{subject} {_in_words(size)}. The limit is {_in_words(limit)}.")


def check_file_size(path: Path, limit: int) -> int:
    """Returns the size. A pipe or a device is refused too: to open or read one can hang."""
    try:
        status = path.stat()
    except (OSError, ValueError) as error:
        raise unreadable(path, error) from error
    if stat.S_ISDIR(status.st_mode):
        raise InputError(f"Cannot read {path}: Is a directory.")
    if not stat.S_ISREG(status.st_mode):
        raise InputError(f"Cannot read {path}: it is a pipe or a device, not a file.")
    check_size(f"{path.name} is", status.st_size, limit)
    return status.st_size


def check_archive(path: Path, limit: int = MODEL_BYTES) -> list[zipfile.ZipInfo]:
    """Returns a ZIP archive's members. `limit` holds for the file, and for what it unpacks to."""
    check_file_size(path, limit)
    try:
        with _IndexReader(path) as file, zipfile.ZipFile(file) as archive:
            members = archive.infolist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OverflowError) as error:
        raise InputError(f"{path.name} is an archive that is cut off or damaged.") from error
    except OSError as error:
        raise unreadable(path, error) from error
    check_size(f"{path.name} unpacks to", sum(member.file_size for member in members), limit)
    return members


def check_nesting(name: str, text: bytes, comment: bytes = b"#") -> None:
    """For MLIR, ONNX text, JSON and TOML. Brackets in strings, comments and arrows do not count."""
    code = re.sub(_STRING + b"|" + re.escape(comment) + rb"[^\n]*+|->|=>|<=|>=", b"", text)
    steps = memoryview(code.translate(_STEPS, _OTHERS)).cast("b")
    check_depth(f"{name} nests brackets", max(accumulate(steps), default=0), BRACKET_DEPTH)


def check_depth(subject: str, depth: int, limit: int) -> None:
    if depth > limit:
        raise InputError(f"{subject} {depth:,} deep. The limit is {limit}.")


class _IndexReader(io.FileIO):
    """zipfile reads an archive's index in one piece, and makes an object of every member in it,
    whatever count the archive declares. So the limits apply to that read."""

    def read(self, size: int | None = -1, /) -> bytes:
        name = Path(str(self.name)).name
        check_size(f"{name} has an index of", size or 0, ARCHIVE_INDEX_BYTES)
        data = super().read(size)
        if (count := data.count(b"PK\x01\x02")) > ARCHIVE_MEMBERS:
            raise InputError(f"{name} has {count:,} members. The limit is {ARCHIVE_MEMBERS:,}.")
        return data


def _in_words(size: int) -> str:
    """Rounded up, so that a size just past a limit does not read as the limit."""
    unit, name = (_GB, "GB") if size >= _GB else (_MB, "MB")
    return f"{-(-10 * size // unit) / 10:,.1f}".removesuffix(".0") + f" {name}"
