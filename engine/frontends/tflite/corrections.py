"""Lowers the operators for which the converter to TOSA gives wrong numbers. For workers.

Most arrive as the custom ops that `converter_input.py` makes of them.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from iree.compiler import ir

from passbench.engine.compiler.mlir.building import made
from passbench.engine.compiler.mlir.program import as_mlir
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.frontends.tflite.passes import WITHHELD_PREFIX
from passbench.engine.frontends.tflite.tosa_ops import (
    array_of,
    compare,
    constant_shape,
    elementwise,
    number_like,
    select,
    with_rank,
)
from passbench.engine.passes.rewriting import Replace, Rules, require
from passbench.engine.pipeline.steps import Step

RULES = Rules("tosa.")


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    return RULES.apply(as_mlir(program), compiler)


def _withheld(name: str) -> Callable[[Replace], Replace]:
    custom_name = WITHHELD_PREFIX + name
    return RULES("custom", when=lambda op: op.attributes["operator_name"].value == custom_name)


@_withheld("CAST")
def truncating_cast(op: Any) -> list[Any]:
    """A CAST to integers drops the fraction, where TOSA's rounds."""
    return [made("arith.fptosi", op.result.type, op.operands[0])]


@_withheld("CAST to uint8")
def unsigned_cast(op: Any) -> list[Any]:
    """A CAST to uint8 drops the fraction, and subtracts the 128 that the converter adds later."""
    (x,) = op.operands
    whole = elementwise("sub", elementwise("floor", x), number_like(x, 128))
    return [made("tosa.cast", op.result.type, whole)]


@_withheld("ROUND")
def round_to_even(op: Any) -> list[Any]:
    """A ROUND takes a half to the even neighbour. The converter takes it up."""
    (x,) = op.operands
    return [made("math.roundeven", x.type, x)]


@_withheld("GELU")
def exact_gelu(op: Any) -> list[Any]:
    """A GELU that is not approximate uses erf. The converter always uses tanh."""
    (x,) = op.operands
    erf = elementwise("erf", elementwise("mul", x, number_like(x, math.sqrt(0.5))))
    half = elementwise("mul", x, number_like(x, 0.5))
    return [elementwise("mul", half, elementwise("add", erf, number_like(x, 1)))]


@_withheld("FLOOR_DIV")
def floor_of_quotient(op: Any) -> list[Any]:
    """A FLOOR_DIV divides. The converter's reciprocal can leave a whole quotient just too low."""
    x, y = _broadcast_operands(op)
    return [elementwise("floor", made("arith.divf", x.type, x, y))]


@_withheld("FLOOR_MOD")
def floor_remainder(op: Any) -> list[Any]:
    """A FLOOR_MOD gives the remainder with the divisor's sign. The converter gives a fraction."""
    x, y = _broadcast_operands(op)
    is_float = isinstance(x.type.element_type, ir.FloatType)
    rest, zero = made("arith.remf" if is_float else "arith.remsi", x.type, x, y), number_like(x, 0)
    is_positive = compare("greater", x.type, rest, zero)
    is_negative = compare("greater", x.type, zero, rest)
    has_other_sign = select(compare("greater", x.type, y, zero), is_negative, is_positive)
    return [select(has_other_sign, elementwise("add", rest, y), rest)]


@RULES("resize", when=lambda op: "NEAREST" in str(op.attributes["mode"]))
def resize_from_below(op: Any) -> list[Any]:
    """A plain RESIZE_NEAREST_NEIGHBOR reads the pixel at or before a position, not the nearest."""
    x, *parameters = op.operands
    scale, offset, border = (array_of(each, "const_shape") for each in parameters)
    steps, strides = scale[0::2], scale[1::2]
    old, new = (np.array(each.type.shape[1:3]) for each in (x, op.result))
    # Aligned corners have another scale, and centred pixels have an offset.
    is_plain = (steps * old == strides * new) & (offset == 0) & (old != new) & (old > 1)
    require(is_plain.any())
    half_pixel = np.where(is_plain, steps // 2, 0)
    moved = (constant_shape((each - half_pixel).tolist()) for each in (offset, border))
    mode = op.attributes["mode"]
    return [made("tosa.resize", op.result.type, x, parameters[0], *moved, mode=mode)]


def _broadcast_operands(op: Any) -> tuple[Any, Any]:
    """TOSA has no broadcast of its own, but its select broadcasts."""
    type = op.result.type
    x, y = (with_rank(each, type.rank) for each in op.operands)
    same = compare("equal", type, x, y)
    return made("tosa.select", type, same, y, x), made("tosa.select", type, same, x, y)
