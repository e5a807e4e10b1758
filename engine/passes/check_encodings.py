"""Stops a build that data tiling would make wrong."""

from typing import Any

from passbench.engine.compiler.diagnostics import Diagnostic, StepFailed
from passbench.engine.compiler.mlir.program import all_ops, as_mlir
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.pipeline.steps import Step

RESHAPES = ("tensor.expand_shape", "tensor.collapse_shape")
_MISPACKED = (
    "Data tiling would give wrong numbers here: IREE mispacks a reshaped tensor of dynamic size "
    "that is combined with the result of a matrix product."
)


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    """`keep-encodings-apart` prevents this, but an edit can undo that."""
    for op in all_ops(as_mlir(program).module):
        is_fused = packs_dynamic_reshape(op) and op.parent.name == "flow.dispatch.region"
        if is_fused and "operand_index = 2" in str(op.results[0].type):
            compiler.report(Diagnostic("error", _MISPACKED, location=str(op.location)))
            raise StepFailed
    return program


def packs_dynamic_reshape(op: Any) -> bool:
    if op.name != "iree_encoding.set_encoding":
        return False
    source = op.operands[0]
    is_reshaped = getattr(source.owner, "name", "") in RESHAPES
    return is_reshaped and not source.type.has_static_shape
