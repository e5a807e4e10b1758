"""Cuts off the end of an axis that the single window along it does not reach.

IREE drops the loop over the windows, and then finds the window shorter than the axis.
"""

import re
from typing import Any

from iree.compiler import ir
from iree.compiler.dialects import tensor

from passbench.engine.compiler.mlir.program import all_ops, as_mlir
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.passes.assert_sizes import dynamic_sizes_of
from passbench.engine.pipeline.steps import Step

_WINDOW = re.compile(r"(d\d+)(?: \* (\d+))? \+ (d\d+)(?: \* (\d+))?")


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    mlir = as_mlir(program)
    for op in (op for op in all_ops(mlir.module) if op.name == "linalg.generic"):
        if " + " not in str(op.attributes["indexing_maps"]):
            continue
        maps = [list(map(str, each.value.results)) for each in op.attributes["indexing_maps"]]
        shapes = [list(getattr(each.type, "shape", ())) for each in op.operands]
        loops = {
            index: size
            for indices, shape in zip(maps, shapes, strict=True)
            for index, size in zip(indices, shape, strict=True)
            if size >= 0
        }
        for place in range(len(op.operands) - len(op.results)):
            axes = zip(maps[place], shapes[place], strict=True)
            reached = [_reach(index, size, loops) for index, size in axes]
            if reached != shapes[place]:
                mlir.for_change()
                with op.context, op.location, ir.InsertionPoint(op):
                    op.operands[place] = _start_of(op.operands[place], reached)
    return program


def _reach(index: str, size: int, loops: dict[str, int]) -> int:
    """The whole `size`, unless the index is the sum of two static loops, and one runs once."""
    if not (window := _WINDOW.fullmatch(index)):
        return size
    counts = [loops.get(loop, 0) for loop in window.group(1, 3)]
    strides = [int(stride or 1) for stride in window.group(2, 4)]
    if min(counts) != 1:
        return size
    last = sum((count - 1) * stride for count, stride in zip(counts, strides, strict=True))
    return min(size, last + 1)


def _start_of(value: Any, shape: list[int]) -> Any:
    type = ir.RankedTensorType.get(shape, value.type.element_type)
    zeros, ones = [0] * len(shape), [1] * len(shape)
    return tensor.extract_slice(type, value, [], dynamic_sizes_of(value), [], zeros, shape, ones)
