"""Keeps tensors in buffers, where fusing them would make a kernel fail."""

import math
from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.mlir.building import made
from passbench.engine.compiler.mlir.program import all_ops, as_mlir
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.passes.assert_sizes import dynamic_sizes_of
from passbench.engine.pipeline.steps import Step

_RESHAPES = ("tensor.collapse_shape", "tensor.expand_shape", "tensor.cast")
_MOST_ON_STACK = 2048


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    mlir = as_mlir(program)
    for op in all_ops(mlir.module):
        for place in _places_at_risk(op):
            mlir.for_change()
            with op.context, op.location, ir.InsertionPoint(_outside_loop_nest(op)):
                op.operands[place] = behind_barrier(op.operands[place])
        # A result of a sort that nothing uses would go on the stack too.
        for result in op.results if op.name == "iree_linalg_ext.sort" else ():
            if not result.type.has_static_shape and not list(result.uses):
                mlir.for_change()
                with op.context, op.location, ir.InsertionPoint.after(op):
                    made("util.optimization_barrier", result.type, result)
    return program


def _may_be_large(type: Any) -> bool:
    return not type.has_static_shape or math.prod(type.shape) > _MOST_ON_STACK


def _places_at_risk(op: Any) -> list[int]:
    # A scatter is not tiled. Its fused updates and indices go on the stack, which has a fixed size.
    # So does a slice that it writes to, which on a GPU goes into a workgroup's memory.
    if op.name == "iree_linalg_ext.scatter":
        last = len(op.operands) - 1
        large = [place for place in range(2) if _may_be_large(op.operands[place].type)]
        return [*large, last] if _slice_behind(op.operands[last]) else large
    # A vector gather is not lowered unless its source has neighbours along its last axis.
    is_gather = op.name == "tensor.extract" and op.parent.name == "linalg.generic"
    return [0] if is_gather and _skips_along_last_axis(op.operands[0]) else []


def _slice_behind(value: Any) -> Any:
    """The op that cuts this tensor out of another, if one does."""
    name = getattr(value.owner, "name", "")
    if name in _RESHAPES:
        return _slice_behind(value.owner.operands[0])
    return value.owner if name == "tensor.extract_slice" else None


def _skips_along_last_axis(value: Any) -> bool:
    if not (cut := _slice_behind(value)):
        return False
    *_, size = cut.attributes["static_sizes"]
    *_, stride = cut.attributes["static_strides"]
    return bool(stride != 1 or size == 1)


def _outside_loop_nest(op: Any) -> Any:
    return op.parent if op.parent.name == "linalg.generic" else op


def behind_barrier(value: Any) -> Any:
    """The barrier hides the sizes too, so they are tied to its result."""
    sizes = dynamic_sizes_of(value)
    hidden = made("util.optimization_barrier", value.type, value)
    return made("flow.tensor.tie_shape", value.type, hidden, *sizes)
