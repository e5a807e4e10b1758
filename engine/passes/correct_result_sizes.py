"""Gives a collapsed result of a kernel the dynamic sizes that it has.

Where a kernel has several results, IREE can take them from another's. The result is then allocated
too small or too large.
"""

from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.mlir.building import made
from passbench.engine.compiler.mlir.program import all_ops, as_mlir
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.passes.assert_sizes import index
from passbench.engine.pipeline.steps import Step


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    """Each collapsed result is expanded again, to the sizes that it had before."""
    mlir = as_mlir(program)
    for op in all_ops(mlir.module):
        if op.name != "flow.dispatch.region" or len(op.results) < 2:
            continue
        first = 0
        for result in op.results:
            axes = [axis for axis, size in enumerate(result.type.shape) if size < 0]
            users = [use.owner for use in result.uses]
            if axes and len(users) == 1 and _can_tell_sizes(users[0], op):
                mlir.for_change()
                with op.context, op.location, ir.InsertionPoint(op):
                    for number, axis in enumerate(axes, first):
                        op.operands[number] = _collapsed_size(users[0], axis)
            first += len(axes)
    return program


def _can_tell_sizes(user: Any, kernel: Any) -> bool:
    if user.name != "tensor.expand_shape":
        return False
    makers = (size.owner for size in list(user.operands)[1:] if isinstance(size, ir.OpResult))
    own_block = (each for each in makers if each.operation.block == kernel.block)
    return all(each.operation.is_before_in_block(kernel) for each in own_block)


def _collapsed_size(expansion: Any, axis: int) -> Any:
    dynamic = iter(list(expansion.operands)[1:])
    static = expansion.attributes["static_output_shape"]
    sizes = [next(dynamic) if size < 0 else size for size in static]
    group = [sizes[each.value] for each in expansion.attributes["reassociation"][axis]]
    product, *others = (index(size) if isinstance(size, int) else size for size in group)
    for size in others:
        product = made("arith.muli", product.type, product, size)
    return product
