"""The steps that apply our own lowerings, and the operators that they take. For workers."""

from passbench.engine.compiler.mlir.program import as_mlir
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.frontends.tflite.lowering import (  # noqa: F401
    elementwise,
    lookups,
    products,
    reductions,
    shapes,
    windows,
)
from passbench.engine.frontends.tflite.lowering.rules import ARITHMETIC, MOVES
from passbench.engine.pipeline.steps import Step

MOVING = frozenset(MOVES.names)
LOWERED = MOVING | ARITHMETIC.names


def lower_moves(step: Step, program: Program, compiler: Compiler) -> Program:
    return MOVES.rules.apply(as_mlir(program), compiler)


def lower_arithmetic(step: Step, program: Program, compiler: Compiler) -> Program:
    return ARITHMETIC.rules.apply(as_mlir(program), compiler)
