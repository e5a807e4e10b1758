"""A line with the middle of each long attribute left out."""

import re
from collections.abc import Iterator, Sequence

from passbench.engine.ir.pairing import Span

MARK = "⋯"
_LONG, _KEPT = 80, 32
_STRING = r'"(?:[^"\\]++|\\.)*+"'
_OPENING = re.compile(rf"(?:#[\w.]+|dense|array|affine_map|affine_set|\()<|{_STRING}")
_BRACKET = re.compile(rf"{_STRING}|->|>=|<=|[<>]")


class ShortenedLine:
    """`text` is what is shown of `line`. Each of the `hidden` spans has become one MARK."""

    def __init__(self, line: str, hidden: Sequence[Span] = ()) -> None:
        self.line, self.hidden = line, hidden
        edges = [0, *(edge for span in hidden for edge in span), len(line)]
        self.text = MARK.join(line[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))

    def shown_index(self, column: int) -> int:
        """A hidden column is at its mark."""
        saved = 0
        for start, end in self.hidden:
            if column < end:
                return min(column, start) - saved
            saved += end - start - 1
        return column - saved

    def column_at(self, index: int) -> int:
        for start, end in self.hidden:
            if index > start:
                index += end - start - 1
        return index

    def hides(self, start: int, end: int) -> bool:
        return any(a < end and start < b for a, b in self.hidden)


def long_attributes(line: str, spared: Sequence[Span] = ()) -> list[Span]:
    """The spans to hide. An attribute that has any of the `spared` spans in it stays whole."""
    if len(line) <= _LONG:
        return []
    bodies = ((start + _KEPT, end) for start, end in _bodies(line) if end - start > _LONG)
    return [(a, b) for a, b in bodies if not any(c < b and a < d for c, d in spared)]


def _bodies(line: str) -> Iterator[Span]:
    """What stands between the brackets or quotes of each outermost attribute."""
    position = 0
    while opening := _OPENING.search(line, position):
        position = opening.end()
        if opening[0].startswith('"'):
            yield opening.start() + 1, position - 1
            continue
        depth = 1
        for bracket in _BRACKET.finditer(line, position):
            depth += (bracket[0] == "<") - (bracket[0] == ">")
            if not depth:
                yield position, bracket.start()
                position = bracket.end()
                break
        else:
            return
