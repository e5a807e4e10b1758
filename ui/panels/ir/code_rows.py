"""What one pane of IR shows in each of its rows."""

import functools

import numpy as np
from numpy.typing import NDArray

from passbench.engine.ir.columns import Columns
from passbench.engine.ir.comparison import Comparison, foldable_rows
from passbench.engine.ir.diff import NO_LINE, Span, changed_words
from passbench.engine.ir.text import IrText

# More than a screen holds, so that a repaint measures no line again.
_LINES_KEPT = 256


class Folding:
    """Which rows of a diff are on show. Both panes share one, and so stay aligned."""

    def __init__(self, comparison: Comparison, fold: bool) -> None:
        diff = comparison.diff
        count = len(diff.changed) if diff else len(comparison.after)
        self._folded = foldable_rows(diff) if diff and fold else np.zeros(count, np.bool_)
        self._update()

    def __len__(self) -> int:
        return len(self._shown) - 1

    def diff_row(self, row: int) -> int:
        return int(self._shown[row])

    def rows_of(self, diff_rows: NDArray[np.intp]) -> list[int]:
        rows: list[int] = (np.searchsorted(self._shown, diff_rows, side="right") - 1).tolist()
        return rows

    def folded_count(self, row: int) -> int:
        """How many lines this row stands for if it is a fold, and otherwise 0."""
        start = self._shown[row]
        return int(self._shown[row + 1] - start) if self._folded[start] else 0

    def unfold(self, row: int) -> None:
        self._folded[self._shown[row] : self._shown[row + 1]] = False
        self._update()

    def _update(self) -> None:
        follows_folded = np.concatenate(([False], self._folded[:-1]))
        shown = np.flatnonzero(~(self._folded & follows_folded))
        self._shown = np.append(shown, len(self._folded))


class CodeRows:
    """One side of a comparison."""

    def __init__(self, comparison: Comparison, folding: Folding, *, old: bool = False) -> None:
        self.folding = folding
        self.old = old
        self._comparison = comparison
        self._diff = diff = comparison.diff
        self.text = comparison.before or IrText() if old else comparison.after
        self._lines: NDArray[np.int32] = np.arange(len(self.text), dtype=np.int32)
        if diff:
            self._lines = diff.left if old else diff.right
        self._diff_rows = np.flatnonzero(self._lines != NO_LINE)
        text = self.text
        self.columns = functools.lru_cache(_LINES_KEPT)(lambda line: Columns(text.line(line)))

    def __len__(self) -> int:
        return len(self.folding) if len(self.text) else 0

    def line_at(self, row: int) -> int:
        """The line in this row, or NO_LINE where only the other side has one."""
        return int(self._lines[self.folding.diff_row(row)])

    def nearest_line(self, row: int) -> int:
        following = int(np.searchsorted(self._diff_rows, self.folding.diff_row(row)))
        return min(following, len(self.text) - 1)

    def row_of_line(self, line: int) -> int:
        return self.folding.rows_of(self._diff_rows[line : line + 1])[0]

    def is_changed(self, row: int) -> bool:
        return bool(self._diff and self._diff.changed[self.folding.diff_row(row)])

    def changed_spans(self, row: int) -> list[Span]:
        diff, before, index = self._diff, self._comparison.before, self.folding.diff_row(row)
        if not diff or not before or NO_LINE in (diff.left[index], diff.right[index]):
            return []
        lines = before.line(diff.left[index]), self._comparison.after.line(diff.right[index])
        return changed_words(*lines, diff.rewired.get(index, ()))[0 if self.old else 1]
