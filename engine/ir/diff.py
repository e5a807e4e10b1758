"""Aligns two IR texts line by line.

One inserted op renumbers every later value, so lines are compared without their SSA names. Names
are then followed from their definitions, which still shows an op that uses another value.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest

import numpy as np
from numpy.typing import NDArray
from similar.difflib import SequenceMatcher

from passbench.engine.ir.pairing import Pair, Span, correspond, likest_pairs, op_of
from passbench.engine.ir.rewiring import Side, rewired_rows
from passbench.engine.ir.text import NO_LINE as NO_LINE, IrSource, IrText
from passbench.engine.jobs.control import Listener

_VALUE = re.compile(r"%[\w$.-]+")
# A constant is named after its value, as in %c4_0, and that much of its name is no numbering.
_CONSTANT = re.compile(r"(%(?:c|int)-?\d++)[\w$.-]+")
_OTHER_VALUE = re.compile(r"%(?!(?:c|int)-?\d)[\w$.-]+")
_BLOCK = re.compile(r"\^[\w$.-]+")
_ALIAS = re.compile(r"#(?:map|set)\d*\b")
_ALIAS_DEFINITION = re.compile(rf"^({_ALIAS.pattern}) = (.*)".encode(), re.MULTILINE)
_WORD = re.compile(r"[%^#][\w$.-]+|\w+|\s+|.")
_FILLER = re.compile(r"[^\w%]{0,3}")
_LONGEST_WORD_DIFF = 5000
# Weighing lines against each other takes about a microsecond a pair, and fifty a line.
_MOST_PAIRS_WEIGHED, _MOST_LINES_WEIGHED = 10_000, 3000

Aliases = Mapping[str, str]
_NO_ALIASES: tuple[Aliases, Aliases] = ({}, {})


@dataclass(frozen=True)
class Diff:
    """Row by row: the line on each side or NO_LINE, and whether the two differ.

    `rewired` has the rows that differ only in the values that they use: which of the line's SSA
    names, counted from 0. `aliases` has those of each side.
    """

    left: NDArray[np.int32]
    right: NDArray[np.int32]
    changed: NDArray[np.bool_]
    rewired: dict[int, tuple[int, ...]]
    aliases: tuple[Aliases, Aliases] = _NO_ALIASES


def diff_files(emit: Listener, before: IrSource, after: IrSource) -> Diff:
    return diff_texts(IrText.read(before), IrText.read(after))


def diff_texts(before: IrText, after: IrText) -> Diff:
    return diff_lines(before.lines(), after.lines(), (aliases_in(before), aliases_in(after)))


def aliases_in(text: IrText) -> Aliases:
    """What each of its maps and sets stands for."""
    # They are defined before the module.
    end = text.data.find(b"\nmodule ")
    found = _ALIAS_DEFINITION.findall(text.data, 0, end if end >= 0 else len(text.data))
    return {name.decode(): value.decode() for name, value in found}


def diff_lines(before: list[str], after: list[str], aliases: tuple[Aliases, Aliases]) -> Diff:
    old, new = ([*map(str.lstrip, lines)] for lines in (before, after))
    old_keys, new_keys = _keys(old, aliases[0]), _keys(new, aliases[1])
    runs = list(_aligned(old_keys, new_keys))
    in_gaps = sum(len(a) + len(b) for _, _, a, b in runs if a and b)
    pair = _paired_by_words if in_gaps <= _MOST_LINES_WEIGHED else _paired_by_op
    left, right = [], []
    for equal_old, equal_new, gap_old, gap_new in runs:
        for i, j in _rows_of_gap(pair, old, new, gap_old, gap_new):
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
    return Diff(old_lines, new_lines, differs, rewired, aliases)


def changed_words(
    old: str, new: str, rewired: Sequence[int] = (), aliases: tuple[Aliases, Aliases] = _NO_ALIASES
) -> tuple[list[Span], list[Span]]:
    """The columns that differ in two lines of one row. There are none unless they correspond."""
    edits = word_edits(old, new, rewired, aliases) or []
    return [a for a, _ in edits if a[0] < a[1]], [b for _, b in edits if b[0] < b[1]]


def word_edits(
    old: str, new: str, rewired: Sequence[int], aliases: tuple[Aliases, Aliases]
) -> list[tuple[Span, Span]] | None:
    """Each is a span of the old line and what the new one has there. Either may be empty.

    It is None if the lines correspond, but are too long to say where they differ.
    """
    if rewired:
        names = [list(_VALUE.finditer(line)) for line in (old, new)]
        return [(names[0][n].span(), names[1][n].span()) for n in rewired]
    if not correspond(old, new):
        return []
    if max(len(old), len(new)) > _LONGEST_WORD_DIFF:
        return None
    a, b = (list(_WORD.finditer(line, len(line) - len(line.lstrip()))) for line in (old, new))
    keys = _keys([word[0] for word in a], aliases[0]), _keys([word[0] for word in b], aliases[1])
    old_columns = [*(word.start() for word in a), len(old)]
    new_columns = [*(word.start() for word in b), len(new)]
    edits: list[tuple[Span, Span]] = []
    for tag, i1, i2, j1, j2 in _opcodes(*keys):
        if tag == "equal":
            continue
        old_start, new_start = old_columns[i1], new_columns[j1]
        # A comma or a space that both lines happen to have does not split a change.
        if edits and _FILLER.fullmatch(old, edits[-1][0][1], old_start):
            (old_start, _), (new_start, _) = edits.pop()
        edits.append(((old_start, old_columns[i2]), (new_start, new_columns[j2])))
    return edits


def _opcodes(old: list[str], new: list[str]) -> list[tuple[str, int, int, int, int]]:
    return list(SequenceMatcher(None, old, new, algorithm="patience").get_opcodes())


def _keys(lines: list[str], aliases: Aliases) -> list[str]:
    """Lines without what the printer chooses: the names of values, blocks and maps."""
    if not lines:
        return []
    text = _without_numbering("\n".join(lines))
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


def _rows_of_gap(
    pair: Callable[[list[str], list[str]], list[Pair]],
    old: list[str],
    new: list[str],
    a: range,
    b: range,
) -> Iterator[Pair]:
    """Lines that correspond get a row together. Those between them only share rows to save room."""
    has_choice = len(a) * len(b) > 1
    pairs = pair(old[a.start : a.stop], new[b.start : b.stop]) if has_choice else []
    next_i = next_j = 0
    for i, j in pairs:
        yield from zip_longest(a[next_i:i], b[next_j:j], fillvalue=NO_LINE)
        yield a[i], b[j]
        next_i, next_j = i + 1, j + 1
    yield from zip_longest(a[next_i:], b[next_j:], fillvalue=NO_LINE)


def _paired_by_words(old: list[str], new: list[str]) -> list[Pair]:
    is_small = len(old) * len(new) <= _MOST_PAIRS_WEIGHED
    return likest_pairs(old, new) if is_small else _paired_by_op(old, new)


def _paired_by_op(old: list[str], new: list[str]) -> list[Pair]:
    runs = _aligned([*map(op_of, old)], [*map(op_of, new)])
    return [pair for lefts, rights, _, _ in runs for pair in zip(lefts, rights, strict=True)]
