"""Updates a function's signature after IREE's passes have demoted or promoted its types."""

from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.mlir.program import all_ops, as_mlir
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.pipeline.steps import Step


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    """Give each argument and result the element type that the function now computes it in."""
    for op in all_ops(as_mlir(program).for_change()):
        if op.name == "hal.tensor.import":
            _convert(op, "target_encoding", op.results[0].type)
        elif op.name == "hal.tensor.export":
            _convert(op, "source_encoding", op.operands[0].type)
    return program


def _convert(op: Any, key: str, computed: Any) -> None:
    declared = op.attributes[key].value
    old, new = declared.element_type, computed.element_type
    if isinstance(old, ir.IntegerType) and isinstance(new, ir.IntegerType):
        if (old.width, new.width) != (64, 32):
            return
        new = ir.Type.parse(str(old).replace("64", "32"), op.context)
    elif not any(isinstance(old, k) and isinstance(new, k) for k in (ir.FloatType, ir.ComplexType)):
        return
    converted = ir.RankedTensorType.get(declared.shape, new, loc=op.location)
    op.attributes[key] = ir.TypeAttr.get(converted, op.context)
