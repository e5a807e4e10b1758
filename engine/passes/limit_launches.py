"""Keeps a kernel's number of workgroups within what the GPU allows on each axis.

Where there is more work than that, IREE gives each workgroup a loop over several tiles. But it
lowers the number that is launched only if that number is dynamic.
"""

import math
from typing import Any

from iree.compiler import ir
from iree.compiler.dialects import arith

from passbench.engine.compiler.mlir.program import all_ops, as_mlir
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.passes.correct_gpu_description import WORKGROUP_COUNTS
from passbench.engine.pipeline.steps import Step

_LEFT_TO_IREE = "iree_tensor_ext.dispatch.workgroup_count_from_slice"
# A kernel with one of these finds its own share of the work, and may have no such loop.
_OWN_SHARES = ("hal.interface.workgroup.id", "gpu.block_id", "iree_codegen.workgroup_count_hint")


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    mlir = as_mlir(program)
    for variant in [op for op in all_ops(mlir.module) if op.name == "hal.executable.variant"]:
        ops = all_ops(variant)
        limits = _limits_of(variant)
        if not limits or any(op.name in _OWN_SHARES for op in ops):
            continue
        if _most_static_elements(ops) > min(limits):
            mlir.for_change()
            for counts in (op for op in ops if op.name == _LEFT_TO_IREE):
                _limit(counts, limits)
    return program


def _limits_of(variant: Any) -> list[int]:
    found = WORKGROUP_COUNTS.search(str(variant.attributes["target"]))
    return [int(limit) for limit in found[0].split(",")] if found else []


def _most_static_elements(ops: list[Any]) -> int:
    """No static number of workgroups is greater."""
    types = (type for op in ops for type in op.results.types if isinstance(type, ir.ShapedType))
    return max((math.prod(size for size in type.shape if size > 0) for type in types), default=0)


def _limit(counts: Any, limits: list[int]) -> None:
    for count, limit in zip(counts.results, limits, strict=True):
        with counts.context, counts.location, ir.InsertionPoint.after(counts):
            limited = arith.minui(count, arith.constant(count.type, limit))
        count.replace_all_uses_except(limited, limited.owner.operation)
