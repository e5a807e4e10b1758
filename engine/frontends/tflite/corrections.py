"""Lowers the operators for which the converter to TOSA gives wrong numbers. For workers.

Most arrive as the custom ops that `converter_input.py` makes of them.
"""

import math
from typing import Any

import numpy as np
from iree.compiler import ir

from passbench.engine.compiler.mlir.building import attributes_of, made
from passbench.engine.compiler.mlir.program import as_mlir
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.frontends.tflite.withheld import rule_for
from passbench.engine.passes.rewriting import Rules, require
from passbench.engine.passes.tosa_ops import (
    array_of,
    cast,
    compare,
    constant_shape,
    element_of,
    elementwise,
    gather_rows,
    number_like,
    select,
    with_rank,
)
from passbench.engine.pipeline.steps import Step

RULES = Rules("tosa.")


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    return RULES.apply(as_mlir(program), compiler)


@rule_for(RULES, "CAST")
def truncating_cast(op: Any) -> list[Any]:
    """A CAST to integers drops the fraction, where TOSA's rounds. Both stop at the type's ends."""
    (x,) = op.operands
    if element_of(op.result) == "i64":
        return [made("arith.fptosi", op.result.type, x)]
    x = cast(x, "f32")
    return [made("tosa.cast", op.result.type, made("math.trunc", x.type, x))]


@rule_for(RULES, "CAST to uint8")
def unsigned_cast(op: Any) -> list[Any]:
    """A CAST to uint8 drops any fraction, and subtracts the 128 that the converter adds later."""
    (x,) = op.operands
    is_float = isinstance(x.type.element_type, ir.FloatType)
    whole = elementwise("floor", cast(x, "f32")) if is_float else cast(x, "i32")
    return [made("tosa.cast", op.result.type, elementwise("sub", whole, number_like(whole, 128)))]


@RULES("pow", when=lambda op: element_of(op.result) == "i32")
def integer_power(op: Any) -> list[Any]:
    """A POW of integers squares and multiplies. TOSA has a power only of floats."""
    square, exponent = _broadcast_operands(op)
    one = power = number_like(square, 1)
    for bit in (number_like(square, 1 << position) for position in range(31)):
        is_set = compare("equal", square.type, elementwise("bitwise_and", exponent, bit), bit)
        power = elementwise("mul", select(is_set, square, one), power)
        square = elementwise("mul", square, square)
    return [power]


@RULES("transpose_conv2d", when=lambda op: max(list(op.attributes["out_pad"])[::2]) > 0)
def pad_only_at_the_end(op: Any) -> list[Any]:
    """A TRANSPOSE_CONV whose stride is longer than its kernel starts at the first pixel."""
    pads = list(op.attributes["out_pad"])
    for before in (0, 2):
        moved = max(pads[before], 0)
        pads[before] -= moved
        pads[before + 1] += moved
    attributes = attributes_of(op) | {"out_pad": ir.DenseI64ArrayAttr.get(pads)}
    return [made(op.name, op.result.type, *op.operands, **attributes)]


@rule_for(RULES, "ROUND")
def round_to_even(op: Any) -> list[Any]:
    """A ROUND takes a half to the even neighbour. The converter takes it up."""
    (x,) = op.operands
    return [made("math.roundeven", x.type, x)]


@rule_for(RULES, "GELU")
def exact_gelu(op: Any) -> list[Any]:
    """A GELU that is not approximate uses erf. The converter always uses tanh."""
    (x,) = op.operands
    erf = elementwise("erf", elementwise("mul", x, number_like(x, math.sqrt(0.5))))
    half = elementwise("mul", x, number_like(x, 0.5))
    return [elementwise("mul", half, elementwise("add", erf, number_like(x, 1)))]


@rule_for(RULES, "FLOOR_DIV")
def floor_of_quotient(op: Any) -> list[Any]:
    """A FLOOR_DIV divides. The converter's reciprocal can leave a whole quotient just too low."""
    x, y = _broadcast_operands(op)
    return [elementwise("floor", made("arith.divf", x.type, x, y))]


@rule_for(RULES, "FLOOR_MOD")
def floor_remainder(op: Any) -> list[Any]:
    """A FLOOR_MOD gives the remainder with the divisor's sign. The converter gives a fraction."""
    x, y = _broadcast_operands(op)
    is_float = isinstance(x.type.element_type, ir.FloatType)
    rest, zero = made("arith.remf" if is_float else "arith.remsi", x.type, x, y), number_like(x, 0)
    is_positive = compare("greater", x.type, rest, zero)
    is_negative = compare("greater", x.type, zero, rest)
    has_other_sign = select(compare("greater", x.type, y, zero), is_negative, is_positive)
    return [select(has_other_sign, elementwise("add", rest, y), rest)]


@rule_for(RULES, "EMBEDDING_LOOKUP")
def scaled_lookup(op: Any) -> list[Any]:
    """An EMBEDDING_LOOKUP in a quantized table scales the rows that it finds."""
    ids, table, scales = op.operands
    rows = made("tosa.cast", op.result.type, gather_rows(table, ids))
    has_scale_per_row = scales.type.shape[0] > 1
    return [elementwise("mul", rows, gather_rows(scales, ids) if has_scale_per_row else scales)]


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
