"""Keeps IREE from taking the offset of a buffer for a constant, behind a loop or a branch.

`util.align` has no range if its operand has no upper bound. Where it meets another offset, as when
a loop carries a tensor of dynamic size, the analysis of ranges goes by that other one alone.
"""

from typing import Any

from iree.compiler import ir
from iree.compiler.dialects import arith

from passbench.engine.compiler.mlir.program import all_ops, as_mlir, top_level_ops
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.pipeline.steps import Step

_JOINS = ("scf.for", "scf.while", "scf.if", "scf.index_switch", "cf.br", "cf.cond_br")
# No buffer is this large, not even if a target keeps only the low 32 bits of an index.
_MOST_BYTES = 2**53 - 2**12


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    mlir = as_mlir(program)
    for function in top_level_ops(mlir.module):
        ops = all_ops(function) if function.name != "stream.executable" else []
        if any(op.name in _JOINS for op in ops):
            for op in filter(_aligns_a_dynamic_size, ops):
                mlir.for_change()
                with op.context, op.location, ir.InsertionPoint(op):
                    size = op.operands[0]
                    op.operands[0] = arith.minui(size, arith.constant(size.type, _MOST_BYTES))
    return program


def _aligns_a_dynamic_size(op: Any) -> bool:
    if op.name != "util.align" or not isinstance(op.result.type, ir.IndexType):
        return False
    return bool(getattr(op.operands[0].owner, "name", "") != "arith.constant")
