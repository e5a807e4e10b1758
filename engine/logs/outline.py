"""What can be told of a dump without parsing it: its op, its symbols, and its ops by dialect.

The dump may be from any compiler, so no dialect is known here.
"""

import re
from collections import Counter
from dataclasses import dataclass

# An op and its symbol. An initializer has none, and is known by the global that it stores.
Landmark = tuple[bytes, bytes]

_SYMBOL = rb'@("[^"\n]*"|[\w$.-]+)'
_LANDMARK = re.compile(
    rb"\n( *+)(?:([a-z_][\w.]*+)(?: \w++)* " + _SYMBOL + rb"[^\n]*\{(?=\n)"
    rb'|"([\w.]++)"\(\) <\{[^\n]*sym_name = "([^"\n]*)"[^\n]*\{(?=\n)'
    rb"|(\w+\.global\.store[\w.]*) [^\n@]*" + _SYMBOL + rb")"
)
_OP = re.compile(rb'\s*(?:%[^=\n]*= )?"?([\w.]*)')
_DIALECT = re.compile(rb'\n *+(?:%[^=\n]*+= )?"?([a-z_]\w*+\.|module\b|return\b|call\b)')
_ALIAS_LINES = re.compile(rb"(?:[#!][^\n]*\n)*")
_BUILT_IN = {b"module": "builtin", b"return": "func", b"call": "func"}
MODULE = b"module"


@dataclass(frozen=True)
class Outline:
    """`depths` has the indent of each landmark. Those of functions come first."""

    op: bytes
    symbol: bytes
    depths: dict[Landmark, int]

    @staticmethod
    def of(text: bytes) -> "Outline":
        aliases = _ALIAS_LINES.match(text)
        assert aliases
        body, symbol = b"\n" + text[aliases.end() :], b""
        depths: dict[Landmark, int] = {}
        op = op_in(body[1:200])
        for found in _LANDMARK.finditer(body):
            landmark = _landmark_of(found)
            depths.setdefault(landmark, len(found[1]))
            if found.start() == 0:
                symbol = landmark[1]
        ranked = sorted(depths.items(), key=lambda item: _rank(item[0]))
        return Outline(op, symbol, dict(ranked))

    @property
    def title(self) -> str:
        return (self.op + (b" @" + self.symbol if self.symbol else b"")).decode()


def op_in(line: bytes) -> bytes:
    found = _OP.match(line)
    assert found
    return found[1].removeprefix(b"builtin.")


def landmark_in(line: bytes) -> Landmark | None:
    found = _LANDMARK.match(b"\n" + line + b"\n")
    return _landmark_of(found) if found else None


def op_counts(text: bytes) -> Counter[str]:
    counts: Counter[str] = Counter()
    for word, count in Counter(_DIALECT.findall(b"\n" + text)).items():
        counts[_BUILT_IN.get(word) or word[:-1].decode()] += count
    return counts


def _landmark_of(found: re.Match[bytes]) -> Landmark:
    op, symbol = (group for group in found.groups()[1:] if group is not None)
    # A function stays the same when a pass moves it to another dialect.
    return b"func" if op.endswith(b"func") else op, symbol


def _rank(landmark: Landmark) -> int:
    """Other symbols are less telling: each of IREE's kernels has a variant of the same name."""
    if landmark[0] == b"func":
        return 0
    return 2 if b".store" in landmark[0] else 1
