"""Runs the passes of `stablehlo/passes.py`."""

from contextlib import suppress

from passbench.engine.compiler.diagnostics import StepFailed
from passbench.engine.compiler.guest_passes import without_versions
from passbench.engine.compiler.guests import JAXLIB
from passbench.engine.compiler.mlir.program import MlirProgram, as_mlir
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.extras import installed
from passbench.engine.frontends.stablehlo import passes
from passbench.engine.frontends.stablehlo.rewrites import (
    accumulation,
    bits,
    complex_boundary,
    complex_numbers,
    contractions,
    decompose,
    fourier,
    host_sizes,
    indexing,
    linear_algebra,
    operand_types,
    pools,
    slices,
    sorts,
    tied_sizes,
    unsupported,
)
from passbench.engine.passes.unsupported_ops import refuse_unsupported
from passbench.engine.pipeline.steps import Step

_RULES = {
    passes.FFT.name: fourier.RULES,
    passes.LINEAR_ALGEBRA.name: linear_algebra.RULES,
    passes.INDEXING.name: indexing.RULES,
    passes.COMPLEX.name: complex_numbers.RULES,
    passes.ACCUMULATION.name: accumulation.RULES,
    passes.POOLS.name: pools.RULES,
    passes.SLICES.name: slices.RULES,
    passes.CONTRACTIONS.name: contractions.RULES,
    passes.SORTS.name: sorts.RULES,
    passes.OPERAND_TYPES.name: operand_types.RULES,
    passes.BITS.name: bits.RULES,
    passes.TIED_SIZES.name: tied_sizes.RULES,
    passes.HOST_SIZES.name: host_sizes.RULES,
    passes.DECOMPOSE.name: decompose.RULES,
}


def unpack(step: Step, program: Program, compiler: Compiler) -> Program:
    """An artifact that jaxlib cannot read stays as it is, for IREE's input phase."""
    module = as_mlir(program).module
    if installed(JAXLIB):
        with suppress(StepFailed):
            unpacked = without_versions(module, compiler)
            return program if unpacked is module else MlirProgram(unpacked)
        compiler.take_diagnostics()
    return program


def rewrite(step: Step, program: Program, compiler: Compiler) -> Program:
    return _RULES[step.name].apply(as_mlir(program), compiler)


def isolate_complex(step: Step, program: Program, compiler: Compiler) -> Program:
    return complex_boundary.isolate(as_mlir(program))


def check_support(step: Step, program: Program, compiler: Compiler) -> Program:
    refuse_unsupported(as_mlir(program).module, unsupported.judge, compiler)
    return program
