"""Keeps Stream from taking one result of a dispatch for another."""

from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.mlir.building import made
from passbench.engine.compiler.mlir.program import all_ops, as_mlir, top_level_ops
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.pipeline.steps import Step


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    """Put all but the first result of a dispatch that reads no tensor behind a barrier.

    To copy a result of such a dispatch, IREE repeats the dispatch, and takes its first result.
    """
    mlir = as_mlir(program)
    hosts = [op for op in top_level_ops(mlir.module) if not op.name.endswith(".executable")]
    for op in (op for host in hosts for op in all_ops(host)):
        if op.name == "flow.dispatch" and not _reads_a_tensor(op):
            for result in list(op.results)[1:]:
                mlir.for_change()
                uses = [(use.owner, use.operand_number) for use in result.uses]
                with op.context, op.location, ir.InsertionPoint.after(op):
                    hidden = made("util.optimization_barrier", result.type, result)
                for user, place in uses:
                    user.operands[place] = hidden
    return program


def _reads_a_tensor(op: Any) -> bool:
    return any(isinstance(operand.type, ir.RankedTensorType) for operand in op.operands)
