"""Rewrites the TOSA ops whose lowering gives other numbers than the frameworks do."""

import math
from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.mlir.building import attributes_of, made
from passbench.engine.compiler.mlir.program import as_mlir
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.passes.rewriting import Rules, require
from passbench.engine.passes.tosa_ops import (
    compare,
    element_of,
    elementwise,
    number_like,
    select,
)
from passbench.engine.pipeline.steps import Step

RULES = Rules("tosa.")

_HALVES = ("f16", "bf16")
_SUMS = """
    reduce_sum reduce_product matmul conv2d conv3d depthwise_conv2d transpose_conv2d avg_pool2d
""".split()


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    return RULES.apply(as_mlir(program), compiler)


def _in_f32(type: Any) -> Any:
    require(isinstance(type, ir.RankedTensorType))
    return ir.RankedTensorType.get(type.shape, ir.F32Type.get())


def _widened(x: Any) -> Any:
    return made("tosa.cast", _in_f32(x.type), x) if element_of(x) in _HALVES else x


@RULES(*_SUMS, when=lambda op: element_of(op.result) in _HALVES)
def accumulate_in_f32(op: Any) -> list[Any]:
    """A sum of 16-bit floats is kept in f32, where it neither overflows nor stalls."""
    require(all(element_of(x) in _HALVES for x in op.operands))
    attributes = attributes_of(op)
    if "acc_type" in attributes:
        attributes["acc_type"] = ir.TypeAttr.get(ir.F32Type.get())
    wide = made(op.name, _in_f32(op.result.type), *map(_widened, op.operands), **attributes)
    return [made("tosa.cast", op.result.type, wide)]


@RULES("pow", when=lambda op: element_of(op.result) in ("f32", *_HALVES))
def signed_power(op: Any) -> list[Any]:
    """IREE takes a power through the logarithm, so a negative base and 0 ** 0 are set apart."""
    x, y = map(_widened, op.operands)
    type = _in_f32(op.result.type)
    magnitude = elementwise("abs", x)
    power = elementwise("pow", magnitude, y, type=type)
    for operand, neutral in ((y, 0), (magnitude, 1)):
        is_one = compare("equal", operand.type, operand, number_like(operand, neutral))
        power = made("tosa.select", type, is_one, number_like(x, 1), power)
    half = elementwise("mul", y, number_like(y, 0.5))
    is_even = compare("equal", y.type, elementwise("floor", half), half)
    is_whole = compare("equal", y.type, elementwise("floor", y), y)
    odd_sign = select(is_whole, number_like(y, -1), number_like(y, math.nan))
    of_negative = elementwise("mul", power, select(is_even, number_like(y, 1), odd_sign))
    is_negative = compare("greater", x.type, number_like(x, 0), x)
    power = made("tosa.select", type, is_negative, of_negative, power)
    return [power if type == op.result.type else made("tosa.cast", op.result.type, power)]
