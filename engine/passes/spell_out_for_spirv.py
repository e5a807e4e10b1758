"""Writes out the scalar ops whose own lowering to SPIR-V gives wrong numbers."""

import math
from itertools import chain
from typing import Any

from iree.compiler import ir
from iree.compiler.dialects import arith, linalg

from passbench.engine.compiler.mlir.building import made, module_of
from passbench.engine.compiler.mlir.linalg_loops import (
    extents_of,
    indexings_of,
    is_product,
    reduced_loops,
)
from passbench.engine.compiler.mlir.program import all_ops, as_mlir
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.passes.correct_gpu_description import have_dot_products
from passbench.engine.passes.rewriting import Rules
from passbench.engine.pipeline.steps import Step

RULES = Rules("")


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    mlir = as_mlir(program)
    for op in [op for op in all_ops(mlir.module) if _is_named_product(op)]:
        if any(each.name == "arith.extsi" and _may_lose_signs(each) for each in all_ops(op)):
            mlir.for_change()
            _generalize(op)
    return RULES.apply(mlir, compiler)


def _is_named_product(op: Any) -> bool:
    """A convolution is not among them: its loads keep their signs."""
    is_named = op.name != "linalg.generic" and is_product(op)
    return is_named and all(map(str.isidentifier, chain(*indexings_of(op))))


def _generalize(op: Any) -> None:
    """The body of a named op cannot be changed."""
    reduced = reduced_loops(op)
    loops = range(len(extents_of(op)))
    kinds = ("reduction" if loop in reduced else "parallel" for loop in loops)
    iterators = ", ".join(f"#linalg.iterator_type<{kind}>" for kind in kinds)
    with op.context, op.location, ir.InsertionPoint(op):
        attributes = {
            "indexing_maps": linalg.get_indexing_maps(op),
            "iterator_types": ir.Attribute.parse(f"[{iterators}]"),
            "operandSegmentSizes": op.attributes["operandSegmentSizes"],
        }
        generic = ir.Operation.create(
            "linalg.generic", op.results.types, list(op.operands), attributes, regions=1
        )
    op.regions[0].blocks[0].append_to(generic.regions[0])
    op.result.replace_all_uses_with(generic.result)
    op.erase()


def _is_elementwise(op: Any) -> bool:
    is_in_loops = op.parent.name == "linalg.generic"
    return is_in_loops and "reduction" not in str(op.parent.attributes["iterator_types"])


def _may_lose_signs(widening: Any) -> bool:
    is_narrow = str(widening.operands[0].type) in ("i8", "i16")
    return is_narrow and not _gets_dot_products(widening.parent)


def _gets_dot_products(op: Any) -> bool:
    """Such a product must keep its form, by which IREE chooses the GPU's instructions for it.

    It gives them only to two matrices of bytes, and not to a batch of them.
    """
    is_of_matrices = is_product(op) and len(extents_of(op)) == 3 and op.result.type.rank == 2
    if not is_of_matrices or not have_dot_products(module_of(op)):
        return False
    body = op.regions[0].blocks[0]
    types = [str(type) for type in body.arguments.types]
    widenings = [each for each in body if each.operation.name in ("arith.extsi", "arith.extui")]
    # The others are the product, the sum and the end.
    return types == ["i8", "i8", "i32"] and len(widenings) == 2 and len(body.operations) == 5


@RULES("arith.extsi", when=lambda op: op.parent.name == "linalg.generic" and _may_lose_signs(op))
def sign_by_arithmetic(op: Any) -> list[Any]:
    """A narrow integer gets its sign by a subtraction. IREE drops those that it loads together."""
    type = op.result.type
    top_bit = arith.constant(type, 2 ** (op.operands[0].type.width - 1))
    unsigned = arith.extui(type, op.operands[0])
    return [arith.subi(arith.xori(unsigned, top_bit), top_bit)]


@RULES("math.atan2", when=_is_elementwise)
def angle_of_the_origin(op: Any) -> list[Any]:
    """The angle of the origin is chosen by the signs of its zeros. A shader's would be NaN."""
    y, x = op.operands
    type = op.result.type
    zero, one, pi = (arith.constant(type, number) for number in (0.0, 1.0, math.pi))
    is_flat, is_upright = (arith.cmpf(arith.CmpFPredicate.OEQ, each, zero) for each in (y, x))
    is_left = arith.cmpf(arith.CmpFPredicate.OLT, made("math.copysign", type, one, x), zero)
    at_origin = made("math.copysign", type, arith.select(is_left, pi, zero), y)
    elsewhere = made("math.atan2", type, y, x)
    return [arith.select(arith.andi(is_flat, is_upright), at_origin, elsewhere)]
