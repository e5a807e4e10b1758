"""Finds where a value, block, symbol or alias is defined and used, in MLIR or in ONNX text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from passbench.engine.ir.structure import enclosing_region, region_end
from passbench.engine.ir.text import IrText, Position

_NAME = re.compile(r'[%^@#!](?:"[^"]*"|[\w$.-]+)')
_ONNX_NAME = re.compile(r'"(?:[^"\\]|\\.)*"|[A-Za-z_]\w*')
_ONNX_START = re.compile(rb"<\s+ir_version")
_DEFINES_SYMBOL = re.compile(
    r"\s*(?:module|define|declare|[\w.]*\.(?:func|global(?:\.[fi]\d+|\.ref)?|module|executable"
    r"|export|variant|binary|rodata|import|named_sequence|pattern))(?: [\w.]+)* "
)
# The rest of a list of loop variables, as in `scf.forall (%i, %j) in`.
_LOOP_VARIABLES = re.compile(r"(?:, %[\w$.-]+)*\) (?:in|=) ")
# More would be of no use on screen, and would hold up the window.
_MOST_PLACES = 5000


@dataclass(frozen=True)
class Occurrences:
    """Where `name` stands for one thing, in order. The definition is among the `places`."""

    name: str
    definition: Position | None
    places: tuple[Position, ...]

    @property
    def uses(self) -> int:
        return len(self.places) - (self.definition is not None)


def occurrences(text: IrText, at: Position) -> Occurrences | None:
    """Of the name at this position, if there is one."""
    is_onnx = bool(_ONNX_START.match(text.data))
    names = (_ONNX_NAME if is_onnx else _NAME).finditer(text.line(at.line))
    found = next((name for name in names if name.start() <= at.column < name.end()), None)
    if not found:
        return None
    name, here = found[0], Position(at.line, found.start())
    if is_onnx:
        return _in_onnx(text, name)
    if name[0] == "%":
        return _of_value(text, name, here)
    return _of_block(text, name, here) if name[0] == "^" else _of_global(text, name, here)


def defines_value(line: str, start: int, end: int) -> bool:
    """Whether the value that is named between these columns is a result or an argument there."""
    is_argument = line.startswith((": ", " = "), end) or _LOOP_VARIABLES.match(line, end)
    return bool(is_argument) or _is_result(line, start)


def result_number(line: str, column: int) -> int | None:
    """Which of its op's results the name that is defined here starts at. None for an argument."""
    if not _is_result(line, column):
        return None
    groups = re.findall(r"%[\w$.-]+(?::(\d+))?", line[:column])
    return sum(int(count or 1) for count in groups)


def _of_value(text: IrText, name: str, here: Position) -> Occurrences:
    """Sibling regions use the same names, so a name's uses end at its next definition."""
    before = []
    definition = here if _is_definition(text, name, here) else None
    for place in () if definition else _places(text, name, here, backward=True):
        before.append(place)
        if _is_definition(text, name, place):
            definition = place
            break
    after = [here]
    for place in _places(text, name, Position(here.line, here.column + 1)):
        if _is_definition(text, name, place):
            break
        after.append(place)
    return Occurrences(name, definition, (*reversed(before), *after))


def _is_definition(text: IrText, name: str, place: Position) -> bool:
    return defines_value(text.line(place.line), place.column, place.column + len(name))


def _is_result(line: str, column: int) -> bool:
    return line.lstrip().startswith("%") and column < line.find(" = ")


def _of_block(text: IrText, name: str, here: Position) -> Occurrences:
    first = enclosing_region(text, here.line) or 0
    last, indent = region_end(text, first), _margin(text.line(first))
    places = []
    for place in _places(text, name, Position(first, 0)):
        if place.line > last:
            break
        # A label stands at its region's margin, and a branch one level in.
        if _margin(text.line(place.line)) <= indent + 2:
            places.append(place)
    labels = (place for place in places if place.column == _margin(text.line(place.line)))
    return Occurrences(name, next(labels, None), tuple(places))


def _of_global(text: IrText, name: str, here: Position) -> Occurrences | None:
    """A kernel's executable, its export and its function may share a name. The last is meant."""
    places = tuple(_places(text, name, Position(0, 0)))
    defined = [
        place
        for place in places
        if place.column == 0 or _DEFINES_SYMBOL.fullmatch(text.line(place.line), 0, place.column)
    ]
    if not defined and name[0] != "@":
        # No alias, but a dialect's own attribute or type.
        return None
    return Occurrences(name, here if here in defined else next(reversed(defined), None), places)


def _in_onnx(text: IrText, name: str) -> Occurrences | None:
    """A value is the result of a node, or else it is first named with its type."""
    places = tuple(_places(text, name, Position(0, 0)))
    starts = [(place, text.line(place.line)[: place.column]) for place in places]
    results = (p for p, start in starts if not re.search(r"[=(<{]|\w\[.*\] |\w $", start))
    declared = (p for p, start in starts if re.search(r"(?:\]|float|int\d+|bool) $", start))
    results = (place for place in results if " = " in text.line(place.line)[place.column :])
    definition = next(results, None) or next(declared, None)
    return Occurrences(name, definition, places) if definition else None


def _places(text: IrText, name: str, start: Position, backward: bool = False) -> Iterator[Position]:
    key, data, offset = name.encode(), text.data, text.offset_of(start)
    whole = re.compile((rb"(?<![\w\"])" if name[0] not in "%^@#!" else b"") + re.escape(key))
    count = 0
    while count < _MOST_PLACES:
        found = data.rfind(key, 0, offset) if backward else data.find(key, offset)
        if found < 0:
            return
        end = found + len(key)
        offset = found if backward else end
        if whole.match(data, found) and not re.match(rb"[\w$.-]", data[end : end + 1]):
            count += 1
            yield text.position_at(found)


def _margin(line: str) -> int:
    return len(line) - len(line.lstrip())
