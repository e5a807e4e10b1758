"""Aligns two IR texts line by line.

One inserted op renumbers every later value, so lines are compared without their SSA names. Names
are then followed from their definitions, which still shows an op that uses another value.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest

import numpy as np
from numpy.typing import NDArray
from similar.difflib import SequenceMatcher

from passbench.engine.ir.rewiring import Side, rewired_rows
from passbench.engine.ir.text import NO_LINE as NO_LINE, IrSource, IrText
from passbench.engine.jobs.control import Listener

_VALUE = re.compile(r"%[\w$.-]+")
# A constant is named after its value, as in %c4_0, and that much of its name is no numbering.
_CONSTANT = re.compile(r"(%(?:c|int)-?\d++)[\w$.-]+")
_OTHER_VALUE = re.compile(r"%(?!(?:c|int)-?\d)[\w$.-]+")
_BLOCK = re.compile(r"\^[\w$.-]+")
_ALIAS = re.compile(r"#(?:map|set)\d*\b")
_ALIAS_DEFINITION = re.compile(rf"\n({_ALIAS.pattern}) = (.*)")
_OP_NAME = re.compile(r"[a-z_]\w*(?:\.\w+)+|(?<== )[A-Z]\w*")
_WORD = re.compile(r"[%^#][\w$.-]+|\w+|\s+|.")
_LONGEST_WORD_DIFF = 5000

Pair = tuple[int, int]
Span = tuple[int, int]


@dataclass(frozen=True)
class Diff:
    """Row by row: the line on each side or NO_LINE, and whether the two differ.

    `rewired` has the rows that differ only in the values that they use: which of the line's SSA
    names, counted from 0.
    """

    left: NDArray[np.int32]
    right: NDArray[np.int32]
    changed: NDArray[np.bool_]
    rewired: dict[int, tuple[int, ...]]


def diff_files(emit: Listener, before: IrSource, after: IrSource) -> Diff:
    return diff_texts(IrText.read(before), IrText.read(after))


def diff_texts(before: IrText, after: IrText) -> Diff:
    old, new = ([*map(str.lstrip, text.lines())] for text in (before, after))
    old_keys, new_keys = _keys(old), _keys(new)
    left, right = [], []
    for equal_old, equal_new, gap_old, gap_new in _aligned(old_keys, new_keys):
        for i, j in _paired_by_op(old, new, gap_old, gap_new):
            left.append(i)
            right.append(j)
        left += equal_old
        right += equal_new
    sides = [
        Side(lines, np.fromiter(map(hash, keys), np.int64, len(keys)), np.array(rows, np.int64))
        for lines, keys, rows in ((old, old_keys, left), (new, new_keys, right))
    ]
    # NO_LINE picks the element that is appended, and Python gives no text that hash.
    old_key, new_key = (np.append(side.keys, -1)[side.line_of_row] for side in sides)
    differs = old_key != new_key
    rewired = rewired_rows(sides[0], sides[1], np.flatnonzero(~differs))
    differs[list(rewired)] = True
    old_lines, new_lines = (side.line_of_row.astype(np.int32) for side in sides)
    return Diff(old_lines, new_lines, differs, rewired)


def changed_words(old: str, new: str, rewired: Sequence[int] = ()) -> tuple[list[Span], list[Span]]:
    """The columns that differ in two lines of one row."""
    if rewired:
        names = [list(_VALUE.finditer(line)) for line in (old, new)]
        return [names[0][n].span() for n in rewired], [names[1][n].span() for n in rewired]
    if max(len(old), len(new)) > _LONGEST_WORD_DIFF:
        return [], []
    a, b = (list(_WORD.finditer(line, len(line) - len(line.lstrip()))) for line in (old, new))
    keys = ([_without_numbering(word[0]) for word in words] for words in (a, b))
    edits = [opcode[1:] for opcode in _opcodes(*keys) if opcode[0] != "equal"]
    return (
        [(a[start].start(), a[end - 1].end()) for start, end, _, _ in edits if start < end],
        [(b[start].start(), b[end - 1].end()) for _, _, start, end in edits if start < end],
    )


def _opcodes(old: list[str], new: list[str]) -> list[tuple[str, int, int, int, int]]:
    return list(SequenceMatcher(None, old, new, algorithm="patience").get_opcodes())


def _keys(lines: list[str]) -> list[str]:
    """Lines without what the printer chooses: the names of values, blocks and maps."""
    if not lines:
        return []
    text = _without_numbering("\n".join(lines))
    aliases = dict(_ALIAS_DEFINITION.findall(f"\n{text}"))
    return _ALIAS.sub(lambda alias: aliases.get(alias[0], alias[0]), text).split("\n")


def _without_numbering(text: str) -> str:
    # One pattern for all three would take twice as long.
    return _BLOCK.sub("^", _CONSTANT.sub(r"\1", _OTHER_VALUE.sub("%", text)))


def _aligned(old: list[str], new: list[str]) -> Iterator[tuple[range, range, range, range]]:
    """Each run of equal lines on the two sides, and the gaps before it. The last run is empty."""
    # Lines that only one side has cannot match, and they are what makes Myers's algorithm slow.
    shared = set(old) & set(new)
    lefts, rights = ([n for n, key in enumerate(side) if key in shared] for side in (old, new))
    next_i = next_j = 0
    for tag, i1, i2, j1, j2 in _opcodes([old[i] for i in lefts], [new[j] for j in rights]):
        for i, j, length in _runs(lefts[i1:i2], rights[j1:j2]) if tag == "equal" else ():
            yield range(i, i + length), range(j, j + length), range(next_i, i), range(next_j, j)
            next_i, next_j = i + length, j + length
    yield range(0), range(0), range(next_i, len(old)), range(next_j, len(new))


def _runs(lefts: list[int], rights: list[int]) -> Iterator[tuple[int, int, int]]:
    """Cut paired lines where either side skips one. A run is its two first lines and its length."""
    skips = np.flatnonzero((np.diff(lefts) > 1) | (np.diff(rights) > 1)) + 1
    for start, end in pairwise((0, *skips.tolist(), len(lefts))):
        yield lefts[start], rights[start], end - start


def _paired_by_op(old: list[str], new: list[str], a: range, b: range) -> Iterator[Pair]:
    """Within a changed block, put ops of the same kind side by side."""
    if not a or not b:
        yield from zip_longest(a, b, fillvalue=NO_LINE)
        return
    ops = (
        [match[0] if (match := _OP_NAME.search(lines[n])) else "" for n in numbers]
        for lines, numbers in ((old, a), (new, b))
    )
    for equal_old, equal_new, gap_old, gap_new in _aligned(*ops):
        yield from zip_longest((a[n] for n in gap_old), (b[n] for n in gap_new), fillvalue=NO_LINE)
        yield from ((a[i], b[j]) for i, j in zip(equal_old, equal_new, strict=True))
