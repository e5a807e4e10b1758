"""Writes out the small constants of bf16 that are resources.

IREE moves a small constant into its kernel. There it changes bf16 to i16 in the type of a resource
only, and so fails.
"""

import math
from typing import Any

import numpy as np
from iree.compiler import ir

from passbench.engine.compiler.guests import is_resource
from passbench.engine.compiler.mlir.attribute_arrays import read_resource
from passbench.engine.compiler.mlir.program import all_ops, as_mlir
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.pipeline.steps import Step

# They take the 256 bytes up to which IREE moves one.
_MOST_ELEMENTS = 128


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    mlir = as_mlir(program)
    for op in filter(_is_small_resource, all_ops(mlir.module)):
        mlir.for_change()
        with op.context, op.location:
            bits = np.array(read_resource(op.attributes["value"], np.uint16))
            op.attributes["value"] = ir.DenseElementsAttr.get(bits, type=op.result.type)
    return program


def _is_small_resource(op: Any) -> bool:
    if op.name != "arith.constant" or not isinstance(op.result.type, ir.RankedTensorType):
        return False
    type = op.result.type
    if not isinstance(type.element_type, ir.BF16Type):
        return False
    return math.prod(type.shape) <= _MOST_ELEMENTS and is_resource(op.attributes["value"])
