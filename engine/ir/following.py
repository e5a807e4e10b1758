"""Follows one op from the IR on one side of a diff to the other."""

import re
from dataclasses import dataclass

import numpy as np

from passbench.engine.ir.comparison import IrComparison
from passbench.engine.ir.structure import op_end
from passbench.engine.ir.text import NO_LINE, IrText

_NAMES = re.compile(r"[%^#][\w$.#-]+")
_OP = re.compile(r'\s*(?:[^=({]*= )?"?([\w.]*)')


@dataclass(frozen=True)
class Followed:
    """`line` is None if no op of that kind has taken its place."""

    line: int | None
    changed: bool


def op_name(line: str) -> str:
    found = _OP.match(line)
    return found[1] if found else ""


def followed(comparison: IrComparison, line: int, *, backward: bool) -> Followed:
    """`line` is in the text before, or with `backward` in the text after.

    An op has changed if any of its lines has, also inside its regions.
    """
    diff, before = comparison.diff, comparison.before
    if not diff or not before:
        return Followed(None, True)
    sides = [(before, diff.left), (comparison.after, diff.right)]
    (here, own), (there, other) = reversed(sides) if backward else sides
    rows = np.flatnonzero(own != NO_LINE)
    first, last = rows[line], rows[op_end(here, line)]
    changed, partner = bool(diff.changed[first : last + 1].any()), int(other[first])
    if not diff.changed[first]:
        return Followed(partner, changed)
    # A diff shows an op that has moved as one that has gone and one that has come.
    gone = own[diff.changed & (own != NO_LINE)].tolist()
    come = other[diff.changed & (other != NO_LINE)].tolist()
    twins, moved = (_alike(here, line, *each) for each in ((here, gone), (there, come)))
    if partner in moved:
        return Followed(partner, True)
    if len(twins) == len(moved):
        return Followed(moved[twins.index(line)], True)
    is_same_op = partner != NO_LINE and op_name(there.line(partner)) == op_name(here.line(line))
    return Followed(partner if is_same_op else None, True)


def _alike(source: IrText, line: int, text: IrText, candidates: list[int]) -> list[int]:
    """Those that differ from the line only in their names."""
    name, key = op_name(source.line(line)), _NAMES.sub("", source.line(line)).strip()
    lines = ((number, text.line(number)) for number in candidates)
    return [n for n, each in lines if name in each and _NAMES.sub("", each).strip() == key]
