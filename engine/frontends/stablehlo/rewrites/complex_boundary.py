"""Gives the complex arguments and results of a model kernels of their own.

IREE cannot vectorize complex elements. It fails if a kernel with them is fused with the packing of
a product's operand or result.
"""

from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.mlir.program import MlirProgram, terminator_of
from passbench.engine.compiler.mlir.signature import exported_functions
from passbench.engine.frontends.stablehlo.rewrites.complex_numbers import is_complex
from passbench.engine.frontends.stablehlo.rewrites.terms import Term, made, replace_uses


def isolate(program: MlirProgram) -> MlirProgram:
    for function in exported_functions(program.module):
        blocks = function.regions[0].blocks
        if function.name != "func.func":
            continue
        with function.context, function.location:
            for argument in filter(is_complex, blocks[0].arguments):
                program.for_change()
                with ir.InsertionPoint.at_block_begin(blocks[0]):
                    replace_uses(argument, _behind_barriers)
            end = terminator_of(blocks[len(blocks) - 1])
            for place, result in enumerate(end.operands):
                if is_complex(result):
                    program.for_change()
                    with end.location, ir.InsertionPoint(end):
                        end.operands[place] = _behind_barriers(result)
    return program


def _behind_barriers(value: Any) -> Any:
    parts = [made("optimization_barrier", x.shape, x.element, x) for x in Term(value).parts]
    return Term.of_parts(parts).value
