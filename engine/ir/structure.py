"""The regions of printed IR, and its runs of constants. Both are read from the layout alone."""

import re

import numpy as np
from numpy.typing import NDArray

from passbench.engine.ir.text import IrText

_CONSTANT = re.compile(
    rb"= (?:arith\.constant|torch\.constant\.|torch\.vtensor\.literal|\"?tosa\.const"
    rb"|\"?stablehlo\.constant|llvm\.mlir\.constant|vm\.const\.|spirv\.Constant|Constant <)"
)
_FEWEST_CONSTANTS = 4


def opens_region(line: str) -> bool:
    return line.endswith("{")


def region_end(text: IrText, line: int) -> int:
    """The line that closes the region which this one opens, or `line` if it opens none."""
    opening = text.line(line)
    if not opens_region(opening):
        return line
    indent = opening[: len(opening) - len(opening.lstrip())]
    found = text.data.find(f"\n{indent}}}".encode(), text.start_of(line))
    return text.line_at(found + 1) if found >= 0 else len(text) - 1


def op_end(text: IrText, line: int) -> int:
    """The last line of the op that starts here. It may have several regions."""
    while (end := region_end(text, line)) > line:
        line = end
    return line


def enclosing_region(text: IrText, line: int) -> int | None:
    """The line that opens the innermost region around this one."""
    depth = _indent(text.line(line))
    for number in reversed(range(line)):
        if opens_region(above := text.line(number)) and _indent(above) <= depth:
            if region_end(text, number) >= line:
                return number
            depth = _indent(above)
    return None


def constant_runs(text: IrText) -> NDArray[np.bool_]:
    """For each line, whether it is one of several constants in a row."""
    starts = [match.start() for match in text.scan(_CONSTANT)]
    marks = np.zeros(len(text), np.bool_)
    marks[text.lines_at(starts)] = True
    return in_long_runs(marks, _FEWEST_CONSTANTS)


def in_long_runs(mask: NDArray[np.bool_], shortest: int) -> NDArray[np.bool_]:
    """The mask without its runs of fewer than `shortest` elements."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    lengths = edges[1::2] - edges[::2]
    kept = np.zeros(len(mask), np.bool_)
    kept[mask] = np.repeat(lengths >= shortest, lengths)
    return kept


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
