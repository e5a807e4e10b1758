"""What one pane of IR shows in each of its rows."""

import functools
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from passbench.engine.ir.columns import Columns
from passbench.engine.ir.comparison import IrComparison
from passbench.engine.ir.diff import NO_LINE, word_edits
from passbench.engine.ir.long_attributes import ShortenedLine, long_attributes
from passbench.engine.ir.pairing import Span
from passbench.engine.ir.shortening import ChangedLine, shortened_alike
from passbench.engine.ir.text import IrText
from passbench.engine.ir.unified import unified
from passbench.ui.panels.ir.folding import Folding

# More than a screen holds, so that a repaint measures no line again.
_LINES_KEPT = 256
Indexes = NDArray[np.intp]


@dataclass(frozen=True)
class ShownLine:
    """`columns` are those of `short.text`. The `changes` are spans of the whole line."""

    short: ShortenedLine
    columns: Columns
    changes: list[Span]

    def cell_of(self, column: int) -> int:
        return self.columns.cell_of(self.short.shown_index(column))


class CodeRows:
    """A `line` is one of `text`. That is one side of a comparison, or both in a unified diff.

    The arrays have an element for each line: its `indexes` in the folding, its row of the diff,
    whether it is from the old side, and its number in that side's own text.
    """

    def __init__(
        self,
        comparison: IrComparison,
        text: IrText,
        folding: Folding,
        indexes: Indexes,
        diff_rows: Indexes,
        is_old: NDArray[np.bool_],
    ) -> None:
        self.comparison, self.text, self.folding = comparison, text, folding
        self.is_unified = text not in (comparison.before, comparison.after) and bool(len(text))
        self._indexes, self._diff_rows, self._is_old = indexes, diff_rows, is_old
        diff = comparison.diff
        self._numbers = (
            np.where(is_old, diff.left[diff_rows], diff.right[diff_rows]) if diff else diff_rows
        )
        self._folds_attributes, self._whole = False, set[int]()
        self._width: int | None = None
        self.shown = functools.lru_cache(_LINES_KEPT)(self._shown)

    def __len__(self) -> int:
        return len(self.folding) if len(self.text) else 0

    def line_at(self, row: int) -> int:
        """The line in this row, or NO_LINE where only the other side has one."""
        line = self.nearest_line(row)
        return line if self._indexes[line] == self.folding.index_of(row) else NO_LINE

    def nearest_line(self, row: int) -> int:
        following = int(np.searchsorted(self._indexes, self.folding.index_of(row)))
        return min(following, len(self.text) - 1)

    def index_of_line(self, line: int) -> int:
        return int(self._indexes[line])

    def row_of_line(self, line: int) -> int:
        return int(self.rows_of_lines([line])[0])

    def rows_of_lines(self, lines: list[int]) -> Indexes:
        return self.folding.rows_of(self._indexes[lines])

    def is_changed(self, row: int) -> bool:
        return bool(self.folding.changed[self.folding.index_of(row)])

    def is_outside(self, row: int) -> bool:
        return bool(self.folding.outside[self.folding.index_of(row)])

    def changed_spans(self, row: int) -> list[Span]:
        line = self.line_at(row)
        return [] if line == NO_LINE else self.shown(line).changes

    def changed_rows(self, *, old: bool) -> Indexes:
        """Those in which that side has a line that has changed, whichever pane shows it."""
        diff, changed = self.comparison.diff, self.folding.changed
        if not diff:
            return np.zeros(0, np.intp)
        is_there = (
            self._is_old == old if self.is_unified else (diff.left if old else diff.right) >= 0
        )
        return self.folding.rows_of(np.flatnonzero(changed & is_there))

    def source_of(self, line: int) -> tuple[bool, int]:
        """Whether the line is from the old side, and its number there."""
        return bool(self._is_old[line]), int(self._numbers[line])

    def side(self, old: bool) -> IrText:
        return self.comparison.before or IrText() if old else self.comparison.after

    def lines_of(self, old: bool, numbers: list[int]) -> list[int]:
        """Where these lines of one side are in `text`. That must have the side."""
        diff = self.comparison.diff
        if not (diff and self.is_unified):
            return numbers
        rows = np.flatnonzero((diff.left if old else diff.right) != NO_LINE)[numbers]
        by_row = np.zeros(len(diff.changed), np.intp)
        # An unchanged row has one line for both sides.
        own = np.flatnonzero((self._is_old == old) | ~self.folding.changed)
        by_row[self._diff_rows[own]] = own
        lines: list[int] = by_row[rows].tolist()
        return lines

    def fold_attributes(self, on: bool) -> None:
        self._folds_attributes, self._whole = on, set()
        self.shown.cache_clear()

    def fit_into(self, width: int | None) -> None:
        """A diff's lines lose unchanged words, until their changes are in so many cells."""
        if width != self._width:
            self._width = width
            self.shown.cache_clear()

    def show_whole(self, line: int) -> None:
        self._whole.add(line)
        self.shown.cache_clear()

    def _shown(self, number: int) -> ShownLine:
        line, sides = self.text.line(number), self._with_partner(number)
        changes = [(start, end) for start, end in sides[0][1] if start < end] if sides else []
        if not sides or not self._folds_attributes or number in self._whole:
            short = ShortenedLine(line)
        elif self._width and self.comparison.diff:
            short = shortened_alike(sides, self._width)[0]
        else:
            short = ShortenedLine(line, long_attributes(line, changes))
        return ShownLine(short, Columns(short.text), changes)

    def _with_partner(self, number: int) -> list[ChangedLine]:
        """The line, and then any on the other side that it corresponds to, each with its changes.

        There are none if the two differ, and are too long to say where.
        """
        diff, before, row = self.comparison.diff, self.comparison.before, self._diff_rows[number]
        alone: list[ChangedLine] = [(self.text.line(number), [])]
        if not (diff and before and diff.changed[row]):
            return alone
        if NO_LINE in (diff.left[row], diff.right[row]):
            return alone
        old, new = before.line(diff.left[row]), self.comparison.after.line(diff.right[row])
        edits = word_edits(old, new, diff.rewired.get(int(row), ()), diff.aliases)
        if not edits:
            return [] if edits is None else alone
        sides: list[ChangedLine] = [(old, [a for a, _ in edits]), (new, [b for _, b in edits])]
        return sides if self._is_old[number] else sides[::-1]


