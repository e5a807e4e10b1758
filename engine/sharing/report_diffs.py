"""A step's diff as rows for a report, with the weights and the folders taken out."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from passbench.engine.ir.comparison import IrComparison, foldable_rows
from passbench.engine.ir.diff import changed_words
from passbench.engine.ir.private_text import Redactor, without_weights
from passbench.engine.ir.text import NO_LINE, IrText
from passbench.engine.ir.unified import unified

MOST_ROWS, _LONGEST_LINE = 300, 400


@dataclass(frozen=True)
class DiffRow:
    """`kind` is "old", "new", "same" or "gap". Every other one of the `pieces` has changed."""

    kind: str
    number: int | None
    pieces: tuple[str, ...]


def diff_rows(comparison: IrComparison, redacted: Redactor) -> tuple[list[DiffRow], int]:
    """The first rows, and how many changed lines there are beyond them."""
    line_of = partial(_line, redacted)
    before, diff = comparison.before or IrText(), comparison.diff
    if not diff:
        shown = range(min(len(comparison.after), MOST_ROWS))
        rows = [DiffRow("same", n + 1, (line_of(comparison.after, n),)) for n in shown]
        return rows, len(comparison.after) - len(rows)
    merged = unified(before, comparison.after, diff)
    changed = diff.changed[merged.rows]
    kept = np.flatnonzero(~foldable_rows(changed))
    rows = []
    for index, previous in zip(kept[:MOST_ROWS], [-1, *kept], strict=False):
        if index > previous + 1:
            rows.append(DiffRow("gap", None, (f"{index - previous - 1:,} unchanged lines",)))
        row, is_old = merged.rows[index], bool(merged.is_old[index])
        numbers = int(diff.left[row]), int(diff.right[row])
        line = line_of(merged.text, index)
        if not changed[index]:
            rows.append(DiffRow("same", numbers[1] + 1, (line,)))
            continue
        spans = []
        if NO_LINE not in numbers and row not in diff.rewired:
            pair = line_of(before, numbers[0]), line_of(comparison.after, numbers[1])
            spans = changed_words(*pair)[0 if is_old else 1]
        number = numbers[0 if is_old else 1] + 1
        rows.append(DiffRow("old" if is_old else "new", number, tuple(_cut(line, spans))))
    return rows, int(changed[kept[MOST_ROWS:]].sum())


def _line(redacted: Redactor, text: IrText, number: int) -> str:
    line = redacted(without_weights(text.line(number)))
    return line if len(line) <= _LONGEST_LINE else line[:_LONGEST_LINE] + "…"


def _cut(line: str, spans: list[tuple[int, int]]) -> Iterator[str]:
    done = 0
    for start, end in spans:
        yield from (line[done:start], line[start:end])
        done = end
    yield line[done:]
