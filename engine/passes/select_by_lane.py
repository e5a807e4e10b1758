"""Chooses between two vectors one lane at a time, where SPIR-V has no other way.

Before version 1.4, one condition cannot choose a whole vector. A vector that repeats the condition
would not help, since IREE folds it back.
"""

import re
from typing import Any

from iree.compiler import ir
from iree.compiler.dialects import arith, vector

from passbench.engine.compiler.mlir.program import as_mlir
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.passes.rewriting import Rules
from passbench.engine.pipeline.steps import Step

RULES = Rules("")
_OLD_SPIRV = re.compile(r"spirv:v1\.[0-3]\b")


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    return RULES.apply(as_mlir(program), compiler)


def _is_illegal(op: Any) -> bool:
    type = op.result.type
    is_of_vectors = isinstance(type, ir.VectorType) and type.rank == 1
    return is_of_vectors and isinstance(op.operands[0].type, ir.IntegerType) and _is_old(op)


def _is_old(op: Any) -> bool:
    while op is not None and op.name != "hal.executable.variant":
        op = op.parent
    return op is not None and bool(_OLD_SPIRV.search(str(op.attributes["target"])))


@RULES("arith.select", when=_is_illegal)
def select_each_lane(op: Any) -> list[Any]:
    """One condition chooses each lane of two vectors in turn."""
    condition, then, otherwise = op.operands
    lanes = [
        arith.select(condition, vector.extract(then, [], [n]), vector.extract(otherwise, [], [n]))
        for n in range(op.result.type.shape[0])
    ]
    return [vector.from_elements(op.result.type, lanes)]