def rows_of(
    comparison: IrComparison,
    *,
    as_one: bool = False,
    unchanged: bool = False,
    constants: bool = False,
) -> tuple[CodeRows | None, CodeRows]:
    """For the left pane, if there is one, and for the right. The other options are what to fold."""
    before, after, diff = comparison.before, comparison.after, comparison.diff
    runs = comparison.constants if constants else None
    outside = comparison.outside
    if not diff or before is None:
        lines, none = np.arange(len(after)), np.zeros(len(after), np.bool_)
        folding = Folding(none, False, runs, outside)
        return None, CodeRows(comparison, after, folding, lines, lines, none)
    # NO_LINE picks the element that is appended.
    runs = None if runs is None else np.append(runs, False)[diff.right]
    if as_one:
        merged = unified(before, after, diff)
        runs = None if runs is None else runs[merged.rows]
        outside = None if outside is None else outside[merged.rows]
        folding = Folding(diff.changed[merged.rows], unchanged, runs, outside)
        lines = np.arange(len(merged.rows))
        return None, CodeRows(comparison, merged.text, folding, lines, merged.rows, merged.is_old)
    folding = Folding(diff.changed, unchanged, runs, outside)

    def side(text: IrText, numbers: NDArray[np.int32], old: bool) -> CodeRows:
        rows = np.flatnonzero(numbers != NO_LINE)
        return CodeRows(comparison, text, folding, rows, rows, np.full(len(rows), old))

    return side(before, diff.left, True), side(after, diff.right, False)
