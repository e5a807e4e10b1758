"""Clamps the indices of StableHLO's gathers, as its specification asks."""

from typing import Any

import numpy as np
from iree.compiler import ir

from passbench.engine.compiler.mlir.building import made
from passbench.engine.compiler.mlir.program import all_ops, as_mlir
from passbench.engine.compiler.mlir.types import tensor_of
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.pipeline.steps import Step


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    """IREE turns a plain gather into `torch_index_select`, which reads past its table."""
    for op in all_ops(as_mlir(program).for_change()):
        if op.name == "stablehlo.torch_index_select":
            table, indices = op.operands
            with op.context, op.location, ir.InsertionPoint(op):
                scalar = ir.RankedTensorType.get([], indices.type.element_type)
                last = _last_index(table, op.attributes["dim"].value % table.type.rank, scalar)
                op.operands[1] = made(
                    "stablehlo.clamp", indices.type, _constant(0, scalar), indices, last
                )
    return program


def _last_index(table: Any, axis: int, scalar: Any) -> Any:
    if not table.type.is_dynamic_dim(axis):
        largest = np.iinfo(tensor_of("", str(scalar)).dtype).max
        return _constant(min(max(table.type.shape[axis] - 1, 0), largest), scalar)
    dimension = ir.IntegerAttr.get(ir.IntegerType.get_signless(64), axis)
    counter = ir.Type.parse("tensor<i32>")
    size = made("stablehlo.get_dimension_size", counter, table, dimension=dimension)
    last = made("stablehlo.subtract", counter, size, _constant(1, counter))
    return made("stablehlo.convert", scalar, last)


def _constant(value: int, scalar: Any) -> Any:
    return made(
        "stablehlo.constant", scalar, value=ir.Attribute.parse(f"dense<{value}> : {scalar}")
    )
