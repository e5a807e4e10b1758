"""Drops the shape expressions that only IREE's own route from Torch reads."""

from passbench.engine.compiler.mlir.program import all_ops, as_mlir
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.pipeline.steps import Step


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    ops = all_ops(as_mlir(program).for_change())
    kinds = ("torch.bind_symbolic_shape", "torch.symbolic_int")
    for op in [op for kind in kinds for op in ops if op.name == kind]:
        op.erase()
    return program
