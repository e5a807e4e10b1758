"""Puts together IR that a log does not have in one piece.

A pass on a function prints only that function. So the function before it may have to be cut out
of an earlier dump of the module, and the module before a later pass needs it pasted back in.
"""

import functools
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from passbench.engine.logs.dumps import Excerpt
from passbench.engine.logs.outline import Landmark, landmark_in, op_in

_ALIAS = re.compile(rb"[#!][\w.]+")
_DEFINITION = re.compile(rb"([#!][\w.]+) = (.*)")
# Where an op's syntax implies an attribute's name, only an alias or its body is printed.
_ATTRIBUTE_NAME = re.compile(rb"[#!][\w.]+(?=<)")


@dataclass(frozen=True, slots=True)
class Place:
    """The innermost op of this kind that has the landmark."""

    op: bytes
    landmark: Landmark


@dataclass(frozen=True, slots=True)
class Spliced:
    """The op at `focus` in `base`, or all of it, with each of `patches` in its place.

    Only a whole module is printed with aliases. The result is spelled like the dump `like`, so
    that a diff with that shows no change of spelling.
    """

    base: Excerpt
    focus: Place | None
    patches: tuple[tuple[Place, Excerpt], ...]
    like: Excerpt

    def lines(self) -> list[bytes]:
        """With no aliases. Empty if `base` has no such op."""
        base = _parsed(self.base)
        return _patched(_Parsed(base.op_at(self.focus)) if self.focus else base, self.patches)

    def read(self) -> bytes:
        return _spelled_like(self.lines(), self.like.read())


def same_ir(lines: list[bytes], text: bytes) -> bool:
    """Whether lines without aliases say what this dump does."""
    theirs = _without_aliases(text)[0]
    return lines == theirs or _plain(b"\n".join(lines)) == _plain(b"\n".join(theirs))


class _Parsed:
    def __init__(self, lines: list[bytes]) -> None:
        self.lines = lines

    @functools.cached_property
    def spans(self) -> dict[Place, tuple[int, int]]:
        spans: dict[Place, tuple[int, int]] = {}
        opened: list[int] = []
        inside: dict[int, list[Landmark]] = defaultdict(list)
        for number, line in enumerate(self.lines):
            opens, closes = line.endswith(b"{"), line.lstrip().startswith(b"}")
            if opens and not closes:
                opened.append(number)
            elif closes and not opens and opened:
                start = opened.pop()
                for landmark in inside.pop(start, ()):
                    spans.setdefault(Place(op_in(self.lines[start]), landmark), (start, number + 1))
            if (b"@" in line or b"sym_name" in line) and (found := landmark_in(line)):
                for start in opened:
                    inside[start].append(found)
        return spans

    def op_at(self, place: Place) -> list[bytes]:
        start, end = self.spans.get(place, (0, 0))
        return [line[_indent(self.lines[start]) :] for line in self.lines[start:end]]


def _patched(whole: _Parsed, patches: Sequence[tuple[Place, Excerpt]]) -> list[bytes]:
    """The outermost ops go in first. Later dumps of the ops inside them then go into those."""
    if not patches:
        return whole.lines
    found = [(whole.spans[patch[0]], patch) for patch in patches if patch[0] in whole.spans]
    lines: list[bytes] = []
    done, waiting = 0, set(patches)
    for (start, end), patch in sorted(found, key=lambda each: each[0]):
        if start >= done:
            indent = b" " * _indent(whole.lines[start])
            lines += whole.lines[done:start]
            lines += [indent + line for line in _without_aliases(patch[1].read())[0]]
            done = end
            waiting.remove(patch)
    lines += whole.lines[done:]
    return _patched(_Parsed(lines), [p for p in patches if p in waiting]) if found else lines


@functools.lru_cache(maxsize=2)
def _parsed(excerpt: Excerpt) -> _Parsed:
    return _Parsed(_without_aliases(excerpt.read())[0])


def _without_aliases(text: bytes) -> tuple[list[bytes], dict[bytes, bytes]]:
    """The lines with each alias spelled out, and the aliases' values."""
    values: dict[bytes, bytes] = {}

    def spelled_out(line: bytes) -> bytes:
        return _ALIAS.sub(lambda alias: values.get(alias[0], alias[0]), line)

    lines = []
    for line in text.split(b"\n")[:-1]:
        if line[:1] in (b"#", b"!") and (defined := _DEFINITION.fullmatch(line)):
            values[defined[1]] = spelled_out(defined[2])
        else:
            lines.append(line)
    return spelled_out(b"\n".join(lines)).split(b"\n") if values else lines, values


def _spelled_like(lines: list[bytes], model: bytes) -> bytes:
    expanded, values = _without_aliases(model)
    own = model.split(b"\n")[:-1]
    is_definition = [bool(_DEFINITION.fullmatch(line)) for line in own]
    body = [line for line, defines in zip(own, is_definition, strict=True) if not defines]
    spellings = dict(zip(map(_plain, expanded), body, strict=True))
    names = {value: name for name, value in values.items()}
    known = re.compile(b"|".join(map(re.escape, sorted(names, key=len, reverse=True))) or b"(?!)")
    spelled = [
        spellings.get(_plain(line)) or known.sub(lambda value: names[value[0]], line)
        for line in lines
    ]
    first = is_definition.index(False) if body else 0
    return b"\n".join([*own[:first], *spelled, *own[first + len(body) :], b""])


def _plain(text: bytes) -> bytes:
    return _ATTRIBUTE_NAME.sub(b"", text).replace(b"builtin.module", b"module")


def _indent(line: bytes) -> int:
    return len(line) - len(line.lstrip())
