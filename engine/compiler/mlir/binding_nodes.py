"""Which of a fused kernel's source nodes each of its buffers belongs to. For workers."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.mlir.program import terminator_of

_Names = tuple[str, ...]
_STORE = "iree_tensor_ext.dispatch.tensor.store"
# These pass their first operand on, and have the location of any node near them.
_PASSING = re.compile(
    r"stream\.binding\.subspan|iree_tensor_ext\.dispatch\.tensor\.load|iree_encoding\..*"
    r"|tensor\.(cast|expand_shape|collapse_shape|extract_slice)|linalg\.(un)?pack"
)


def nodes_of_bindings(ops: list[Any], names: Mapping[Any, _Names]) -> tuple[_Names, ...]:
    """For each binding of a kernel in Stream: the node that gives its values, or else reads them.

    `ops` are all of the kernel's, and `names` has their nodes.
    """
    function = next(
        (op for op in ops if op.name == "func.func" and len(op.regions[0].blocks)), None
    )
    arguments = function.regions[0].blocks[0].arguments if function is not None else ()
    found = []
    for binding in (each for each in arguments if str(each.type) == "!stream.binding"):
        uses = list(_uses_of(binding))
        written = [_maker_of(op.operands[0]) for op, at in uses if op.name == _STORE and at == 1]
        owners = written or [reader for op, at in uses for reader in _readers_in(op, at)]
        found.append(tuple(dict.fromkeys(name for op in owners for name in names.get(op, ()))))
    return tuple(found)


def _uses_of(value: Any) -> Iterator[tuple[Any, int]]:
    """Each op that does something with it, and which operand it is. The first use comes first."""
    for use in reversed(list(value.uses)):
        op = use.owner.operation
        if _PASSING.fullmatch(op.name):
            yield from _uses_of(op.results[0])
        else:
            yield op, use.operand_number


def _readers_in(op: Any, operand: int) -> list[Any]:
    """The ops in a fused body keep the locations of their own nodes."""
    if op.name != "linalg.generic":
        return [op]
    return [user for user, _ in _uses_of(op.regions[0].blocks[0].arguments[operand])]


def _maker_of(value: Any) -> Any:
    if not isinstance(value, ir.OpResult):
        return None
    op = value.owner.operation
    if _PASSING.fullmatch(op.name):
        return _maker_of(op.operands[0])
    # A fused op has the location of the last of those that it was made of.
    if op.name == "linalg.generic" and len(op.results) > 1:
        yielded = terminator_of(op.regions[0].blocks[0]).operands[value.result_number]
        return yielded.owner.operation if isinstance(yielded, ir.OpResult) else op
    return op
