"""Loads what an IR panel shows: one text, or two with their diff."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from passbench.engine.ir.diff import Diff, diff_files, diff_texts
from passbench.engine.ir.structure import constant_runs, in_long_runs
from passbench.engine.ir.text import IrSource, IrText, Symbol
from passbench.engine.jobs.control import Control
from passbench.engine.jobs.worker import call

# Past this, a diff on a thread would hold up the window, and could not be cancelled.
_LINES_FOR_A_WORKER = 20_000
_CONTEXT_ROWS = _FEWEST_FOLDED = 3


@dataclass(frozen=True)
class IrComparison:
    after: IrText
    symbols: list[Symbol]
    before: IrText | None = None
    diff: Diff | None = None
    # For each line of `after`, whether it is in a run of constants.
    constants: NDArray[np.bool_] | None = None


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


def foldable_rows(changed: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The rows that are unchanged and not next to a change, in runs that are worth folding."""
    if not changed.any():
        return np.zeros(len(changed), np.bool_)
    return in_long_runs(~_grown(changed, _CONTEXT_ROWS), _FEWEST_FOLDED)


def _grown(mask: NDArray[np.bool_], rows: int) -> NDArray[np.bool_]:
    return np.convolve(mask, np.ones(2 * rows + 1))[rows:-rows] > 0
