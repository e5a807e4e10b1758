"""Has a branch of the VM pass only 64-bit numbers, if it passes any.

IREE orders a branch's moves between registers so that none is overwritten before it is read. It
does not see that a 32-bit register can be half of a 64-bit one. A loop that carries its condition
beside a size or a counter may then end early, or go on with another value.
"""

from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.mlir.building import made
from passbench.engine.compiler.mlir.program import as_mlir, terminator_of
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.pipeline.steps import Step

# Their last operands are their successors' arguments, in order.
_BRANCHES = ("vm.br", "vm.cond_br", "vm.br_table")
_NARROW, _WIDE = ("i32", "f32"), ("i64", "f64")


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    mlir = as_mlir(program)
    for function in _functions_in(mlir.module.operation):
        blocks = list(function.regions[0])
        ends = [terminator_of(block) for block in blocks]
        # The entry and a call's continuation get their arguments in another way.
        resumed = [each for end in ends if end.name not in _BRANCHES for each in end.successors]
        for block in blocks[1:]:
            if _is_mixed(block) and block not in resumed:
                mlir.for_change()
                with function.context, function.location:
                    _widen(block, [end for end in ends if block in end.successors])
    return program


def _functions_in(module: Any) -> list[Any]:
    functions = []
    for op in (view.operation for view in module.regions[0].blocks[0]):
        if op.name == "vm.module":
            functions += _functions_in(op)
        elif op.name == "vm.func":
            functions.append(op)
    return functions


def _is_mixed(block: Any) -> bool:
    types = {str(argument.type) for argument in block.arguments}
    return not types.isdisjoint(_NARROW) and not types.isdisjoint(_WIDE)


def _widen(block: Any, branches: list[Any]) -> None:
    narrow = [each for each in block.arguments if str(each.type) in _NARROW]
    for branch in branches:
        for first in _first_operands(branch, block):
            for place in (first + argument.arg_number for argument in narrow):
                with ir.InsertionPoint(branch):
                    branch.operands[place] = _widened(branch.operands[place])
    for argument in narrow:
        uses = [(use.owner, use.operand_number) for use in argument.uses]
        with ir.InsertionPoint.at_block_begin(block):
            restored = _narrowed(argument, argument.type)
        argument.set_type(ir.Type.parse("i64"))
        for user, place in uses:
            user.operands[place] = restored


def _first_operands(branch: Any, block: Any) -> list[int]:
    """Where the operands for the block start, for each time that it is a successor."""
    firsts, place = [], len(branch.operands)
    for successor in reversed(list(branch.successors)):
        place -= len(successor.arguments)
        if successor == block:
            firsts.append(place)
    return firsts


def _widened(value: Any) -> Any:
    if str(value.type) == "f32":
        value = made("vm.bitcast.f32.i32", ir.Type.parse("i32"), value)
    return made("vm.ext.i32.i64.u", ir.Type.parse("i64"), value)


def _narrowed(value: Any, type: Any) -> Any:
    bits = made("vm.trunc.i64.i32", ir.Type.parse("i32"), value)
    return made("vm.bitcast.i32.f32", type, bits) if str(type) == "f32" else bits
