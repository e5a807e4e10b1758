"""Loads what an IR panel shows: one text, or two with their diff."""

from dataclasses import dataclass
from itertools import zip_longest

import numpy as np
from numpy.typing import NDArray

from passbench.engine.ir.diff import Aliases, Diff, aliases_in, diff_files, diff_lines, diff_texts
from passbench.engine.ir.structure import constant_runs, in_long_runs
from passbench.engine.ir.text import NO_LINE, IrSource, IrText, Symbol
from passbench.engine.jobs.control import Control, Listener
from passbench.engine.jobs.worker import call

# Past this, a diff on a thread would hold up the window, and could not be cancelled.
_LINES_FOR_A_WORKER = 20_000
_CONTEXT_ROWS = _FEWEST_FOLDED = 3

# A text, and some of its lines in order.
Excerpt = tuple[IrText, list[int]]


@dataclass(frozen=True)
class IrComparison:
    after: IrText
    symbols: list[Symbol]
    before: IrText | None = None
    diff: Diff | None = None
    # For each line of `after`, whether it is in a run of constants.
    constants: NDArray[np.bool_] | None = None
    # If only excerpts are compared: for each row, whether it is outside them. Such a row counts as
    # unchanged, though its lines have nothing to do with each other.
    outside: NDArray[np.bool_] | None = None


def load_comparison(before: IrSource | None, after: IrSource, control: Control) -> IrComparison:
    text = IrText.read(after)
    if before is None:
        return IrComparison(text, text.symbols(), constants=constant_runs(text))
    old = IrText.read(before)
    if before == after:
        rows = np.arange(len(text), dtype=np.int32)
        diff = Diff(rows, rows, np.zeros(len(text), np.bool_), {})
    elif len(old) + len(text) > _LINES_FOR_A_WORKER:
        diff = call(diff_files, before, after, control=control)
    else:
        diff = diff_texts(old, text)
    return IrComparison(text, text.symbols(), old, diff, constant_runs(text))


def compare_excerpts(before: Excerpt | None, after: Excerpt, control: Control) -> IrComparison:
    """Their lines are aligned with each other, wherever in the texts they stand."""
    text, numbers = after
    symbols = text.symbols()
    if before is None:
        outside = np.ones(len(text), np.bool_)
        outside[numbers] = False
        return IrComparison(text, symbols, constants=constant_runs(text), outside=outside)
    old, old_numbers = before
    old_lines, new_lines = [*map(old.line, old_numbers)], [*map(text.line, numbers)]
    aliases = aliases_in(old), aliases_in(text)
    if len(old_lines) + len(new_lines) > _LINES_FOR_A_WORKER:
        inner = call(diff_excerpts, old_lines, new_lines, aliases, control=control)
    else:
        inner = diff_lines(old_lines, new_lines, aliases)
    diff, outside = _with_other_lines(inner, before, after)
    return IrComparison(text, symbols, old, diff, constant_runs(text), outside)


def diff_excerpts(
    emit: Listener, before: list[str], after: list[str], aliases: tuple[Aliases, Aliases]
) -> Diff:
    """A worker's task."""
    return diff_lines(before, after, aliases)


def _with_other_lines(
    inner: Diff, before: Excerpt, after: Excerpt
) -> tuple[Diff, NDArray[np.bool_]]:
    """The diff of two excerpts as one of the whole texts, and which of its rows are outside."""
    # NO_LINE picks the element that is appended.
    lefts = np.append(before[1], NO_LINE).astype(int)[inner.left].tolist()
    rights = np.append(after[1], NO_LINE).astype(int)[inner.right].tolist()
    rows: list[tuple[int, int]] = []
    inside = []
    next_i = next_j = 0
    for i, j in zip(lefts, rights, strict=True):
        rows += zip_longest(range(next_i, i), range(next_j, j), fillvalue=NO_LINE)
        inside.append(len(rows))
        rows.append((i, j))
        next_i, next_j = max(next_i, i + 1), max(next_j, j + 1)
    last_lines = range(next_i, len(before[0])), range(next_j, len(after[0]))
    rows += zip_longest(*last_lines, fillvalue=NO_LINE)
    left, right = np.array(rows, np.int32).reshape(-1, 2).T
    changed = np.zeros(len(rows), np.bool_)
    changed[inside] = inner.changed
    outside = np.ones(len(rows), np.bool_)
    outside[inside] = False
    rewired = {inside[row]: names for row, names in inner.rewired.items()}
    return Diff(left, right, changed, rewired, inner.aliases), outside


def foldable_rows(
    changed: NDArray[np.bool_], outside: NDArray[np.bool_] | None = None
) -> NDArray[np.bool_]:
    """The rows that are unchanged and not next to a change, in runs that are worth folding.

    Those `outside` the excerpts are not among them, and do not part a row from a change.
    """
    foldable = np.zeros(len(changed), np.bool_)
    if changed.any():
        inside = slice(None) if outside is None else ~outside
        foldable[inside] = in_long_runs(~_grown(changed[inside], _CONTEXT_ROWS), _FEWEST_FOLDED)
    return foldable


def _grown(mask: NDArray[np.bool_], rows: int) -> NDArray[np.bool_]:
    return np.convolve(mask, np.ones(2 * rows + 1))[rows:-rows] > 0
