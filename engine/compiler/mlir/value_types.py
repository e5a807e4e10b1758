"""The types of the values in a text of MLIR, from MLIR's own parser."""

from iree.compiler import ir

from passbench.engine.compiler.diagnostics import StepFailed
from passbench.engine.compiler.mlir.program import all_ops
from passbench.engine.compiler.session import Compiler
from passbench.engine.ir.text import IrSource, Position, read_ir
from passbench.engine.jobs.control import Listener

_NAME = "shown.mlir"


def types_in(emit: Listener, source: IrSource) -> dict[int | Position, tuple[str, ...]]:
    """A worker's task. An op's results are under its line, and an argument under its position.

    It is empty if IREE cannot read the text.
    """
    compiler = Compiler()
    try:
        module = compiler.parse(read_ir(source), _NAME)
    except StepFailed:
        return {}
    types: dict[int | Position, tuple[str, ...]] = {}
    for op in all_ops(module):
        if len(op.results) and (place := _position_of(op.location)):
            types.setdefault(place.line, tuple(map(str, op.results.types)))
        blocks = (block for region in op.regions for block in region.blocks)
        for argument in (argument for block in blocks for argument in block.arguments):
            if place := _position_of(argument.location):
                types[place] = (str(argument.type),)
    return types


def _position_of(location: ir.Location) -> Position | None:
    name, _, place = str(location).removeprefix('loc("').removesuffix(")").partition('":')
    line, _, column = place.partition(":")
    return Position(int(line) - 1, int(column) - 1) if name == _NAME else None
