"""The assertions on sizes that can be made only before StableHLO is lowered."""

import contextlib
from typing import Any

from iree.compiler import ir
from iree.compiler.dialects import arith

from passbench.engine.compiler.mlir.program import all_ops, as_mlir
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.passes.assert_sizes import assert_parts_fit, assert_that, index, size_of
from passbench.engine.pipeline.steps import Step

_ARITHMETIC = {
    "stablehlo.add": arith.addi,
    "stablehlo.subtract": arith.subi,
    "stablehlo.multiply": arith.muli,
    "stablehlo.divide": arith.divsi,
    "stablehlo.remainder": arith.remsi,
    "stablehlo.maximum": arith.maxsi,
    "stablehlo.minimum": arith.minsi,
}
_COMPARISONS = {"EQ": "eq", "NE": "ne", "GE": "sge", "GT": "sgt", "LE": "sle", "LT": "slt"}


class _NotOnSizes(Exception):
    pass


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    for op in all_ops(as_mlir(program).for_change()):
        if op.name in ("stablehlo.concatenate", "stablehlo.custom_call"):
            with op.context, op.location, ir.InsertionPoint(op):
                if op.name == "stablehlo.concatenate":
                    assert_parts_fit(op.operands, op.attributes["dimension"].value)
                elif op.attributes["call_target_name"].value == "shape_assertion":
                    _keep_assertion(op)
    return program


def _keep_assertion(op: Any) -> None:
    """JAX makes these for a polymorphic export, and IREE drops them."""
    with contextlib.suppress(_NotOnSizes):
        assert_that(_scalar(op.operands[0]), "they break the shapes of the export")


def _scalar(value: Any) -> Any:
    """The same computation on plain numbers, which the host does without waiting for a device."""
    if not isinstance(value, ir.OpResult):
        raise _NotOnSizes
    op = value.owner.operation
    if op.name == "stablehlo.get_dimension_size":
        return size_of(op.operands[0], op.attributes["dimension"].value)
    if op.name == "stablehlo.constant" and str(value.type) in ("tensor<i32>", "tensor<i64>"):
        return index(op.attributes["value"].get_splat_value().value)
    if op.name in _ARITHMETIC:
        return _ARITHMETIC[op.name](*map(_scalar, op.operands))
    if op.name == "stablehlo.compare":
        direction = str(op.attributes["comparison_direction"]).split()[-1].removesuffix(">")
        predicate = arith.CmpIPredicate[_COMPARISONS[direction]]
        return arith.cmpi(predicate, *map(_scalar, op.operands))
    raise _NotOnSizes
