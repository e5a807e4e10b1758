"""Keeps a function from writing into its caller's inputs."""

from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.mlir.building import made
from passbench.engine.compiler.mlir.program import all_ops, as_mlir, functions_of
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.pipeline.steps import Step

_VIEWS = (
    "flow.tensor.reshape",
    "flow.tensor.bitcast",
    "flow.tensor.tie_shape",
    "flow.tensor.clone",
    "util.optimization_barrier",
)
_UPDATES = ("flow.tensor.update", "flow.tensor.store")
# What is given to these may be written inside.
_PASSES_ON = ("scf.", "cf.", "util.call", "flow.call", "arith.select")


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    """Give each input that may be written in place one more use, at the end of its function.

    Stream writes into a buffer at its last use with no copy, even if the caller owns it. A second
    call with the same array would then give other numbers.
    """
    mlir = as_mlir(program)
    for op in (op for function in functions_of(mlir.module) for op in all_ops(function)):
        if op.name == "hal.tensor.import" and not _is_given_up(op) and _may_be_written(op.result):
            mlir.for_change()
            with op.context, op.location, ir.InsertionPoint.at_block_terminator(op.block):
                made("util.optimization_barrier", op.result.type, op.result)
    return program


def _is_given_up(imported: Any) -> bool:
    """Whether the model says that it takes the buffer over, or stores a result in it."""
    is_storage = any(use.owner.name == "hal.tensor.alias" for use in imported.operands[0].uses)
    return is_storage or "consume" in imported.attributes


def _may_be_written(tensor: Any) -> bool:
    return any(_may_write(use.owner.operation, use.operand_number) for use in tensor.uses)


def _may_write(op: Any, operand: int) -> bool:
    if op.name in _VIEWS:
        return any(map(_may_be_written, op.results))
    if op.name == "flow.dispatch":
        workload, *_ = op.attributes["operandSegmentSizes"]
        ties = op.attributes.get("tied_operands", ())
        return any(tie.value == operand - workload for tie in ties)
    if op.name in _UPDATES:
        return bool(op.operands[operand].type == op.result.type)
    return bool(op.name.startswith(_PASSES_ON))
