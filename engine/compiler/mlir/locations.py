"""Finds the line of the IR that a diagnostic is about.

A diagnostic's location points into the model's source. Ops carry that location through the
pipeline, so the op that has it now is the one to show.
"""

import functools
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.diagnostics import Diagnostic, SourceNode
from passbench.engine.compiler.mlir.program import ELIDED, MlirProgram, all_ops
from passbench.engine.pipeline.layer_keys import LOCATION_PART

MARK = "passbench-diagnostic-"
# The .vmfb embeds this name, so it must not depend on where the model lies.
IMPORTED_NAME = "model.mlir"


class NodeTable:
    """Leads from a location back to the source nodes in it."""

    def __init__(self, nodes: Sequence[SourceNode] = ()) -> None:
        self._by_line = {node.line: node for node in nodes if not node.location}
        self._by_position: dict[str, list[SourceNode]] = defaultdict(list)
        for node in nodes:
            for position in LOCATION_PART.findall(node.location)[:1]:
                self._by_position[position].append(node)
        self.names_at = functools.cache(self._names_at)

    @property
    def is_by_line(self) -> bool:
        """Whether an importer has numbered the lines, for a source that has no locations."""
        return bool(self._by_line)

    def nodes_at(self, location: str) -> list[SourceNode]:
        if self.is_by_line:
            lines = map(int, re.findall(rf'"{re.escape(IMPORTED_NAME)}":(\d+)', location))
            return [self._by_line[line] for line in lines if line in self._by_line]
        near = (n for at in LOCATION_PART.findall(location) for n in self._by_position.get(at, ()))
        return [node for node in near if node.location in location]

    def with_node(self, diagnostic: Diagnostic) -> Diagnostic:
        names = self.names_at(diagnostic.location)
        return replace(diagnostic, node=names[0]) if names else diagnostic

    def _names_at(self, location: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for node in self.nodes_at(location) for name in node.names))


def with_lines(diagnostics: list[Diagnostic], program: MlirProgram) -> list[Diagnostic]:
    module = program.copy().module
    ops = [(op, str(op.location)) for op in all_ops(module)]
    found = [_op_index(diagnostic, ops) for diagnostic in diagnostics]
    for index in found:
        if index is not None:
            ops[index][0].location = ir.Location.name(f"{MARK}{index}", context=module.context)
    lines = marked_lines(module.get_asm(enable_debug_info=True, **ELIDED))
    return [replace(d, line=lines.get(str(i))) for d, i in zip(diagnostics, found, strict=True)]


def _op_index(diagnostic: Diagnostic, ops: list[tuple[Any, str]]) -> int | None:
    positions = LOCATION_PART.findall(diagnostic.location)
    if not positions:
        return None
    related = [index for index, (_, location) in enumerate(ops) if positions[0] in location]

    def likeness(index: int) -> tuple[bool, bool, bool]:
        op, location = ops[index]
        # A pass gives the ops that it makes the location of the op that they replace.
        main = op.name.startswith("linalg.") and bool(len(op.regions))
        return f"'{op.name}'" in diagnostic.message, location == diagnostic.location, main

    return max(related, key=likeness, default=None)


def marked_lines(text: str) -> dict[str, int]:
    """Line numbers in the plain text, which is this one less the lines that define locations."""
    marks = dict(re.findall(rf'^(#loc\d*) = loc\("{MARK}(\d+)"\)$', text, re.MULTILINE))
    lines = [line for line in text.splitlines() if not re.match(r"#loc\d* = ", line)]
    numbers = {}
    for end, line in enumerate(lines):
        if (alias := line.rpartition(" loc(")[2].removesuffix(")")) in marks:
            numbers[marks[alias]] = _first_line_of_op(lines, end) + 1
    return numbers


def _first_line_of_op(lines: list[str], end: int) -> int:
    """An op with regions has its location after their closing brace."""
    indent = lines[end][: -len(lines[end].lstrip())]
    inside = (f"{indent} ", f"{indent}}}", f"{indent}^")
    return next((i for i in range(end, -1, -1) if not lines[i].startswith(inside)), end)
