"""Gives one thread to each workgroup of a SPIR-V kernel whose threads would race.

IREE's fallback pipeline shares each op of a kernel out among the threads by itself, and puts no
barrier between two ops. So a thread may read what another has not yet written, as where bytes are
widened before a product.

Most such ops can be fused instead, which leaves no race. It also keeps their results out of the
workgroup's memory, which they may not fit, and where Mesa 22 misreads integers of 64 bits.
"""

import re
from typing import Any

from iree.compiler import ir
from iree.compiler.passmanager import PassManager

from passbench.engine.compiler.mlir.program import all_ops, as_mlir
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.pipeline.steps import Step

_TRANSLATION = "translation_info"
_FUSE = "func.func(iree-codegen-rematerialize-parallel-ops,canonicalize)"
_WORKGROUP = re.compile(r"(?<=<BaseDistribute> workgroup_size = )\[[^]]*\]")


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    mlir = as_mlir(program)
    for function in [op for op in all_ops(mlir.module) if _TRANSLATION in op.attributes]:
        text = str(function.attributes[_TRANSLATION])
        if not (_WORKGROUP.search(text) and _races(function)):
            continue
        mlir.for_change()
        PassManager.parse(_FUSE, function.context).run(function)
        if _races(function):
            alone = _WORKGROUP.sub("[1, 1, 1]", text)
            function.attributes[_TRANSLATION] = ir.Attribute.parse(alone, function.context)
    return program


def _races(function: Any) -> bool:
    return any(map(_reads_from_other_threads, all_ops(function)))


def _reads_from_other_threads(op: Any) -> bool:
    """A thread has itself written only the element of an earlier op that is in its own place."""
    if not op.name.startswith("linalg.") or "operandSegmentSizes" not in op.attributes:
        return False
    inputs = list(op.operands)[: op.attributes["operandSegmentSizes"][0]]
    computed = [number for number, each in enumerate(inputs) if _is_computed(each)]
    if op.name != "linalg.generic":
        return bool(computed)
    maps = list(op.attributes["indexing_maps"])
    return any(maps[number] != maps[-1] for number in computed)


def _is_computed(value: Any) -> bool:
    return isinstance(value, ir.OpResult) and value.owner.name.startswith("linalg.")
