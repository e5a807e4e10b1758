"""Keeps apart the ops that IREE would put in one kernel, and then fail to compile."""

from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.mlir.program import all_ops, as_mlir
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.passes.keep_in_buffers import behind_barrier
from passbench.engine.pipeline.steps import Step


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    mlir = as_mlir(program)
    for op in all_ops(mlir.module):
        if op.name != "linalg.generic" or op.parent.name.startswith("flow.dispatch"):
            continue
        for result in op.results:
            if any(fails(op, result) for fails in _FAULTS):
                mlir.for_change()
                _keep_in_buffer(op, result)
    return program


def _keep_in_buffer(op: Any, result: Any) -> None:
    uses = [(use.owner, use.operand_number) for use in result.uses]
    with op.context, op.location, ir.InsertionPoint.after(op):
        hidden = behind_barrier(result)
    for user, place in uses:
        if user.name != "tensor.dim":
            user.operands[place] = hidden


def _would_go_on_stack(op: Any, result: Any) -> bool:
    """A kernel can hold a row of dynamic size only in its output: for one reduction along it."""
    if result.type.has_static_shape or _reduced_loops(op):
        return False
    uses = [use for use in result.uses if use.owner.name == "linalg.generic"]
    reduced = [axes for use in uses if (axes := _reduced_axes(use))]
    is_dynamic = any(result.type.is_dynamic_dim(axis) for axes in reduced for axis in axes)
    is_along_rows = len(reduced) == 1 and result.type.rank - 1 in reduced[0]
    return len(uses) > 1 and is_dynamic and not is_along_rows


def _would_fail_to_pack(op: Any, result: Any) -> bool:
    """Data tiling spreads from a product to the ops around it.

    It can neither pad booleans, nor unpack several results of one op, nor tile an op that makes
    a matrix of two vectors.
    """
    users = [use.owner for use in result.uses if use.owner.name == "linalg.generic"]
    if _is_product(op):
        epilogues = (user for user in users if not _reduced_loops(user))
        return any(_takes_booleans(each) or len(each.results) > 1 for each in epilogues)
    is_conversion = len(op.operands) == 2 and _reads_booleans(op) and not _reduced_loops(op)
    return (is_conversion or _is_outer(op)) and any(map(_is_product, users))


def _would_write_outside_workgroups(op: Any, result: Any) -> bool:
    """A softmax's kernel tiles only the result that it reads, and not the op's others."""
    return len(op.results) > 1 and any(use.owner.name == "linalg.softmax" for use in result.uses)


_FAULTS = (_would_go_on_stack, _would_fail_to_pack, _would_write_outside_workgroups)


def _is_outer(op: Any) -> bool:
    ranks = [getattr(each.type, "rank", 0) for each in list(op.operands)[: -len(op.results)]]
    return len(ranks) > 1 and max(ranks) < op.results[0].type.rank and not _reduced_loops(op)


def _is_product(op: Any) -> bool:
    return len(op.operands) == 3 and len(op.results) == 1 and bool(_reduced_loops(op))


def _takes_booleans(op: Any) -> bool:
    """Also by way of an op that makes numbers of them, which IREE copies into each user."""
    makers = (each.owner for each in op.operands if isinstance(each, ir.OpResult))
    return any(each.name == "linalg.generic" and _reads_booleans(each) for each in (op, *makers))


def _reads_booleans(op: Any) -> bool:
    inputs = list(op.operands)[: -len(op.results)]
    return any(str(getattr(each.type, "element_type", "")) == "i1" for each in inputs)


def _reduced_loops(op: Any) -> list[int]:
    return [n for n, kind in enumerate(op.attributes["iterator_types"]) if "reduction" in str(kind)]


def _reduced_axes(use: Any) -> list[int]:
    loops = {f"d{loop}" for loop in _reduced_loops(use.owner)}
    indices = use.owner.attributes["indexing_maps"][use.operand_number].value.results
    return [axis for axis, index in enumerate(indices) if str(index) in loops]
