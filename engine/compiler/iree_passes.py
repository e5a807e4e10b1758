"""Runs one of IREE's passes."""

from typing import Any

from iree.compiler import ir
from iree.compiler.passmanager import PassManager

from passbench.engine.compiler.anchoring import Registry
from passbench.engine.compiler.diagnostics import BadOptions, Findings, StepFailed
from passbench.engine.compiler.mlir.kernels import kernels_in
from passbench.engine.compiler.mlir.program import as_mlir, nested
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.pipeline.hazards import did_you_mean
from passbench.engine.pipeline.options import format_pass
from passbench.engine.pipeline.steps import Step


def run_pass(step: Step, program: Program, compiler: Compiler) -> Program:
    module = as_mlir(program).for_change()
    manager = _parse(nested(format_pass(step.name, step.options), step.nests), step, compiler)
    try:
        manager.run(module)
    except ir.MLIRError as error:
        raise StepFailed from error
    return program


def run_phases(step: Step, program: Program, compiler: Compiler) -> Program:
    module, options = as_mlir(program).for_change(), dict(step.options)
    compiler.run_phases(module, options["from"], options["to"])
    compiler.findings = findings_after(step, program)
    return program


def findings_after(group: Step, program: Program) -> Findings:
    if group.name in ("executable-sources", "executable-configurations"):
        return Findings(kernels=kernels_in(as_mlir(program).module))
    return Findings()


def registry_of(compiler: Compiler) -> Registry:
    return Registry(ir, compiler.context, lambda text: PassManager.parse(text, compiler.context))


def is_registered(name: str, compiler: Compiler) -> bool:
    try:
        PassManager.parse(f"any({name})", compiler.context)
    except ValueError:
        return False
    return True


def _parse(pipeline: str, step: Step, compiler: Compiler) -> Any:
    try:
        return PassManager.parse(pipeline, compiler.context)
    except ValueError as error:
        if "does not refer to a registered pass" in str(error):
            unknown = f"Unknown pass: the compiler has no pass called {step.name}."
            raise StepFailed(unknown + did_you_mean(step.name)) from error
        raise BadOptions(error) from error
