"""A diff as one text, in which the old lines of each change stand above the new ones."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from passbench.engine.ir.diff import Diff
from passbench.engine.ir.text import NO_LINE, IrText

# A longer change goes in parts, so that its old and new lines are on screen together.
_ROWS_AT_A_TIME = 6


@dataclass(frozen=True)
class Unified:
    """For each line of `text`: its row in the diff, and whether it is from the old side."""

    text: IrText
    rows: NDArray[np.intp]
    is_old: NDArray[np.bool_]


def unified(before: IrText, after: IrText, diff: Diff) -> Unified:
    old_rows = np.flatnonzero(diff.changed & (diff.left != NO_LINE))
    new_rows = np.flatnonzero(diff.right != NO_LINE)
    rows = np.concatenate((old_rows, new_rows))
    is_old = np.arange(len(rows)) < len(old_rows)
    # Runs of changed rows and of unchanged rows are numbered in turn.
    runs = np.cumsum(np.diff(diff.changed, prepend=False))
    into_run = np.arange(len(runs)) - np.searchsorted(runs, runs)
    order = np.lexsort((rows, ~is_old, into_run[rows] // _ROWS_AT_A_TIME, runs[rows]))
    rows, is_old = rows[order], is_old[order]
    lines = np.where(is_old, diff.left[rows], diff.right[rows])
    breaks = np.diff(is_old) | (np.diff(lines) != 1)
    edges = [0, *(np.flatnonzero(breaks) + 1).tolist(), len(rows)]
    pieces = []
    for start, end in pairwise(edges) if len(rows) else ():
        side = before if is_old[start] else after
        pieces.append(side.data[side.start_of(lines[start]) : side.start_of(lines[end - 1] + 1)])
    return Unified(IrText(b"".join(pieces)), rows, is_old)
