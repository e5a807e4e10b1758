"""Runs one of IREE's passes."""

import re
from typing import Any

from iree.compiler import ir
from iree.compiler.passmanager import PassManager

from passbench.engine.compiler.diagnostics import BadOptions, Findings, StepFailed
from passbench.engine.compiler.mlir.kernels import kernels_in
from passbench.engine.compiler.mlir.program import all_ops, as_mlir, nested
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.pipeline.options import format_pass
from passbench.engine.pipeline.steps import FUNCTION_LIKE, Step


def run_pass(step: Step, program: Program, compiler: Compiler) -> Program:
    module = as_mlir(program).for_change()
    nests = _nests_for(step.name, module, compiler) if step.anchors is None else step.nests
    manager = _parse(nested(format_pass(step.name, step.options), nests), step, compiler)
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
            raise StepFailed(f"The compiler has no pass called {step.name}.") from error
        raise BadOptions(error) from error


def _nests_for(name: str, module: Any, compiler: Compiler) -> list[tuple[str, ...]]:
    """Where an added pass can run. MLIR only says so when it is asked to run it elsewhere."""
    try:
        manager = PassManager.parse(f"builtin.module({name})", compiler.context)
    except ValueError as error:
        restricted = re.search(r"restricted to '([\w.]+)'", str(error))
        if not restricted:
            return [()]
        anchors: tuple[str, ...] = (restricted[1],)
    else:
        if not _refuses_modules(manager, compiler):
            return [()]
        anchors = FUNCTION_LIKE
    paths = {_path_to(op) for op in all_ops(module) if op.name in anchors}
    if not paths:
        compiler.warn(f"The pass did not run: it works on {anchors[-1]} ops, and there are none.")
    return sorted(paths)


def _refuses_modules(manager: Any, compiler: Compiler) -> bool:
    try:
        manager.run(ir.Module.create(ir.Location.unknown(compiler.context)).operation)
    except ir.MLIRError as error:
        return "unable to schedule" in str(error)
    finally:
        compiler.take_diagnostics()
    return False


def _path_to(op: Any) -> tuple[str, ...]:
    return () if op.parent is None else (*_path_to(op.parent), op.name)
