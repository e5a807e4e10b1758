"""Lets Stream see that a buffer behind an optimization barrier has other readers."""

from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.mlir.program import all_ops, as_mlir, functions_of
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.pipeline.steps import Step

_DISPATCH = "stream.async.dispatch"


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    """Take each such buffer round its barrier, if it may then be written in place.

    Stream takes a barrier's result for a new buffer, and writes into it with no copy. That changes
    a constant, an argument, or a tensor that is still needed. The kernels are formed by now, so
    the barrier has done its job.
    """
    mlir = as_mlir(program)
    for op in (op for function in functions_of(mlir.module) for op in all_ops(function)):
        if op.name != "util.optimization_barrier":
            continue
        for given, hidden in zip(op.operands, op.results, strict=True):
            if _is_shared_buffer(given) and not all(_only_reads(use.owner) for use in hidden.uses):
                mlir.for_change()
                hidden.replace_all_uses_with(given)
    return program


def _is_shared_buffer(value: Any) -> bool:
    if not str(value.type).startswith("!stream.resource"):
        return False
    is_computed = isinstance(value, ir.OpResult) and value.owner.name == _DISPATCH
    return not is_computed or len(list(value.uses)) > 1


def _only_reads(op: Any) -> bool:
    if op.name != _DISPATCH:
        return False
    ties = op.attributes.get("tied_operands", ())
    return all(tie.value < 0 for tie in ties)
