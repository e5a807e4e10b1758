"""Makes Torch's clamps, maxima and minima pass a NaN on, as PyTorch and ONNX Runtime do.

Their lowering compares and selects, and so gives the bound in the place of a NaN. This runs before
any fusion, while a `where` of the model's own still has its comparison in another op.
"""

import math
from typing import Any

from iree.compiler import ir
from iree.compiler.dialects import arith

from passbench.engine.compiler.mlir.building import made
from passbench.engine.compiler.mlir.program import all_ops, as_mlir
from passbench.engine.compiler.mlir.splats import is_splat
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.pipeline.steps import Step

_Is = arith.CmpFPredicate
_GREATER = (_Is.OGT, _Is.OGE, _Is.UGT, _Is.UGE)
_LESS = (_Is.OLT, _Is.OLE, _Is.ULT, _Is.ULE)


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    mlir = as_mlir(program)
    for op in all_ops(mlir.module):
        if op.name == "arith.select" and _picks_an_extreme(op) and not _keeps_nans(op):
            mlir.for_change()
            with op.context, op.location, ir.InsertionPoint(op):
                op.result.replace_all_uses_with(_extreme(op))
            comparison = op.operands[0].owner
            op.erase()
            if not any(comparison.result.uses):
                comparison.erase()
    return program


def _picks_an_extreme(select: Any) -> bool:
    condition, *choices = select.operands
    if getattr(condition.owner, "name", "") != "arith.cmpf" or not _is_elementwise(select.parent):
        return False
    compared = list(condition.owner.operands)
    return _predicate_of(select) in _GREATER + _LESS and choices in (compared, compared[::-1])


def _keeps_nans(select: Any) -> bool:
    """As a ReLU does."""
    condition, x, bound = select.operands
    is_unordered = _predicate_of(select) in (_Is.UGT, _Is.ULT)
    return is_unordered and x == condition.owner.operands[0] and _is_a_number(bound, select.parent)


def _is_elementwise(op: Any) -> bool:
    return op.name == "linalg.generic" and "reduction" not in str(op.attributes["iterator_types"])


def _predicate_of(select: Any) -> Any:
    return _Is(select.operands[0].owner.attributes["predicate"].value)


def _extreme(select: Any) -> Any:
    condition, first, second = select.operands
    is_greater = _predicate_of(select) in _GREATER
    is_maximum = is_greater == (first == condition.owner.operands[0])
    for x, bound in ((first, second), (second, first)):
        if _is_a_number(bound, select.parent):
            # This is one instruction, where a maximum that watches both operands is three.
            is_within = arith.cmpf(_Is.UGT if is_maximum else _Is.ULT, x, bound)
            return arith.select(is_within, x, bound)
    return made("arith.maximumf" if is_maximum else "arith.minimumf", first.type, first, second)


def _is_a_number(scalar: Any, generic: Any) -> bool:
    """Whether it is a constant, and not a NaN."""
    if isinstance(scalar.owner, ir.Block) and scalar.owner == generic.regions[0].blocks[0]:
        maker = generic.operands[ir.BlockArgument(scalar).arg_number].owner
        if not (hasattr(maker, "name") and is_splat(maker)):
            return False
        number = maker.attributes["value"].get_splat_value().value
    elif getattr(scalar.owner, "name", "") == "arith.constant":
        number = scalar.owner.attributes["value"].value
    else:
        return False
    return not math.isnan(number)
