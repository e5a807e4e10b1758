"""A step's diff as rows of text. A report's are few, with the weights and the folders taken out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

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
    """For a report: the first rows, and how many changed lines there are beyond them."""
    return first_rows(comparison, partial(_for_report, redacted), MOST_ROWS)


def first_rows(
    comparison: IrComparison, spelled: Callable[[str], str] = str, most: int | None = None
) -> tuple[list[DiffRow], int]:
    """Up to `most` lines as they are `spelled`, and how many changed ones there are beyond them."""
    before, after, diff = comparison.before or IrText(), comparison.after, comparison.diff
    outside = comparison.outside
    rows: list[DiffRow] = []
    if not diff:
        kept = np.arange(len(after)) if outside is None else np.flatnonzero(~outside)
        for index, previous in zip(kept[:most].tolist(), [-1, *kept], strict=False):
            rows += _gap(previous + 1, index, outside)
            rows.append(DiffRow("same", index + 1, (spelled(after.line(index)),)))
        return rows, len(kept) - len(kept[:most])
    merged = unified(before, after, diff)
    changed = diff.changed[merged.rows]
    outside = None if outside is None else outside[merged.rows]
    folded = foldable_rows(changed, outside)
    kept = np.flatnonzero(~folded if outside is None else ~(folded | outside))
    for index, previous in zip(kept[:most], [-1, *kept], strict=False):
        rows += _gap(previous + 1, index, outside)
        row, is_old = merged.rows[index], bool(merged.is_old[index])
        numbers = int(diff.left[row]), int(diff.right[row])
        line = spelled(merged.text.line(index))
        if not changed[index]:
            rows.append(DiffRow("same", numbers[1] + 1, (line,)))
            continue
        spans = []
        if NO_LINE not in numbers:
            whole = before.line(numbers[0]), after.line(numbers[1])
            old, new = map(spelled, whole)
            # Rewired values are known by their places, which a line that is cut may not have.
            if row not in diff.rewired or (old, new) == whole:
                rewired = diff.rewired.get(int(row), ())
                spans = changed_words(old, new, rewired, diff.aliases)[0 if is_old else 1]
        number = numbers[0 if is_old else 1] + 1
        rows.append(DiffRow("old" if is_old else "new", number, tuple(_cut(line, spans))))
    return rows, int(changed[kept].sum() - changed[kept[:most]].sum())


def _gap(start: int, end: int, outside: NDArray[np.bool_] | None) -> list[DiffRow]:
    """The row that stands for those from `start` to `end`, if there are any."""
    others = 0 if outside is None else int(outside[start:end].sum())
    unchanged = end - start - others
    parts = [f"{unchanged:,} unchanged lines"] if unchanged else []
    if others:
        parts.append("lines outside the layer")
    return [DiffRow("gap", None, (", and ".join(parts),))] if parts else []


def _for_report(redacted: Redactor, line: str) -> str:
    line = redacted(without_weights(line))
    return line if len(line) <= _LONGEST_LINE else line[:_LONGEST_LINE] + "…"


def _cut(line: str, spans: list[tuple[int, int]]) -> Iterator[str]:
    done = 0
    for start, end in spans:
        yield from (line[done:start], line[start:end])
        done = end
    yield line[done:]
