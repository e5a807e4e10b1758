"""Leaves out unchanged words of a diff's line, so that its op, callee and changes fit in a pane."""

import re
from collections.abc import Sequence
from itertools import pairwise

from passbench.engine.ir.long_attributes import ShortenedLine, long_attributes
from passbench.engine.ir.pairing import Span, op_span

# How many characters stay on each side of a change: the first of these with which all fits.
_CONTEXTS = (40, 24, 14, 8, 3)
_START_KEPT = 10
_FEWEST_HIDDEN = 6
# A change that is longer only has to start in view.
_CHANGE_IN_VIEW = 16
_WORD_GOES_ON = re.compile(r"(?<=[\w%#@!])\w{1,8}\b")
# Of a kernel's name, or another callee's, what tells it from the others.
_CALLEE = re.compile(r"::@(?:[\w$.]*?_(?=dispatch_\d))?([\w$.-]{1,20})|call @([\w$.-]{1,20})")

ChangedLine = tuple[str, Sequence[Span]]


def shortened_alike(lines: Sequence[ChangedLine], width: int) -> list[ShortenedLine]:
    """A line, or both lines of a row, each with the spans at which it has changed."""
    kept = [_kept_spans(line, changes) for line, changes in lines]
    forms = [[ShortenedLine(line, long_attributes(line, changes)) for line, changes in lines]]
    last_changes = [spans[-1] for spans in kept]
    if _fit(forms[0], last_changes, width):
        return forms[0]
    for context in _CONTEXTS:
        forms.append(
            [_shortened(line, own, context) for (line, _), own in zip(lines, kept, strict=True)]
        )
    first_changes = [
        changes[0] if changes else last
        for (_, changes), last in zip(lines, last_changes, strict=True)
    ]
    # Where not all can be in view, the first is, and the line stays readable.
    for wanted, candidates in ((last_changes, forms[:-1]), (first_changes, forms)):
        for form in candidates:
            if _fit(form, wanted, width):
                return form
    return forms[-1]


def _kept_spans(line: str, changes: Sequence[Span]) -> list[Span]:
    start = len(line) - len(line.lstrip()) + _START_KEPT
    spans = [(0, min(start, len(line))), *changes]
    if op := op_span(line):
        spans.append(op)
    if callee := _CALLEE.search(line):
        spans.append(callee.span(1 if callee[1] else 2))
    return _merged(spans)


def _fit(lines: list[ShortenedLine], spans: list[Span], width: int) -> bool:
    return all(
        line.shown_index(min(end, start + _CHANGE_IN_VIEW)) <= width
        for line, (start, end) in zip(lines, spans, strict=True)
    )


def _shortened(line: str, kept: list[Span], context: int) -> ShortenedLine:
    hidden = long_attributes(line, kept)
    for (_, start), (end, _) in pairwise(kept):
        # What leads up to a change says more about it than what follows.
        first, last = _word_end(line, start + context // 3), _word_end(line, end - context)
        if min(last, end) - first >= _FEWEST_HIDDEN:
            hidden.append((first, min(last, end)))
    return ShortenedLine(line, _merged(hidden))


def _word_end(line: str, column: int) -> int:
    rest = _WORD_GOES_ON.match(line, max(column, 0))
    return rest.end() if rest else column


def _merged(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged
