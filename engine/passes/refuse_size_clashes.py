"""Turns the assertions on sizes into checks that stay in the module, ahead of its kernels.

IREE strips assertions when it optimizes. It also ends a command buffer at each check, so those
that need only the inputs' sizes move to the start of the function.
"""

import functools
from itertools import takewhile
from typing import Any

from iree.compiler import ir, passmanager
from iree.compiler.dialects import arith

from passbench.engine.compiler.mlir.building import made
from passbench.engine.compiler.mlir.program import all_ops, as_mlir
from passbench.engine.compiler.mlir.signature import exported_functions
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.model.size_ranges import RANGE_OPTION
from passbench.engine.passes.assert_sizes import CLASH, assert_that
from passbench.engine.passes.size_ranges import assert_ranges
from passbench.engine.passes.value_checks import refuse_unless
from passbench.engine.pipeline.steps import Step

# How the assertions on sizes begin that torch-mlir makes by itself.
_OF_TORCH_MLIR = (
    "mismatched size for broadcast",
    "mismatching contracting dimension",
    "Expected dynamic squeeze dim",
)
_SIMPLIFY = "builtin.module(util.func(resolve-shaped-type-result-dims,cse,canonicalize,cse))"
_ON_SIZES = ("arith.", "affine.", "util.assume.int", "hal.buffer_view.dim")


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    """The options are `ARGUMENT:AXIS=NAME`, for the axes that share their name with another.

    `range:ARGUMENT:AXIS=LEAST:MOST:STEP` gives the sizes for which an axis was exported.
    """
    module = as_mlir(program).module
    if not step.options and not _assertions(module):
        return program
    as_mlir(program).for_change()
    if any(_needs_a_tensor(each) for each in _assertions(module)):
        _resolve_sizes(module)
    constants = [_leading_constants(function) for function in exported_functions(module)]
    for function in _forms_of_entry(module):
        _assert_named_sizes(function, {k: v for k, v in step.options if RANGE_OPTION not in k})
        assert_ranges(function, dict(step.options))
    seen = set()
    # Each goes in front of those that have moved, so the last goes first.
    for assertion in reversed(_assertions(module)):
        _hoist(assertion)
    for assertion in _assertions(module):
        if (key := (assertion.operands[0], assertion.block)) not in seen:
            seen.add(key)
            _check_in_place_of(assertion)
        assertion.erase()
    # Behind the checks, a later pass would reverse them, and with them each weight's offset.
    for ops in constants:
        _move_to_start(ops)
    return program


def _forms_of_entry(module: Any) -> list[Any]:
    """The first function, with and without fences. A language model has others after it."""
    functions = list(exported_functions(module))
    names = [each.attributes["sym_name"].value.removesuffix("$async") for each in functions]
    return [each for each, name in zip(functions, names, strict=True) if name == names[0]]


def _leading_constants(function: Any) -> list[Any]:
    ops = (view.operation for view in function.regions[0].blocks[0])
    return list(takewhile(lambda op: op.name == "arith.constant", ops))


def _move_to_start(ops: list[Any]) -> None:
    """Of their block, in this order."""
    for op in reversed(ops):
        if op != (first := op.block.operations[0].operation):
            op.move_before(first)


def _assertions(module: Any) -> list[Any]:
    """Those on sizes, outside the kernels."""
    return [
        op
        for op in all_ops(module)
        if op.name == "cf.assert"
        and op.attributes["msg"].value.startswith((CLASH, *_OF_TORCH_MLIR))
        and op.parent.name.startswith(("util.", "func.", "scf."))
    ]


def _resolve_sizes(module: Any) -> None:
    """Have sizes computed from the inputs' sizes, instead of read from the tensors in between."""
    simplify = passmanager.PassManager.parse(_SIMPLIFY, module.context)
    simplify.run(module)
    # MLIR's own pass stops at an op of Arith on tensors, such as the fixup of a Cast.
    while stuck := [op for op in all_ops(module) if _is_size_of_arith(op)]:
        for op in stuck:
            op.operands[0] = op.operands[0].owner.operands[-1]
        simplify.run(module)


def _is_size_of_arith(op: Any) -> bool:
    if op.name != "tensor.dim" or not isinstance(op.operands[0], ir.OpResult):
        return False
    source = op.operands[0].owner.operation
    return bool(source.name.startswith("arith.") and len(source.operands))


def _assert_named_sizes(function: Any, names: dict[str, str]) -> None:
    block = function.regions[0].blocks[0]
    first: dict[str, Any] = {}
    with function.context, function.location, ir.InsertionPoint.at_block_begin(block):
        for place, name in names.items():
            number, axis = map(int, place.split(":"))
            at = ir.IntegerAttr.get(ir.IndexType.get(), axis)
            size = made("hal.buffer_view.dim", at.type, block.arguments[number], index=at)
            if name in first:
                same = arith.cmpi(arith.CmpIPredicate.eq, first[name], size)
                assert_that(same, f"axis {axis} of input {number} has another size for '{name}'")
            first.setdefault(name, size)


def _computation_of(assertion: Any) -> list[Any]:
    """The ops in its block that its condition comes from, up to any that is not on sizes."""
    found: dict[Any, None] = {}
    pending = [assertion]
    while pending:
        for operand in pending.pop().operands:
            if isinstance(operand, ir.OpResult):
                op = operand.owner.operation
                if op not in found and op.block == assertion.block:
                    found[op] = None
                    if _is_on_sizes(op):
                        pending.append(op)
    return list(found)


def _is_on_sizes(op: Any) -> bool:
    on_tensors = any(isinstance(type, ir.ShapedType) for type in op.results.types)
    return op.name.startswith(_ON_SIZES) and not on_tensors


def _needs_a_tensor(assertion: Any) -> bool:
    return not all(map(_is_on_sizes, _computation_of(assertion)))


def _hoist(assertion: Any) -> None:
    if not _needs_a_tensor(assertion):
        needed = (assertion, *_computation_of(assertion))
        _move_to_start(sorted(needed, key=functools.cmp_to_key(_order_in_block)))


def _order_in_block(a: Any, b: Any) -> int:
    return -1 if a.is_before_in_block(b) else 1


def _check_in_place_of(assertion: Any) -> None:
    text = assertion.attributes["msg"].value
    with assertion.context, assertion.location, ir.InsertionPoint(assertion):
        refuse_unless(assertion.operands[0], text if text.startswith(CLASH) else f"{CLASH}: {text}")
