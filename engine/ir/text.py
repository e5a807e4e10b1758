"""IR text that is cheap to open at any size: lines are decoded when they are asked for."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import numpy as np

from passbench.engine.errors import PassbenchError
from passbench.engine.ir.columns import TAB_CELLS
from passbench.engine.storage.cache import is_whole

# In a row of a diff, on the side that has nothing there.
NO_LINE = -1

_SYMBOL = re.compile(
    rb'\.(func|executable|initializer)(?: (?:[\w_]+ )*@("[^"\n]*"|[\w$.-]+)| (?:attributes )?\{)'
)
_PIECE_LINES = 2000


@dataclass(frozen=True, order=True)
class Position:
    """Both count from 0."""

    line: int
    column: int


@dataclass(frozen=True)
class Symbol:
    """`kind` is "function", "kernel" or "initializer"."""

    kind: str
    name: str
    line: int


def read_ir(path: Path) -> bytes:
    with suppress(OSError):
        if is_whole(path):
            return path.read_bytes()
    raise PassbenchError("This IR has left the cache, or was damaged. Compile again to see it.")


class IrText:
    def __init__(self, data: bytes = b"") -> None:
        self._data = data if not data or data.endswith(b"\n") else data + b"\n"
        ends = np.flatnonzero(np.frombuffer(self._data, np.uint8) == ord("\n"))
        self._starts = np.concatenate(([0], ends + 1))
        cells = np.diff(self._starts)
        if b"\t" in self._data:
            tabs = np.flatnonzero(np.frombuffer(self._data, np.uint8) == ord("\t"))
            cells += (TAB_CELLS - 1) * np.diff(np.searchsorted(tabs, self._starts))
        # No line takes more cells than this, as a wide character has more bytes than cells.
        self.width = int(cells.max(initial=0))

    @staticmethod
    def read(path: Path) -> "IrText":
        return IrText(read_ir(path))

    def __len__(self) -> int:
        return len(self._starts) - 1

    def line(self, number: int) -> str:
        return self._data[self._starts[number] : self._starts[number + 1] - 1].decode()

    def lines(self) -> list[str]:
        return self._data.decode().split("\n")[:-1]

    def between(self, start: Position, end: Position) -> str:
        return self._data[self._offset(start) : self._offset(end)].decode()

    def count(self, needle: str) -> int:
        return self._folded.count(needle.encode().lower()) if needle else 0

    def find(self, needle: str, start: Position, backward: bool = False) -> Position | None:
        """The first match from `start` on, or the last one before it. The case of ASCII letters
        does not matter."""
        if not needle or not len(self):
            return None
        key, offset = needle.encode().lower(), self._offset(start)
        if backward:
            found = self._folded.rfind(key, 0, offset + len(key) - 1)
        else:
            found = self._folded.find(key, offset)
        if found < 0:
            return None
        line = self._line_at(found)
        return Position(line, len(self._data[self._starts[line] : found].decode()))

    def symbols(self) -> list[Symbol]:
        found = []
        # In pieces, since one search holds the interpreter lock until its next match.
        bounds = [*self._starts[:-1:_PIECE_LINES], len(self._data)]
        for start, end in pairwise(bounds):
            for match in _SYMBOL.finditer(self._data, start, end):
                kind = {b"func": "function", b"executable": "kernel"}.get(match[1], "initializer")
                found.append(Symbol(kind, (match[2] or b"").decode(), self._line_at(match.start())))
        return found

    @cached_property
    def _folded(self) -> bytes:
        return self._data.lower()

    def _line_at(self, offset: int) -> int:
        return int(np.searchsorted(self._starts, offset, side="right")) - 1

    def _offset(self, position: Position) -> int:
        if position.line >= len(self):
            return len(self._data)
        before = self.line(position.line)[: position.column]
        return int(self._starts[position.line]) + len(before.encode())
