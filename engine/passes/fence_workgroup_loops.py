"""Adds a barrier to each round of a loop in which subgroups share their sums.

Where there are more rows than a launch may have workgroups, each workgroup loops over several. IREE
puts no barrier between two rounds, so a subgroup may overwrite its sum before another has read it.
"""

from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.mlir.program import all_ops, as_mlir, terminator_of
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.pipeline.steps import Step

_BARRIER = "spirv.ControlBarrier"


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    mlir = as_mlir(program)
    for loop in [op for op in all_ops(mlir.module) if op.name == "spirv.mlir.loop"]:
        for block in loop.regions[0]:
            if barrier := _barrier_between_subgroups(block):
                mlir.for_change()
                # All threads reach the first, and so the end of its block.
                barrier.clone(ip=ir.InsertionPoint(terminator_of(block)))
    return program


def _barrier_between_subgroups(block: Any) -> Any:
    ops = [each.operation for each in block]
    if not any(op.name.startswith("spirv.GroupNonUniform") for op in ops):
        return None
    return next((op for op in ops if op.name == _BARRIER), None)
