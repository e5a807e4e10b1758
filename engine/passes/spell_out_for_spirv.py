"""Writes out the scalar ops whose own lowering to SPIR-V gives wrong numbers."""

import math
from typing import Any

from iree.compiler.dialects import arith

from passbench.engine.compiler.mlir.building import made
from passbench.engine.compiler.mlir.program import as_mlir
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.passes.rewriting import Rules
from passbench.engine.pipeline.steps import Step

RULES = Rules("")


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    return RULES.apply(as_mlir(program), compiler)


def _is_elementwise(op: Any) -> bool:
    """A product must keep its form, by which IREE chooses a GPU's instructions for it."""
    is_in_loops = op.parent.name == "linalg.generic"
    return is_in_loops and "reduction" not in str(op.parent.attributes["iterator_types"])


def _widens_bytes(op: Any) -> bool:
    return _is_elementwise(op) and str(op.operands[0].type) == "i8"


@RULES("arith.extsi", when=_widens_bytes)
def sign_by_arithmetic(op: Any) -> list[Any]:
    """A byte gets its sign by a subtraction. IREE drops the signs of four that it loads at once."""
    type = op.result.type
    top_bit = arith.constant(type, 128)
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
