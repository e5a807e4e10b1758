"""Sorts the ops of an MLIR model into its source nodes."""

import re
from collections.abc import Iterator
from typing import Any

from passbench.engine.compiler.diagnostics import SourceNode
from passbench.engine.compiler.mlir.marks import Mark, mark_of, place_of, put_mark
from passbench.engine.compiler.mlir.signature import exported_functions
from passbench.engine.model.graph import UniqueNames
from passbench.engine.model.model import Source

_BOOKKEEPING = ("torch.prim.ListConstruct", "torch.bind_symbolic_shape")
# What these make of a constant is the same constant, in another shape or type.
_RESHAPING = re.compile(r"(stablehlo|tosa)\.(broadcast_in_dim|reshape|transpose|convert|cast)")
# JAX starts each name stack with the function that was exported.
_OUTERMOST_JIT = re.compile(r"^p?jit\([^/]*\)/(jit\(main\)/)?")


def ops_by_node(module: Any) -> dict[Mark, list[Any]]:
    """The computing ops of the exported functions. Where none has a mark, each is a node."""
    ops = [op for op in _top_ops(module) if computes(op)]
    marked: dict[Mark, list[Any]] = {}
    for op in ops:
        if mark := mark_of(op.location):
            marked.setdefault(mark, []).append(op)
    if marked:
        return marked
    names = UniqueNames()
    return {_mark_for(op, names): [op] for op in ops if not _is_constant(op)}


def source_nodes(module: Any) -> tuple[SourceNode, ...]:
    return tuple(
        SourceNode(0, (mark.name,), mark.op, "", 0, str(ops[0].location)[4:-1])
        for mark, ops in ops_by_node(module).items()
    )


def mark_nodes(module: Any, source: Source) -> None:
    """Give each node a location that no other has."""
    for mark, ops in ops_by_node(module).items():
        for op in ops:
            put_mark(mark, op)


def _top_ops(module: Any) -> Iterator[Any]:
    """Those of the exported functions, without the ops inside them and without the returns."""
    for function in exported_functions(module):
        yield from [view.operation for view in function.regions[0].blocks[0]][:-1]


def computes(op: Any) -> bool:
    """Whether it does more than to name a constant, or to put values in a list."""
    if op.name in _BOOKKEEPING:
        return False
    return bool(len(op.operands) or len(op.regions) or _kind_of(op).endswith("call"))


def _is_constant(op: Any) -> bool:
    while _RESHAPING.fullmatch(_kind_of(op)):
        op = getattr(op.operands[0].owner, "operation", None)
        if op is None:
            return False
    return not computes(op)


def _kind_of(op: Any) -> str:
    if op.name == "vhlo.call_v1":
        return "func.call"
    return re.sub(r"^vhlo\.(.*)_v\d+$", r"stablehlo.\1", op.name)


def _mark_for(op: Any, names: UniqueNames) -> Mark:
    kind, location = _kind_of(op), op.location
    file, line = place_of(location)
    # JAX may wrap the name stack in the name of the primitive, which ends with a colon.
    if getattr(location, "name_str", "").endswith(":"):
        location = location.child_loc
    if name := getattr(location, "name_str", ""):
        name = _OUTERMOST_JIT.sub("", name) or name
    elif file.lower().endswith(".mlir"):
        name = f"{kind} at line {line}"
    return Mark(names.take(name or kind), kind, file, line)
