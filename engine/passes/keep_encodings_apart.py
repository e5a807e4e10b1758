"""Keeps data tiling from packing a reshaped tensor in the kernel that makes it.

IREE either fails on such a kernel or packs the elements in the wrong order, if the tensor has a
dynamic size or comes from a product that is tiled itself.
"""

from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.mlir.building import made
from passbench.engine.compiler.mlir.program import all_ops, as_mlir
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.passes.assert_sizes import dynamic_sizes_of
from passbench.engine.passes.check_encodings import RESHAPES, packs_dynamic_reshape
from passbench.engine.pipeline.steps import Step


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    """IREE fuses through reshapes only, so an op that does nothing is enough to stop it."""
    mlir = as_mlir(program)
    for op in all_ops(mlir.module):
        is_at_risk = packs_dynamic_reshape(op) or _packs_reshaped_product(op)
        if is_at_risk and op.parent.name != "flow.dispatch.region":
            mlir.for_change()
            source = op.operands[0]
            with op.context, op.location, ir.InsertionPoint(op):
                sizes = dynamic_sizes_of(source)
                op.operands[0] = made("flow.tensor.tie_shape", source.type, source, *sizes)
    return program


def _packs_reshaped_product(op: Any) -> bool:
    if op.name != "iree_encoding.set_encoding":
        return False
    source = op.operands[0]
    while getattr(source.owner, "name", "") in RESHAPES:
        source = source.owner.operands[0]
    if source == op.operands[0] or getattr(source.owner, "name", "") != "flow.dispatch.region":
        return False
    return any(each.name == "iree_encoding.unset_encoding" for each in all_ops(source.owner))
