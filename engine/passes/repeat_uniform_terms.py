"""Makes a reduction's term look as if it varied, where it is the same in every round.

Linalg's vectorizer takes such a term for the reduced value, and applies it once for each vector:
the sum of eight ones is 1. A count of a mask that is known to be all true meets this.
"""

import functools
from typing import Any

from iree.compiler import ir
from iree.compiler.dialects import arith, linalg

from passbench.engine.compiler.mlir.program import all_ops, as_mlir, terminator_of
from passbench.engine.compiler.mlir.splats import is_splat
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.pipeline.steps import Step

# For a maximum and the like, once is as good as often.
_COUNTING = ("arith.addi", "arith.addf", "arith.muli", "arith.mulf", "arith.xori")
_RESHAPES = ("tensor.collapse_shape", "tensor.expand_shape", "tensor.cast", "tensor.extract_slice")
# Beyond this many ops, a value counts as varying.
_DEEPEST = 12


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    mlir = as_mlir(program)
    for op in all_ops(mlir.module):
        if op.name == "linalg.generic" and (axes := _reduced_axes(op)):
            for combiner, place in _uniform_terms(op):
                mlir.for_change()
                with op.context, op.location, ir.InsertionPoint(combiner):
                    combiner.operands[place] = _seemingly_varying(combiner.operands[place], axes)
    return program


def _reduced_axes(op: Any) -> list[int]:
    kinds = enumerate(op.attributes["iterator_types"])
    return [axis for axis, kind in kinds if "reduction" in str(kind)]


def _yielded(op: Any) -> list[Any]:
    return list(terminator_of(op.regions[0].blocks[0]).operands)


def _uniform_terms(op: Any) -> list[tuple[Any, int]]:
    """Each op that combines one with an accumulator, and its place among that op's operands."""
    results = _yielded(op)
    accumulators = list(op.regions[0].blocks[0].arguments)[-len(results) :]
    terms = []
    for result, accumulator in zip(results, accumulators, strict=True):
        if getattr(result.owner, "name", "") in _COUNTING:
            operands = list(result.owner.operands)
            if accumulator in operands:
                place = 1 - operands.index(accumulator)
                if _is_uniform_in(op, operands[place], _DEEPEST):
                    terms.append((result.owner, place))
    return terms


def _is_uniform_in(generic: Any, scalar: Any, depth: int) -> bool:
    body = generic.regions[0].blocks[0]
    if isinstance(scalar.owner, ir.Block):
        if scalar.owner != body:
            return True
        number = ir.BlockArgument(scalar).arg_number
        is_input = number < generic.attributes["operandSegmentSizes"][0]
        return is_input and _is_uniform(generic.operands[number], depth)
    maker = scalar.owner.operation
    if maker.parent != generic:
        return True
    if not depth or maker.name == "linalg.index" or len(maker.regions):
        return False
    return all(_is_uniform_in(generic, each, depth - 1) for each in maker.operands)


def _is_uniform(tensor: Any, depth: int) -> bool:
    """Whether fusing its maker into a reduction would leave a scalar."""
    name = getattr(tensor.owner, "name", "")
    if name == "arith.constant":
        return is_splat(tensor.owner)
    if depth and name in _RESHAPES:
        return _is_uniform(tensor.owner.operands[0], depth - 1)
    if depth and name == "linalg.generic":
        maker = tensor.owner.operation
        return all(_is_uniform_in(maker, each, depth - 1) for each in _yielded(maker))
    return name == "linalg.fill"


def _seemingly_varying(term: Any, axes: list[int]) -> Any:
    """No pass before LLVM's sees that a place always differs from the next."""
    place = functools.reduce(arith.addi, (linalg.IndexOp(axis).result for axis in axes))
    following = arith.addi(place, arith.constant(place.type, 1))
    differs = arith.cmpi(arith.CmpIPredicate.ne, place, following)
    zero = 0.0 if isinstance(term.type, ir.FloatType) else 0
    return arith.select(differs, term, arith.constant(term.type, zero))
