"""Says what a name in the IR stands for."""

import re
from collections.abc import Mapping

from passbench.engine.ir.names import Occurrences, result_number
from passbench.engine.ir.text import IrText, Position

# The results of the op in a line, or the argument at a position.
ValueTypes = Mapping[int | Position, tuple[str, ...]]


def type_of(text: IrText, found: Occurrences, at: Position, types: ValueTypes) -> str:
    """Empty if it is not known. `at` is the use, which may pick one of several results."""
    if not (place := found.definition):
        return ""
    line = text.line(place.line)
    if found.name[0] not in "%^@#!":
        return _declared_in_onnx(text, found)
    if (number := result_number(line, place.column)) is None:
        return ", ".join(types.get(place, ()))
    use = max(each for each in found.places if each <= at)
    picked = re.match(r"#(\d+)", text.line(use.line)[use.column + len(found.name) :])
    group = re.match(r":(\d+)", line[place.column + len(found.name) :])
    first = number + (int(picked[1]) if picked else 0)
    count = int(group[1]) if group and not picked else 1
    return ", ".join(types.get(place.line, ())[first : first + count])


def alias_value(text: IrText, found: Occurrences) -> str:
    if found.name[0] not in "#!" or not found.definition:
        return ""
    return text.line(found.definition.line).partition(" = ")[2]


def _declared_in_onnx(text: IrText, found: Occurrences) -> str:
    starts = (text.line(place.line)[: place.column] for place in found.places)
    declared = (re.search(r"(\w+(?:\[[^\]]*\])?) $", start) for start in starts)
    return next((each[1] for each in declared if each), "")
