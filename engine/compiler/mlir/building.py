"""Makes ops in IREE's MLIR, one at a time or from text."""

from collections.abc import Iterable
from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.mlir.program import all_ops


def made(name: str, type: Any, *operands: Any, **attributes: Any) -> Any:
    """The result of a new op at the current insertion point."""
    return ir.Operation.create(name, [type], list(operands), attributes).result


def as_type(value: Any, type: Any) -> Any:
    """A tensor as one of which more or fewer sizes are known."""
    return value if value.type == type else made("tensor.cast", type, value)


def attributes_of(op: Any) -> dict[str, Any]:
    return {name: op.attributes[name] for name in op.attributes}


def module_of(op: Any) -> Any:
    while op.name != "builtin.module":
        op = op.parent
    return op


def parsed_here(text: str) -> Any:
    """An op in which everything has the current location, and so leads back to a node."""
    parsed, here = ir.Operation.parse(text).operation, ir.Location.current
    for op in all_ops(parsed):
        op.location = here
        for block in (block for region in op.regions for block in region):
            for argument in block.arguments:
                argument.set_location(here)
    return parsed


def splice(function: Any, operands: Iterable[Any], before: Any) -> None:
    """Move the body of a function that returns nothing in front of an op, as if it were called."""
    block = function.regions[0].blocks[0]
    for argument, operand in zip(block.arguments, operands, strict=True):
        argument.replace_all_uses_with(operand)
    for op in list(block)[:-1]:
        op.move_before(before)


def splice_here(function: Any, operands: Iterable[Any]) -> list[Any]:
    """The same at the current insertion point, for a function with results, which it gives."""
    block = function.regions[0].blocks[0]
    place = ir.Operation.create("builtin.unrealized_conversion_cast")
    splice(function, operands, place)
    place.erase()
    results = list(block.operations[0].operands)
    function.erase()
    return results
