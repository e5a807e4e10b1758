"""Where a line's characters stand on a grid: a tab goes to the next stop, and some are wide."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import pairwise

TAB_CELLS = 8
_IRREGULAR = re.compile(r"[^ -~]")
# Accents that go on the letter before them, and joiners.
_NO_WIDTH = ("Mn", "Me", "Cf")


class Columns:
    """Converts between a character's index in the line and its cell. Both count from 0."""

    def __init__(self, line: str) -> None:
        self._line = line
        # Only for the characters that are not printable ASCII: the index, and the cell after it.
        self._indexes: list[int] = []
        self._ends: list[int] = []
        if line.isascii() and line.isprintable():
            return
        for match in _IRREGULAR.finditer(line):
            start = self.cell_of(match.start())
            self._indexes.append(match.start())
            self._ends.append(start + _width(match[0], start))

    def cell_of(self, index: int) -> int:
        """Past the end of the line, it counts on as if there were spaces."""
        before = bisect_left(self._indexes, index) - 1
        return index if before < 0 else self._ends[before] + index - self._indexes[before] - 1

    def index_at(self, cell: float) -> int:
        """The character that covers this cell, or the line's length if none does."""
        indexes = range(len(self._line) + 1)
        return max(0, bisect_right(indexes, cell, key=self.cell_of) - 1)

    def nearest_gap(self, cell: float) -> int:
        """Where a click here puts the cursor."""
        index = self.index_at(cell)
        after = min(index + 1, len(self._line))
        if cell - self.cell_of(index) < self.cell_of(after) - cell:
            return index
        return self.index_at(self.cell_of(after))

    def pieces(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        """Splits a span into runs of printable ASCII, and other characters with their accents."""
        cuts = {start, end}
        first, last = (bisect_left(self._indexes, index) for index in (start, end))
        for index in self._indexes[first:last]:
            if self.cell_of(index + 1) == self.cell_of(index) and index > start:
                cuts.discard(index)
            else:
                cuts.add(index)
            cuts.add(index + 1)
        return pairwise(sorted(cuts))


def _width(character: str, cell: int) -> int:
    if character == "\t":
        return TAB_CELLS - cell % TAB_CELLS
    if unicodedata.category(character) in _NO_WIDTH:
        return 0
    return 2 if unicodedata.east_asian_width(character) in ("W", "F") else 1
