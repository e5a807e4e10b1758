"""Takes back the early frees of buffers that a loop or a branch passes on.

A result of either may be one of its operands. Stream's reference counting takes it for a buffer of
its own, and frees it while the operand is still needed. Without that free, a buffer goes when its
last reference does.
"""

from typing import Any

from passbench.engine.compiler.mlir.program import all_ops, as_mlir, functions_of
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.pipeline.steps import Step

# Each of their results may be any of their operands.
_ALIASING = ("stream.timepoint.await", "stream.resource.subview")


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    mlir = as_mlir(program)
    for function in functions_of(mlir.module):
        ops = all_ops(function)
        passed = _passed_buffers(ops)
        for free in [op for op in ops if op.name == "stream.resource.dealloca"]:
            buffer, _, *awaited = free.operands
            if awaited and buffer in passed:
                mlir.for_change()
                free.result.replace_all_uses_with(awaited[0])
                free.erase()
    return program


def _passed_buffers(ops: list[Any]) -> set[Any]:
    passed = {buffer for op in ops if _passes_on(op) for buffer in _buffers_of(op)}
    groups = [_buffers_of(op) for op in ops if op.name in _ALIASING]
    while reached := [group for group in groups if group & passed and group - passed]:
        passed = passed.union(*reached)
    return passed


def _passes_on(op: Any) -> bool:
    return bool(op.name.startswith("scf.") or op.name == "arith.select")


def _buffers_of(op: Any) -> set[Any]:
    arguments = (each for region in op.regions for block in region for each in block.arguments)
    values = (*op.operands, *op.results, *arguments)
    return {each for each in values if str(each.type).startswith("!stream.resource")}
