"""A node as the model spells it, with its attributes."""

import re

from passbench.engine.ir.private_text import (
    lines_in_onnx_notes,
    without_onnx_notes,
    without_weights,
)
from passbench.engine.jobs.control import Control
from passbench.engine.trace.origins import origins_after
from passbench.engine.trace.results import Trace

_VALUE = re.compile(r"%[\w$.-]+")
_DEFINITION = re.compile(r" *(%[\w$.-]+) = ")
_MOST_LINES = 24


def text_of_node(trace: Trace, node: str, control: Control) -> str:
    """Its lines in the first step's IR, without weights. Empty if it has none.

    The Torch dialect and TOSA pass attributes as operands, so its constants come before it.
    """
    first = trace.results[0]
    if not first.after:
        return ""
    origins = origins_after(trace, first, control)
    text = first.after.read_text("utf-8")
    lines = text.split("\n")
    shown = {number for number, names in origins.lines.items() if node in names}
    # A line of the author's source, in a stack trace, can look like a node of ONNX.
    shown -= lines_in_onnx_notes(text)
    needed: set[str] = set()
    for number in range(max(shown, default=-1), -1, -1):
        defined = _DEFINITION.match(lines[number])
        if defined and defined[1] in needed:
            needed.remove(defined[1])
            if not origins.at(number):
                shown.add(number)
        if number in shown:
            operands = lines[number][defined.end() if defined else 0 :]
            needed.update(_VALUE.findall(operands))
    kept = (without_weights(lines[number].strip()) for number in sorted(shown)[-_MOST_LINES:])
    return without_onnx_notes("\n".join(kept))
