"""Which rows of a text or a diff are on show. Both panes share one, and so stay aligned."""

import enum

import numpy as np
from numpy.typing import NDArray

from passbench.engine.ir.comparison import foldable_rows
from passbench.engine.ir.structure import in_long_runs
from passbench.ui.widgets.labels import counted

_FEWEST_CONSTANTS = 3


class Fold(enum.IntEnum):
    NONE = 0
    UNCHANGED = enum.auto()
    CONSTANTS = enum.auto()
    REGION = enum.auto()


class Folding:
    """A run of folded rows shows as one. An `index` counts all rows, and a `row` those on show.

    Those `outside` the layer that a diff is limited to take no row, until one is asked for.
    """

    def __init__(
        self,
        changed: NDArray[np.bool_],
        unchanged: bool,
        constants: NDArray[np.bool_] | None,
        outside: NDArray[np.bool_] | None = None,
    ) -> None:
        self.changed = changed
        self.outside = np.zeros(len(changed), np.bool_) if outside is None else outside
        self._folds = np.zeros(len(changed), np.int8)
        if unchanged:
            self._folds[foldable_rows(changed, outside)] = Fold.UNCHANGED
        self._hidden = self.outside.copy()
        if constants is not None:
            free = constants & ~changed & ~self.outside & (self._folds == Fold.NONE)
            self._folds[in_long_runs(free, _FEWEST_CONSTANTS)] = Fold.CONSTANTS
        self._update()

    def __len__(self) -> int:
        return len(self._shown) - 1

    def index_of(self, row: int) -> int:
        return int(self._shown[row])

    def rows_of(self, indexes: NDArray[np.intp]) -> NDArray[np.intp]:
        rows: NDArray[np.intp] = np.searchsorted(self._shown, indexes, side="right") - 1
        return rows.clip(min=0)

    def changes(self) -> list[int]:
        """The first row of each run of changed rows."""
        indexes = np.flatnonzero(~self._hidden)
        changed = self.changed[indexes]
        rows: list[int] = self.rows_of(indexes[np.diff(changed, prepend=False) & changed]).tolist()
        return rows

    def follows_hidden(self, row: int) -> bool:
        return row > 0 and bool(self._hidden[self._shown[row] - 1])

    def bring_in(self, index: int) -> bool:
        """Whether it was hidden."""
        was_hidden = bool(self._hidden[index])
        if was_hidden:
            self._hidden[index] = False
            self._update()
        return was_hidden

    def fold_at(self, row: int) -> Fold:
        return Fold(self._folds[self._shown[row]]) if row < len(self) else Fold.NONE

    def folded_count(self, row: int) -> int:
        """How many rows this one stands for if it is a fold, and otherwise 0."""
        if not self.fold_at(row):
            return 0
        return int((~self._hidden[self._shown[row] : self._shown[row + 1]]).sum())

    def label(self, row: int) -> str:
        nouns = {Fold.UNCHANGED: "unchanged line", Fold.CONSTANTS: "constant", Fold.REGION: "line"}
        text = counted(self.folded_count(row), nouns[self.fold_at(row)])
        changes = int(self.changed[self._shown[row] : self._shown[row + 1]].sum())
        return f"… {text}, {changes:,} changed" if changes else f"… {text}"

    def unfold(self, row: int) -> None:
        self._folds[self._shown[row] : self._shown[row + 1]] = Fold.NONE
        self._update()

    def fold_regions(self, insides: list[tuple[int, int]]) -> None:
        """Each is the index of a region's first row, and of the row that closes it."""
        for start, end in insides:
            self._folds[start:end] = Fold.REGION
        self._update()

    def unfold_all(self) -> None:
        self._folds[:] = Fold.NONE
        self._update()

    def _update(self) -> None:
        indexes = np.flatnonzero(~self._hidden)
        folds = self._folds[indexes]
        goes_on = (np.diff(folds, prepend=0) == 0) & (folds != Fold.NONE)
        self._shown = np.append(indexes[~goes_on], len(self._folds))
