"""Finds the lines of a diff that read alike, and yet use other values.

Each use of an SSA name is followed to its latest definition. A text can have millions of names, so
they are held in arrays, with one element for each name in the order of the text.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from passbench.engine.ir.text import NO_LINE

Numbers = NDArray[np.int64]

_IN_NAME = np.array([chr(byte).isalnum() or chr(byte) in "_$.-" for byte in range(256)])
_HASH_FACTOR = 1_000_003


@dataclass(frozen=True)
class Side:
    """One text of a diff, without indents. `keys` has a hash for each line.

    `line_of_row` is NO_LINE in the rows where only the other side has a line.
    """

    lines: list[str]
    keys: Numbers
    line_of_row: Numbers


@dataclass(frozen=True)
class _Origins:
    """Where each name is defined: the row, its place among that row's definitions, and its key.

    `alone` says that the definition is its line's only name, as a constant's is. `paired` says
    that the other side has a line in its row. A name with no definition has the row NO_LINE.
    """

    row: Numbers
    place: Numbers
    key: Numbers
    alone: NDArray[np.bool_]
    paired: NDArray[np.bool_]

    def of(self, names: Numbers) -> "_Origins":
        return _Origins(*(column[names] for column in vars(self).values()))

    def match(self, other: "_Origins") -> NDArray[np.bool_]:
        # An op that has moved, or a constant of which there are several, is still the same.
        alike = (self.key == other.key) & (self.alone | ~(self.paired | other.paired))
        same: NDArray[np.bool_] = (self.place == other.place) & ((self.row == other.row) | alike)
        return same


def rewired_rows(left: Side, right: Side, rows: Numbers) -> dict[int, tuple[int, ...]]:
    """Of these rows with equal lines, those that use other values, and which of their names do."""
    first_left, left_origins = _origins_of(left, right)
    first_right, right_origins = _origins_of(right, left)
    old, new = left.line_of_row[rows], right.line_of_row[rows]
    counts = np.minimum(np.diff(first_left)[old], np.diff(first_right)[new])
    places = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    before = left_origins.of(np.repeat(first_left[old], counts) + places)
    after = right_origins.of(np.repeat(first_right[new], counts) + places)
    differs = ~before.match(after)
    rewired: dict[int, tuple[int, ...]] = {}
    found = zip(np.repeat(rows, counts)[differs].tolist(), places[differs].tolist(), strict=True)
    for row, place in found:
        rewired[row] = (*rewired.get(row, ()), place)
    return rewired


def _origins_of(side: Side, other: Side) -> tuple[Numbers, _Origins]:
    """The index of each line's first name, with one more for the end, and each name's origin."""
    names, line, defines = _names_in(side.lines)
    first = np.searchsorted(line, np.arange(len(side.lines) + 1))
    earlier_definitions: Numbers = np.cumsum(defines) - defines
    row = np.flatnonzero(side.line_of_row != NO_LINE)[line]
    as_definitions = _Origins(
        # The last element stands for no definition.
        np.append(row, NO_LINE),
        np.append(earlier_definitions - earlier_definitions[first[line]], 0),
        np.append(side.keys[line], NO_LINE),
        np.append(np.diff(first)[line] == 1, False),
        np.append(other.line_of_row[row] != NO_LINE, False),
    )
    return first, as_definitions.of(_latest_definitions(names, defines))


def _names_in(lines: list[str]) -> tuple[Numbers, Numbers, NDArray[np.bool_]]:
    """For each SSA name: a hash of its spelling, its line, and whether it is defined there."""
    # The padding lets every name be followed by two more bytes.
    text = np.frombuffer("\n".join([*lines, "  "]).encode(), np.uint8)
    starts = np.flatnonzero(text == ord("%"))
    starts = starts[_IN_NAME[text[starts + 1]]]
    ends, spellings = _scan_names(text, starts)
    line_starts = np.append(0, np.flatnonzero(text == ord("\n")) + 1)
    line = np.searchsorted(line_starts, starts, side="right") - 1

    # An op's results stand at the start of its line, before the first equals sign.
    equals = np.append(np.flatnonzero(text == ord("=")), len(text))
    results_end = equals[np.searchsorted(equals, line_starts)]
    has_results = (text[line_starts] == ord("%")) & (results_end < np.roll(line_starts, -1))
    is_result = has_results[line] & (ends < results_end[line])
    # An argument is followed by its type, or by its first value.
    has_type = (text[ends] == ord(":")) & (text[ends + 1] == ord(" "))
    has_value = (text[ends] == ord(" ")) & (text[ends + 1] == ord("="))
    return spellings, line, is_result | has_type | has_value


def _scan_names(text: NDArray[np.uint8], starts: Numbers) -> tuple[Numbers, Numbers]:
    """Where each name ends, and its hash. All names advance together, a byte at a time."""
    ends, hashes = starts + 1, np.zeros(len(starts), np.int64)
    unfinished = np.arange(len(starts))
    while len(unfinished):
        hashes[unfinished] = hashes[unfinished] * _HASH_FACTOR + text[ends[unfinished]]
        ends[unfinished] += 1
        unfinished = unfinished[_IN_NAME[text[ends[unfinished]]]]
    return ends, hashes


def _latest_definitions(names: Numbers, defines: NDArray[np.bool_]) -> Numbers:
    """For each name, the index of the last definition of its spelling so far, or -1."""
    by_spelling = np.argsort(names, kind="stable")
    sorted_names = names[by_spelling]
    latest = np.maximum.accumulate(np.where(defines[by_spelling], np.arange(len(names)), -1))
    found = (latest >= 0) & (sorted_names[latest] == sorted_names)
    definitions = np.empty_like(names)
    definitions[by_spelling] = np.where(found, by_spelling[latest], -1)
    return definitions
