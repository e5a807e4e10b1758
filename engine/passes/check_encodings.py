"""Stops a build that data tiling would make wrong."""

from passbench.engine.compiler.diagnostics import StepFailed
from passbench.engine.compiler.mlir.program import all_ops, as_mlir
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.pipeline.steps import Step


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    """Fail on what IREE would compile into wrong numbers, so that the build retries without it."""
    for op in all_ops(as_mlir(program).module):
        if op.name == "iree_encoding.set_encoding":
            source, result = op.operands[0], str(op.results[0].type)
            reshaped = getattr(source.owner, "name", "") == "tensor.expand_shape"
            fused = reshaped and source.owner.parent.name == "flow.dispatch.region"
            if fused and "operand_index = 2" in result and not source.type.has_static_shape:
                raise StepFailed(
                    "Data tiling would give wrong numbers here: IREE mispacks a reshaped tensor "
                    "of dynamic size that is combined with the result of a matrix product."
                )
    return program
