"""The boxes and arrows of a step's graph. Each op has the box at its own position."""

import re

from passbench.engine.ir.graph.ops import Role
from passbench.engine.ir.graph.step_graph import Change, GraphOp, StepGraph
from passbench.engine.model.graph import printable
from passbench.ui.panels.model.graph_boxes import DISPATCH, END, Arrow, Box, Diagram
from passbench.ui.widgets.labels import counted, short_kernel_name

# Each change has a colour of the theme, and a sign for those who cannot tell the colours apart.
TONES = {
    Change.FUSED: "traced",
    Change.ADDED: "added",
    Change.REMOVED: "removed",
    Change.CHANGED: "named",
}
SIGNS = {Change.FUSED: "⊕", Change.ADDED: "+", Change.REMOVED: "−", Change.CHANGED: "~"}
IN_A_LOOP = "↻"
_WIDTH = 216.0
_MOST_LINES = 4


def diagram_of(graph: StepGraph) -> Diagram:
    boxes = [_box_of(op) for op in graph.ops]
    pairs = zip(graph.ops, boxes, strict=True)
    shapes = [
        "" if box.subtitle == op.type and box.kind != END else _shape_of(op.type)
        for op, box in pairs
    ]
    arrows = [
        Arrow(source, target, shapes[source])
        for target, op in enumerate(graph.ops)
        for source in op.sources
    ]
    return Diagram(boxes, arrows, _fixed(graph), _WIDTH, keeps_starts=True)


def title_of(op: GraphOp) -> str:
    if op.role is Role.DISPATCH:
        return f"dispatch of {counted(len(op.parts), 'op')}" if op.parts else "dispatch"
    if op.role in (Role.INPUT, Role.OUTPUT):
        return printable(op.detail) or op.name
    return op.name.removeprefix("torch.")


def lines_of_parts(op: GraphOp) -> list[str]:
    lines = [str(part) for part in op.parts]
    kept = _MOST_LINES - 1
    return lines if len(lines) <= _MOST_LINES else [*lines[:kept], f"and {len(lines) - kept} more"]


def _box_of(op: GraphOp) -> Box:
    title = f"{SIGNS[op.change]} {title_of(op)}" if op.change else title_of(op)
    kinds = {Role.INPUT: END, Role.OUTPUT: END, Role.DISPATCH: DISPATCH}
    return Box(
        title,
        "\n".join(map(printable, _lines_of(op))),
        kinds.get(op.role, "Other"),
        tone=TONES[op.change] if op.change else "",
        mark=IN_A_LOOP if op.is_in_loop else "",
    )


def _lines_of(op: GraphOp) -> list[str]:
    if op.role is Role.REGION:
        return [f"ends a region of {counted(op.last - op.line - 1, 'line')}"]
    lines = lines_of_parts(op)
    if op.role is Role.DISPATCH:
        return lines or [short_kernel_name(op.detail)]
    return lines or [op.detail or op.type]


def _shape_of(type: str) -> str:
    """A tensor's sizes, without its element type."""
    sizes, _, _ = type.rpartition("x")
    return sizes.replace("x", "×") if re.fullmatch(r"[\d?]\S*", sizes) else ""


def _fixed(graph: StepGraph) -> list[bool]:
    """In a function without arguments, such as a kernel, all that reads anything may vary."""
    has_inputs = any(op.role is Role.INPUT for op in graph.ops)
    fixed: list[bool] = []
    for op in graph.ops:
        reads_fixed = all(fixed[each] for each in op.sources) if has_inputs else not op.sources
        fixed.append(reads_fixed and op.role is not Role.INPUT)
    return fixed
