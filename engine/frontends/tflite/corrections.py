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
    constant_shape,
    elementwise,
    gather_rows,
    number_like,
    reduce_last_axis,
)
from passbench.engine.pipeline.steps import Step

RULES = Rules("tosa.")


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    return RULES.apply(as_mlir(program), compiler)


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


@rule_for(RULES, "LOG_SOFTMAX")
def stable_log_softmax(op: Any) -> list[Any]:
    """A LOG_SOFTMAX subtracts the maximum first. The converter's powers overflow."""
    (x,) = op.operands
    below = elementwise("sub", x, reduce_last_axis("max", x))
    total = reduce_last_axis("sum", elementwise("exp", below))
    return [elementwise("sub", below, elementwise("log", total))]


@rule_for(RULES, "EMBEDDING_LOOKUP")
def scaled_lookup(op: Any) -> list[Any]:
    """An EMBEDDING_LOOKUP in a quantized table scales the rows that it finds."""
    require(len(op.operands) == 3)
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
