"""Says which changed lines are the same line before and after, by their ops and their words."""

import re
from collections.abc import Sequence

import numpy as np

Pair = tuple[int, int]
Span = tuple[int, int]

# torch-mlir spells every op of ONNX as a `torch.operator` with a name.
_OP_NAME = re.compile(
    r'torch\.operator "[\w.]+"|(?<![\w%#!@$.])[a-z_]\w*+(?:\.\w+)+|(?<== )[A-Z]\w*(?= [(<]|$)'
)
# An ONNX node's name and its results, which may have dots in them.
_ONNX_RESULTS = re.compile(r'\s*+(?:\[(?:"[^"]*"|[^\]]*)\] )?(?:"[^"]*+"|[\w.]++|, ?)++ = ')
_WORD = re.compile(r"[%^#][\w$.-]+|(\w+)")
_COLUMNS_READ = 2000
# Of the shorter line's words if both have one op, since a pass may add any number of attributes.
# Otherwise of both lines' words.
_SHARE_OF_ONE_OP, _SHARE_OF_TWO_OPS = 0.5, 0.6


def op_span(line: str) -> Span | None:
    """Where the line names its op."""
    results = _ONNX_RESULTS.match(line, 0, _COLUMNS_READ)
    found = _OP_NAME.search(line, results.end() if results else 0, _COLUMNS_READ)
    return found.span() if found else None


def op_of(line: str) -> str:
    span = op_span(line)
    return line[span[0] : span[1]] if span else ""


def correspond(old: str, new: str) -> bool:
    return _Words(old).likeness(_Words(new)) > 0


def likest_pairs(old: Sequence[str], new: Sequence[str]) -> list[Pair]:
    """The indexes of lines that correspond, in order, chosen so that they are most alike in all."""
    new_words = [_Words(line) for line in new]
    # The best sum for the first lines of each side.
    best = np.zeros((len(old) + 1, len(new) + 1))
    for i, words in enumerate(map(_Words, old)):
        if_paired = best[i, :-1] + [words.likeness(other) for other in new_words]
        best[i + 1, 1:] = np.maximum.accumulate(np.maximum(best[i, 1:], if_paired))
    pairs = []
    i, j = len(old), len(new)
    while i and j:
        if best[i, j] == best[i - 1, j]:
            i -= 1
        elif best[i, j] == best[i, j - 1]:
            j -= 1
        else:
            i, j = i - 1, j - 1
            pairs.append((i, j))
    return pairs[::-1]


class _Words:
    """Those of a line, without the names that the printer has chosen."""

    def __init__(self, line: str) -> None:
        self._op = op_of(line)
        self._start = line.lstrip()[:1]
        self._words = set(_WORD.findall(line, 0, _COLUMNS_READ)) - {""}

    def likeness(self, other: "_Words") -> float:
        """Above 0 if the lines correspond. It is higher for one op than for two."""
        sizes = len(self._words), len(other._words)
        shared = len(self._words & other._words)
        of_both = 2 * shared / max(sum(sizes), 1)
        if bool(self._op) != bool(other._op) and not self._is_named_like(other):
            # A line that only goes on with an op shares nothing but types with another op.
            return 0
        if self._op != other._op:
            return of_both if of_both >= _SHARE_OF_TWO_OPS else 0
        if not self._op and self._start == other._start and self._start in "}^":
            # The end of a region, or the label of a block.
            return 1 + of_both
        return 1 + of_both if shared and shared >= _SHARE_OF_ONE_OP * min(sizes) else 0

    def _is_named_like(self, other: "_Words") -> bool:
        """An op may be printed without its dialect, as `return` and `call` are."""
        plain = other if self._op else self
        return (self._op or other._op).rpartition(".")[2] in plain._words
