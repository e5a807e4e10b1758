"""Aligns two IR texts line by line.

One inserted op renumbers every later value, so lines are compared without their SSA names. Names
are then followed from their definitions, which still shows an op that uses another value.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from similar.difflib import SequenceMatcher

from passbench.engine.ir.text import IrText
from passbench.engine.jobs.control import Listener

NO_LINE = -1

_VALUE = re.compile(r"%[\w$.-]+")
# A constant is named after its value, as in %c4_0, and that much of its name is no numbering.
_RENUMBERED = re.compile(r"(%(?:c|int)-?\d+|[%^](?=[\w$.-]))[\w$.-]*")
_ALIAS = re.compile(r"#(?:map|set)\d*\b")
_OP_NAME = re.compile(r"[a-z_]\w*(?:\.\w+)+|(?<== )[A-Z]\w*")
_WORD = re.compile(r"[%^#][\w$.-]+|\w+|\s+|.")
_DEFINITION = re.compile(r"(?::\d+)? =|: ")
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


def diff_files(emit: Listener, before: Path, after: Path) -> Diff:
    return diff_texts(IrText.read(before), IrText.read(after))


def diff_texts(before: IrText, after: IrText) -> Diff:
    old, new = ([text.line(n) for n in range(len(text))] for text in (before, after))
    old_keys, new_keys = _keys(old), _keys(new)
    rows: list[Pair] = []
    for i, j, gap_old, gap_new in _aligned(old_keys, new_keys, range(len(old)), range(len(new))):
        rows += _paired_by_op(old, new, gap_old, gap_new)
        if i != NO_LINE:
            rows.append((i, j))
    changed = [NO_LINE in (i, j) or old_keys[i] != new_keys[j] for i, j in rows]
    rewired = _rewired(rows, changed, old, new, old_keys, new_keys)
    lines = np.array(rows, np.int32).reshape(-1, 2)
    differs = np.array(changed, np.bool_)
    differs[list(rewired)] = True
    return Diff(lines[:, 0], lines[:, 1], differs, rewired)


def changed_words(old: str, new: str, rewired: Sequence[int] = ()) -> tuple[list[Span], list[Span]]:
    """The columns that differ in two lines of one row."""
    if rewired:
        names = [list(_VALUE.finditer(line)) for line in (old, new)]
        return [names[0][n].span() for n in rewired], [names[1][n].span() for n in rewired]
    if max(len(old), len(new)) > _LONGEST_WORD_DIFF:
        return [], []
    a, b = (list(_WORD.finditer(line, len(line) - len(line.lstrip()))) for line in (old, new))
    keys = ([_RENUMBERED.sub(r"\1", word[0]) for word in words] for words in (a, b))
    edits = [opcode[1:] for opcode in _opcodes(*keys) if opcode[0] != "equal"]
    return (
        [(a[start].start(), a[end - 1].end()) for start, end, _, _ in edits if start < end],
        [(b[start].start(), b[end - 1].end()) for _, _, start, end in edits if start < end],
    )


def _opcodes(old: list[str], new: list[str]) -> list[tuple[str, int, int, int, int]]:
    return list(SequenceMatcher(None, old, new, algorithm="patience").get_opcodes())


def _keys(lines: list[str]) -> list[str]:
    """Lines without what the printer chooses: indents, and names of values, blocks and maps."""
    aliases = dict(line.split(" = ", 1) for line in lines if _ALIAS.match(line) and " = " in line)
    keys = (_RENUMBERED.sub(r"\1", line.lstrip()) for line in lines)
    return [_ALIAS.sub(lambda m: aliases.get(m[0], m[0]), k) if "#" in k else k for k in keys]


def _aligned(
    old: Sequence[str] | dict[int, str], new: Sequence[str] | dict[int, str], a: range, b: range
) -> Iterator[tuple[int, int, range, range]]:
    """Each pair of equal lines with the gaps before it, then NO_LINE with the last gaps."""
    # Lines that only one side has cannot match, and they are what makes Myers's algorithm slow.
    shared = {old[i] for i in a} & {new[j] for j in b}
    lefts, rights = [i for i in a if old[i] in shared], [j for j in b if new[j] in shared]
    opcodes = _opcodes([old[i] for i in lefts], [new[j] for j in rights])
    next_i, next_j = a.start, b.start
    for tag, i1, i2, j1, j2 in opcodes:
        if tag == "equal":
            for i, j in zip(lefts[i1:i2], rights[j1:j2], strict=True):
                yield i, j, range(next_i, i), range(next_j, j)
                next_i, next_j = i + 1, j + 1
    yield NO_LINE, NO_LINE, range(next_i, a.stop), range(next_j, b.stop)


def _paired_by_op(old: list[str], new: list[str], a: range, b: range) -> Iterator[Pair]:
    """Within a changed block, put ops of the same kind side by side."""
    if not a or not b:
        yield from zip_longest(a, b, fillvalue=NO_LINE)
        return
    ops = [
        {n: match[0] if (match := _OP_NAME.search(lines[n])) else "" for n in numbers}
        for lines, numbers in ((old, a), (new, b))
    ]
    for i, j, gap_old, gap_new in _aligned(ops[0], ops[1], a, b):
        yield from zip_longest(gap_old, gap_new, fillvalue=NO_LINE)
        if i != NO_LINE:
            yield i, j


def _rewired(
    rows: list[Pair],
    changed: list[bool],
    old: list[str],
    new: list[str],
    old_keys: list[str],
    new_keys: list[str],
) -> dict[int, tuple[int, ...]]:
    left, right = _Values(old, old_keys), _Values(new, new_keys)
    rewired = {}
    for row, (i, j) in enumerate(rows):
        pairs = zip(left.read(i, row, j), right.read(j, row, i), strict=False)
        differing = tuple(n for n, (a, b) in enumerate(pairs) if not a.matches(b))
        if differing and not changed[row]:
            rewired[row] = differing
    return rewired


@dataclass(frozen=True, slots=True)
class _Origin:
    """Where a value is defined: the row, its place among the row's definitions, and the line."""

    row: int = NO_LINE
    place: int = 0
    key: str = ""
    paired: bool = False

    def matches(self, other: "_Origin") -> bool:
        if (self.row, self.place) == (other.row, other.place):
            return True
        # An op that has moved, or a constant of which there are several, is still the same.
        alike = (self.key, self.place) == (other.key, other.place)
        return alike and (self.key.count("%") == 1 or not (self.paired or other.paired))


class _Values:
    """The latest definition of each SSA name on one side."""

    def __init__(self, lines: list[str], keys: list[str]) -> None:
        self._lines, self._keys = lines, keys
        self._origins: dict[str, _Origin] = {}

    def read(self, number: int, row: int, partner: int) -> list[_Origin]:
        if number == NO_LINE:
            return []
        line, key, origins, place = self._lines[number], self._keys[number], [], 0
        results_end = line.find(" = ") if key.startswith("%") else 0
        for name in _VALUE.finditer(line):
            if name.end() <= results_end or _DEFINITION.match(line, name.end()):
                self._origins[name[0]] = _Origin(row, place, key, partner != NO_LINE)
                place += 1
            origins.append(self._origins.get(name[0]) or _Origin())
        return origins
