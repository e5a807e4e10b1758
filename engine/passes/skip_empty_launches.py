"""Leaves out a dispatch that has no workgroups, which CUDA's driver would refuse.

That is one whose results are empty. A sum over nothing still has a result, and so a workgroup.
"""

import functools
from typing import Any

from iree.compiler import ir
from iree.compiler.dialects import arith, scf

from passbench.engine.compiler.mlir.program import all_ops, as_mlir, top_level_ops
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.pipeline.steps import Step

# They follow the command buffer, the executable and the kernel.
_WORKGROUP_COUNTS = slice(3, 6)


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    mlir = as_mlir(program)
    functions = [op for op in top_level_ops(mlir.module) if op.name != "hal.executable"]
    ops = (op for function in functions for op in all_ops(function))
    for dispatch in [op for op in ops if op.name == "hal.command_buffer.dispatch"]:
        counts = list(filter(_may_be_zero, dispatch.operands[_WORKGROUP_COUNTS]))
        if counts:
            mlir.for_change()
            with dispatch.context, dispatch.location, ir.InsertionPoint(dispatch):
                _guard(dispatch, counts)
    return program


def _may_be_zero(count: Any) -> bool:
    is_constant = getattr(count.owner, "name", "") == "arith.constant"
    return not (is_constant and count.owner.attributes["value"].value)


def _guard(dispatch: Any, counts: list[Any]) -> None:
    zero = arith.constant(ir.IndexType.get(), 0)
    are_positive = [arith.cmpi(arith.CmpIPredicate.ne, count, zero) for count in counts]
    guard = scf.IfOp(functools.reduce(arith.andi, are_positive))
    with ir.InsertionPoint(guard.then_block):
        end = scf.YieldOp([])
    dispatch.move_before(end)
