"""Binds a few spare bytes in the place of an empty tensor, which Vulkan's driver would refuse.

The kernel must still run: a sum over nothing has a result.
"""

from typing import Any

from iree.compiler import ir
from iree.compiler.dialects import arith, scf

from passbench.engine.compiler.mlir.building import parsed_here, splice_here
from passbench.engine.compiler.mlir.program import all_ops, as_mlir, top_level_ops
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.pipeline.steps import Step

_SPARE_BYTES = 64
_ALLOCATION = f"""
func.func @spare(%device: !hal.device) -> !hal.buffer {{
  %allocator = hal.device.allocator<%device : !hal.device> : !hal.allocator
  %any_queue = arith.constant -1 : i64
  %type = hal.memory_type<"DeviceLocal"> : i32
  %usage = hal.buffer_usage<"DispatchStorage"> : i32
  %size = arith.constant {_SPARE_BYTES} : index
  %buffer = hal.allocator.allocate<%allocator : !hal.allocator>
      affinity(%any_queue) type(%type) usage(%usage) : !hal.buffer{{%size}}
  return %buffer : !hal.buffer
}}
"""


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    mlir = as_mlir(program)
    functions = [op for op in top_level_ops(mlir.module) if op.name != "hal.executable"]
    for op in (op for function in functions for op in all_ops(function)):
        for places in _bindings_of(op) if _is_dispatch(op) else ():
            if _may_be_empty(*(op.operands[place] for place in places)):
                mlir.for_change()
                with op.context, op.location, ir.InsertionPoint(op):
                    _fill(op, places)
    return program


def _is_dispatch(op: Any) -> bool:
    """Into a command buffer of this function's, whose device is at hand."""
    if op.name != "hal.command_buffer.dispatch":
        return False
    return getattr(op.operands[0].owner, "name", "") == "hal.command_buffer.create"


def _bindings_of(dispatch: Any) -> list[tuple[int, int, int]]:
    """The places of each one's buffer, offset and length, which are the last operands."""
    *_, count = dispatch.attributes["operandSegmentSizes"]
    first = len(dispatch.operands) - 3 * count
    return [(place, place + count, place + 2 * count) for place in range(first, first + count)]


def _may_be_empty(buffer: Any, offset: Any, length: Any) -> bool:
    """A number in the place of a buffer is a slot of a command buffer that is recorded once."""
    is_constant = getattr(length.owner, "name", "") == "arith.constant"
    is_slot = isinstance(buffer.type, ir.IndexType)
    return not is_slot and not (is_constant and length.owner.attributes["value"].value)


def _fill(dispatch: Any, places: tuple[int, int, int]) -> None:
    binding = [dispatch.operands[place] for place in places]
    zero = arith.constant(ir.IndexType.get(), 0)
    is_empty = arith.cmpi(arith.CmpIPredicate.eq, binding[-1], zero)
    choice = scf.IfOp(is_empty, [value.type for value in binding], has_else=True)
    with ir.InsertionPoint(choice.then_block):
        device = dispatch.operands[0].owner.operands[0]
        (spare,) = splice_here(parsed_here(_ALLOCATION), [device])
        scf.yield_([spare, zero, arith.constant(zero.type, _SPARE_BYTES)])
    with ir.InsertionPoint(choice.else_block):
        scf.yield_(binding)
    for place, value in zip(places, choice.results, strict=True):
        dispatch.operands[place] = value
