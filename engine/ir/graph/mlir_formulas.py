"""Hashes the arithmetic that leads to each value, so that it is known again after a fusion.

A formula leaves out constants, shapes and layouts, and sees through the body of a `linalg.generic`.
Two elementwise ops thus give the same one, whether they stand apart or in one body.
"""

from collections.abc import Sequence

from passbench.engine.ir.graph.mlir_lines import VALUE, arguments_in, start_of_op
from passbench.engine.ir.graph.ops import Op

_MOVING = ("linalg.transpose", "linalg.broadcast", "linalg.copy")


class Formulas:
    """It takes ops in the order of the text. A constant, or what is not known, has the hash 0."""

    def __init__(self) -> None:
        self._of: dict[str, int] = {}

    def add_argument(self, name: str, number: int) -> None:
        self._of[name] = hash(("argument", number))

    def add(self, op: Op, results: Sequence[str], rest: str, inside: Sequence[str]) -> int:
        """Returns that of its last result. `rest` is its first line after its name."""
        operands = self._used_in(rest)
        if op.name == "linalg.generic" and inside:
            formulas = self._of_body(operands, inside)
        elif op.is_constant or op.is_only_a_size:
            formulas = [0] * len(results)
        elif op.is_view or op.is_minor or op.name in _MOVING:
            formulas = [next(filter(None, operands), 0)] * len(results)
        else:
            formulas = [hash((op.name, n, *filter(None, operands))) for n in range(len(results))]
        self._of.update(zip(results, formulas, strict=False))
        return formulas[-1] if formulas else 0

    def _used_in(self, text: str) -> list[int]:
        return [self._of.get(value, 0) for value in VALUE.findall(text)]

    def _of_body(self, operands: list[int], lines: Sequence[str]) -> list[int]:
        label, *body = lines
        self._of.update(zip((name for name, _ in arguments_in(label)), operands, strict=False))
        used: list[int] = []
        for results, name, rest in filter(None, map(start_of_op, body)):
            used = self._used_in(rest)
            formula = hash((name, *used)) if used else 0
            self._of.update(dict.fromkeys(results, formula))
        return used
