"""Puts the user's edited IR in the place of a kernel's own."""

from pathlib import Path
from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.diagnostics import Findings, StepFailed
from passbench.engine.compiler.mlir.kernels import (
    executables_in,
    kernels_in,
    text_of,
    text_without_resources,
)
from passbench.engine.compiler.mlir.program import all_ops, as_mlir
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.pipeline.recipe import fingerprint
from passbench.engine.pipeline.steps import Step


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    """An option is `FINGERPRINT:FILE`, by the kernel's name."""
    module = as_mlir(program).for_change()
    executables = executables_in(module)
    for name, value in step.options:
        replaces, _, file = value.partition(":")
        old = executables.get(name)
        if old is None or replaces not in ("", *_fingerprints_of(old)):
            why = "no kernel has that name" if old is None else "the kernel has changed since"
            compiler.warn(f"The edited IR of {name} is kept but not applied: {why}.")
            continue
        new = _parsed(Path(file), name, compiler)
        if _interface(new) != _interface(old):
            raise StepFailed(
                f"The edited IR of {name} must keep the names of its executable, variant and "
                "export, and the export's layout."
            )
        new.clone(ip=ir.InsertionPoint(old))
        old.erase()
    compiler.findings = Findings(kernels=kernels_in(module))
    return program


def _parsed(file: Path, name: str, compiler: Compiler) -> Any:
    try:
        module = compiler.parse(file.read_bytes(), name)
    except StepFailed as failure:
        first = compiler.take_diagnostics()[0]
        # A location with a line ends in :LINE:COLUMN.
        parts = first.location.split(":")
        where = f" at line {parts[-2]}" if len(parts) > 1 else ""
        raise StepFailed(
            f"The edited IR of {name} is not valid{where}: {first.message}"
        ) from failure
    if name not in (executables := executables_in(module)):
        raise StepFailed(f"The edited IR of {name} must be a hal.executable that exports it.")
    return executables[name]


def _interface(executable: Any) -> list[str]:
    """What the host's code relies on."""
    parts = (op for op in all_ops(executable) if op.name.startswith("hal.executable"))
    keys = ("sym_name", "layout")
    return [str(op.attributes[key]) for op in parts for key in keys if key in op.attributes]


def _fingerprints_of(executable: Any) -> list[str]:
    """A stored file may have that of another spelling: without resources, or of a commuted sum."""
    texts = (text_of(executable), text_without_resources(executable))
    commuted = (text.replace("addf %out, %in :", "addf %in, %out :") for text in texts)
    return [fingerprint(text) for text in (*texts, *commuted)]
