"""Keeps data tiling from packing a reshaped tensor of dynamic size in the kernel that makes it.

IREE either fails on such a kernel or packs the elements in the wrong order.
"""

from iree.compiler import ir

from passbench.engine.compiler.mlir.building import made
from passbench.engine.compiler.mlir.program import all_ops, as_mlir
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.passes.assert_sizes import dynamic_sizes_of
from passbench.engine.passes.check_encodings import packs_dynamic_reshape
from passbench.engine.pipeline.steps import Step


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    """IREE fuses through reshapes only, so an op that does nothing is enough to stop it."""
    mlir = as_mlir(program)
    for op in all_ops(mlir.module):
        if packs_dynamic_reshape(op) and op.parent.name != "flow.dispatch.region":
            mlir.for_change()
            source = op.operands[0]
            with op.context, op.location, ir.InsertionPoint(op):
                sizes = dynamic_sizes_of(source)
                op.operands[0] = made("flow.tensor.tie_shape", source.type, source, *sizes)
    return program
