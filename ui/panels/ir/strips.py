"""Cuts a row into the strips that it takes on screen: one, or several if it is wrapped."""

from dataclasses import dataclass

from passbench.ui.panels.ir.code_rows import ShownLine

_HANGING_INDENT = 4


@dataclass(frozen=True)
class Strip:
    """It has the cells from `first` to `last`, after an `indent`. `number` counts in its row."""

    row: int
    number: int
    first: int
    last: int
    indent: int = 0


def wrapped(row: int, line: ShownLine, width: int) -> list[Strip]:
    """Breaks come after a space, unless that would leave half of a strip empty."""
    text, columns = line.short.text, line.columns
    hanging = min(columns.cell_of(len(text) - len(text.lstrip())) + _HANGING_INDENT, width // 3)
    strips: list[Strip] = []
    start = 0
    while True:
        indent, first = hanging if strips else 0, columns.cell_of(start)
        end = max(columns.index_at(first + width - indent), start + 1)
        if end >= len(text):
            return [*strips, Strip(row, len(strips), first, first + width - indent, indent)]
        end = text.rfind(" ", (start + end) // 2, end) + 1 or end
        strips.append(Strip(row, len(strips), first, columns.cell_of(end), indent))
        start = end
