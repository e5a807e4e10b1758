"""IR text that is cheap to open at any size: lines are decoded when they are asked for."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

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


class StoredIr(Protocol):
    """IR that is no file of its own, such as a dump in a log."""

    def read(self) -> bytes: ...


IrSource = Path | StoredIr


def read_ir(source: IrSource) -> bytes:
    if not isinstance(source, Path):
        return source.read()
    with suppress(OSError):
        if is_whole(source):
            return source.read_bytes()
    raise PassbenchError("This IR has left the cache, or was damaged. Compile again to see it.")


class IrText:
    """An offset counts the bytes of `data`, and a column the characters of a line."""

    def __init__(self, data: bytes = b"") -> None:
        self.data = data if not data or data.endswith(b"\n") else data + b"\n"
        ends = np.flatnonzero(np.frombuffer(self.data, np.uint8) == ord("\n"))
        self._starts = np.concatenate(([0], ends + 1))
        cells = np.diff(self._starts)
        if b"\t" in self.data:
            tabs = np.flatnonzero(np.frombuffer(self.data, np.uint8) == ord("\t"))
            cells += (TAB_CELLS - 1) * np.diff(np.searchsorted(tabs, self._starts))
        # No line takes more cells than this, as a wide character has more bytes than cells.
        self.width = int(cells.max(initial=0))

    @staticmethod
    def read(source: IrSource) -> "IrText":
        return IrText(read_ir(source))

    def __len__(self) -> int:
        return len(self._starts) - 1

    def line(self, number: int) -> str:
        return self.data[self._starts[number] : self._starts[number + 1] - 1].decode()

    def lines(self) -> list[str]:
        return self.data.decode().split("\n")[:-1]

    def between(self, start: Position, end: Position) -> str:
        return self.data[self.offset_of(start) : self.offset_of(end)].decode()

    def symbols(self) -> list[Symbol]:
        found = []
        for match in self.scan(_SYMBOL):
            kind = {b"func": "function", b"executable": "kernel"}.get(match[1], "initializer")
            found.append(Symbol(kind, (match[2] or b"").decode(), self.line_at(match.start())))
        return found

    def scan(self, pattern: re.Pattern[bytes]) -> Iterator[re.Match[bytes]]:
        """In pieces, since one search holds the interpreter lock until its next match."""
        for start, end in pairwise([*self._starts[:-1:_PIECE_LINES], len(self.data)]):
            yield from pattern.finditer(self.data, start, end)

    @cached_property
    def lower_case(self) -> bytes:
        return self.data.lower()

    def start_of(self, line: int) -> int:
        return int(self._starts[line])

    def line_at(self, offset: int) -> int:
        return int(np.searchsorted(self._starts, offset, side="right")) - 1

    def lines_at(self, offsets: Sequence[int]) -> NDArray[np.intp]:
        return np.searchsorted(self._starts, np.array(offsets, np.intp), side="right") - 1

    def position_at(self, offset: int) -> Position:
        line = self.line_at(offset)
        return Position(line, len(self.data[self._starts[line] : offset].decode(errors="ignore")))

    def offset_of(self, position: Position) -> int:
        if position.line >= len(self):
            return len(self.data)
        before = self.line(position.line)[: position.column]
        return int(self._starts[position.line]) + len(before.encode())
