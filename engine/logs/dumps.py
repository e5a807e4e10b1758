"""Finds the dumps in a log of `--mlir-print-ir-after-all` or `-before-all`, a line at a time."""

import enum
import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from passbench.engine.errors import InputError, unreadable

HEADER = re.compile(
    rb"(?://\s*-----//|(?<!; )\*\*\*) IR Dump (Before|After) (.*?)\s*(?://----- //|\*\*\*(.*))\s*$"
)
_SCOPE = re.compile(r"\s*\('[\w.]+' operation(?:: @.*)?\)$")
# `CSE`, `CSE (cse)` or `CSEPass: cse{options}`, from the oldest MLIR to the newest.
_PASS = re.compile(r"(.*?)( Failed)?(?: \(([\w.-]*)\)|: ([\w.-]*)(?:\{(.*)\})?)?( Failed)?")
# A longer line holds weights, and loses its middle.
_LONGEST_LINE, _KEPT_BYTES = 100_000, 1000
_WEIGHTS = re.compile(rb'"0x[0-9A-Fa-f]{256}[^"]*+"')
_MOST_OUTPUT = 4000


@dataclass(frozen=True, slots=True)
class Header:
    """`name` is the pass's argument, or its class where the header has only that."""

    is_after: bool
    name: str
    options: str
    failed: bool


@dataclass(frozen=True, slots=True)
class Excerpt:
    """The IR between two offsets of a file. Unless it `is_dump`, that is all of its lines."""

    path: Path
    start: int
    end: int
    digest: bytes
    is_dump: bool = True

    def read(self) -> bytes:
        dump, left = _DumpText(), self.end - self.start
        with _opened(self.path) as file:
            file.seek(self.start)
            for size, line in _lines_of(file):
                if left <= 0:
                    break
                left -= size
                if self.is_dump:
                    dump.take(line)
                else:
                    dump.lines.append(line)
        text = dump.text()
        if self.digest and digest_of(text) != self.digest:
            raise InputError(f"{self.path.name} has changed since it was read.")
        return text


@dataclass(frozen=True)
class Dump:
    """`output` is the start of what else was printed since the last dump."""

    header: Header
    excerpt: Excerpt
    text: bytes
    output: str
    is_cut_off: bool


def digest_of(text: bytes) -> bytes:
    return hashlib.sha256(text).digest()[:8]


def dumps_in(path: Path) -> Iterator[Dump | str]:
    """Each dump, and at the end the output that follows the last."""
    header, dump, start, end, offset = None, _DumpText(), 0, 0, 0
    earlier, output = _Output(), _Output()

    def finished() -> Dump:
        assert header
        text = dump.text()
        excerpt = Excerpt(path, start, end, digest_of(text))
        return Dump(header, excerpt, text, earlier.text(), dump.is_open)

    with _opened(path) as file:
        for size, line in _lines_of(file):
            offset += size
            if b" IR Dump " in line and not line.startswith(b"  ") and (new := _header_in(line)):
                if header:
                    yield finished()
                header, dump, start, end = new, _DumpText(), offset, offset
                earlier, output = output, _Output()
            elif header and dump.take(line):
                end = offset
            else:
                output.add(line)
    if header:
        yield finished()
    yield output.text()


def _header_in(line: bytes) -> Header | None:
    if not (found := HEADER.search(line)):
        return None
    parts = _PASS.fullmatch(_SCOPE.sub("", found[2].decode(errors="replace")))
    assert parts
    title, failed, argument, new_argument, options, failed_last = parts.groups()
    name = argument or new_argument or title.rpartition("::")[2]
    return Header(found[1] == b"After", name, options or "", bool(failed or failed_last))


def _opened(path: Path) -> BinaryIO:
    try:
        return path.open("rb")
    except OSError as error:
        raise unreadable(path, error) from error


def _lines_of(file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """Each line's size in the file, and its text without weights and without its end."""
    while line := file.readline(_LONGEST_LINE):
        size = len(line)
        if size == _LONGEST_LINE and not line.endswith(b"\n"):
            tail = line
            while not tail.endswith(b"\n") and (more := file.readline(_LONGEST_LINE)):
                size, tail = size + len(more), tail[-2 * _KEPT_BYTES :] + more
            line = line[:_KEPT_BYTES] + b" ... " + tail.rstrip()[-_KEPT_BYTES:]
        if size > 256 and b'"0x' in line:
            line = _WEIGHTS.sub(b'"0x..."', line)
        yield size, line.rstrip()


class _Part(enum.Enum):
    ALIASES = enum.auto()
    BODY = enum.auto()
    LOCATIONS = enum.auto()
    RESOURCES = enum.auto()
    ENDED = enum.auto()


class _DumpText:
    """Tells a dump's lines from other output. A dump is one op, with aliases around it."""

    def __init__(self) -> None:
        self.lines: list[bytes] = []
        self._part = _Part.ALIASES

    @property
    def is_open(self) -> bool:
        return self._part in (_Part.ALIASES, _Part.BODY)

    def text(self) -> bytes:
        return b"\n".join([*self.lines, b""]).decode("utf-8-sig", "replace").encode()

    def take(self, line: bytes) -> bool:
        """Whether the line belongs to the dump."""
        part = self._part
        if self.is_open and line[:1] == b"]":
            return self._join_list(line)
        if part is _Part.BODY:
            if line[:1] == b"}" and line[-1:] != b"{":
                self._part = _Part.LOCATIONS
            elif line[:1] not in (b" ", b"}", b"^"):
                return False
        elif part is _Part.ENDED or not line:
            return False
        elif part is _Part.ALIASES:
            is_in_alias = bool(self.lines) and line[:1] == b" "
            if line[:1] not in (b"#", b"!") and not is_in_alias:
                self._part = _Part.BODY if line[-1:] == b"{" else _Part.LOCATIONS
        elif part is _Part.RESOURCES or line == b"{-#":
            self._part = _Part.ENDED if line == b"#-}" else _Part.RESOURCES
            return True
        elif not line.startswith(b"#loc"):
            self._part = _Part.ENDED
            return False
        self.lines.append(line)
        return True

    def _join_list(self, closing: bytes) -> bool:
        """An attribute may print a list on lines that ignore the indent. It becomes one line."""
        for start in reversed(range(len(self.lines))):
            if self.lines[start].endswith(b"["):
                items = b" ".join(line.lstrip() for line in self.lines[start + 1 :])
                self.lines[start:] = [self.lines[start] + items + closing]
                return True
        return False


class _Output:
    """Keeps the first lines, and beyond those the errors, up to a limit."""

    def __init__(self) -> None:
        self._lines: list[bytes] = []
        self._size = 0

    def add(self, line: bytes) -> None:
        limit = _MOST_OUTPUT * (2 if b"error" in line else 1)
        if line and self._size < limit:
            self._lines.append(line[:_KEPT_BYTES])
            self._size += len(self._lines[-1])

    def text(self) -> str:
        coloured = b"\n".join(self._lines).decode("utf-8-sig", "replace")
        return re.sub(r"\x1b\[[\d;]*m", "", coloured)
