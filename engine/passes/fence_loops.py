"""Keeps Stream from putting the work before a loop or a branch in one partition with that after.

It does that even to a kernel that the loop waits for, and then finds a circular dependency.
"""

from iree.compiler import ir

from passbench.engine.compiler.mlir.program import all_ops, as_mlir, functions_of
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.pipeline.steps import Step

_CONTROL_FLOW = ("scf.for", "scf.if", "scf.index_switch", "scf.while")


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    """No partition reaches across an op with effects, which a barrier of nothing counts as."""
    mlir = as_mlir(program)
    for op in [op for function in functions_of(mlir.module) for op in all_ops(function)]:
        gives_buffers = any(str(each.type).startswith("!stream.resource") for each in op.results)
        if op.name in _CONTROL_FLOW and gives_buffers:
            mlir.for_change()
            with op.context, op.location, ir.InsertionPoint.after(op):
                ir.Operation.create("util.optimization_barrier")
    return program
