"""Puts the distinct workloads of each kernel first, which is the only order that IREE folds right.

`iree-stream-fold-uniform-operands` drops a workload that repeats another, and renumbers the
kernel's ordinals. It gives the ordinal of a dropped one the number 0, and does not renumber the
operands from which the workgroups are counted. The kernel then gets the count for another size, and
leaves part of its result unwritten: with tiles of 64, from a size of 65 on. Data tiling meets this
most often, since it passes each size twice to the kernels that pack.
"""

from collections import defaultdict
from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.mlir.program import all_ops, as_mlir, top_level_ops
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.pipeline.steps import Step

_ORDINAL = "iree_tensor_ext.dispatch.workload.ordinal"


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    mlir = as_mlir(program)
    ordinals = _ordinals_by_kernel(mlir.module)
    if not ordinals:
        return program
    for kernel, dispatches in _dispatches_by_kernel(mlir.module).items():
        if kernel in ordinals:
            mlir.for_change()
            _put_distinct_first(dispatches, ordinals[kernel])
    return program


def _ordinals_by_kernel(module: Any) -> dict[tuple[str, str], list[Any]]:
    """By the names of the executable and of the function."""
    ordinals = defaultdict(list)
    for executable in top_level_ops(module):
        if executable.name == "stream.executable":
            for op in all_ops(executable):
                if op.name == _ORDINAL:
                    ordinals[_name_of(executable), _name_of(_function_of(op))].append(op)
    return ordinals


def _dispatches_by_kernel(module: Any) -> dict[tuple[str, ...], list[Any]]:
    dispatches = defaultdict(list)
    for function in top_level_ops(module):
        if function.name != "stream.executable":
            for op in all_ops(function):
                if op.name == "stream.cmd.dispatch":
                    (entry_point, *_) = op.attributes["entry_points"]
                    dispatches[tuple(entry_point.value)].append(op)
    return dispatches


def _put_distinct_first(dispatches: list[Any], ordinals: list[Any]) -> None:
    """Two workloads are the same if they are so in every dispatch."""
    count = dispatches[0].attributes["operandSegmentSizes"][0]
    workloads = [tuple(op.operands[n] for op in dispatches) for n in range(count)]
    distinct = list(dict.fromkeys(workloads))
    if len(distinct) == count:
        return
    for ordinal in ordinals:
        old = ordinal.attributes["ordinal"]
        new = distinct.index(workloads[old.value])
        ordinal.attributes["ordinal"] = ir.IntegerAttr.get(old.type, new)
    # No ordinal names the places that are left over.
    reordered = distinct + [distinct[0]] * (count - len(distinct))
    for place, workload in enumerate(reordered):
        for op, value in zip(dispatches, workload, strict=True):
            op.operands[place] = value


def _function_of(op: Any) -> Any:
    while op.name != "func.func":
        op = op.parent
    return op


def _name_of(op: Any) -> str:
    return str(op.attributes["sym_name"].value)
