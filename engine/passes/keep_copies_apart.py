"""Keeps CSE from merging the copies that Stream makes of a buffer before each write in place."""

from collections import Counter

from iree.compiler import ir

from passbench.engine.compiler.mlir.program import all_ops, as_mlir, top_level_ops
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.pipeline.steps import Step


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    """Number each dispatch that repeats another.

    To copy the result of a dispatch that reads no buffer, IREE repeats the dispatch. CSE would
    merge the two again, and two scatters would then add their updates to one buffer.
    """
    mlir = as_mlir(program)
    seen: Counter[object] = Counter()
    functions = [op for op in top_level_ops(mlir.module) if op.name != "stream.executable"]
    for op in (op for function in functions for op in all_ops(function)):
        if op.name == "stream.async.dispatch":
            key = (op.attributes["entry_points"], *op.operands)
            if seen[key]:
                mlir.for_change()
                with op.context:
                    number = ir.IntegerAttr.get(ir.IndexType.get(), seen[key])
                op.attributes["passbench.copy"] = number
            seen[key] += 1
    return program
