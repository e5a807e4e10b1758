"""The steps that change single kernels: their source, and their tile sizes."""

from pathlib import Path
from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.diagnostics import Findings, StepFailed
from passbench.engine.compiler.mlir.kernels import (
    CONFIGURATION,
    executables_in,
    kernels_in,
    main_op,
    text_of,
    tile_spans,
)
from passbench.engine.compiler.mlir.program import all_ops, as_mlir
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.pipeline.kernel_edits import parse_tiles
from passbench.engine.pipeline.recipe import fingerprint
from passbench.engine.pipeline.steps import Step


def replace_kernels(step: Step, program: Program, compiler: Compiler) -> Program:
    """An option is `FINGERPRINT:FILE`, by the kernel's name."""
    module = as_mlir(program).for_change()
    executables = executables_in(module)
    for name, value in step.options:
        replaces, _, file = value.partition(":")
        old = executables.get(name)
        if old is None or replaces not in ("", fingerprint(text_of(old))):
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


def set_tile_sizes(step: Step, program: Program, compiler: Compiler) -> Program:
    module = as_mlir(program).for_change()
    executables = executables_in(module)
    for name, text in step.options:
        if op := name in executables and main_op(executables[name]):
            _retile(op, name, text)
        else:
            why = "it has none" if name in executables else "no kernel has that name"
            compiler.warn(f"The tile sizes of {name} are kept but not applied: {why}.")
    compiler.findings = Findings(kernels=kernels_in(module))
    return program


def _parsed(file: Path, name: str, compiler: Compiler) -> Any:
    try:
        module = compiler.parse(file.read_bytes(), name)
    except StepFailed as failure:
        first = compiler.take_diagnostics()[0]
        where = first.location.removesuffix(")").split(":")[-2:-1]
        raise StepFailed(
            f"The edited IR of {name} is not valid{''.join(f' at line {n}' for n in where)}: "
            f"{first.message}"
        ) from failure
    if name not in (executables := executables_in(module)):
        raise StepFailed(f"The edited IR of {name} must be a hal.executable that exports it.")
    return executables[name]


def _interface(executable: Any) -> list[str]:
    """What the host's code relies on."""
    parts = (op for op in all_ops(executable) if op.name.startswith("hal.executable"))
    keys = ("sym_name", "layout")
    return [str(op.attributes[key]) for op in parts for key in keys if key in op.attributes]


def _retile(op: Any, name: str, chosen: str) -> None:
    for key, sizes in parse_tiles(chosen):
        text, spans = str(op.attributes[CONFIGURATION]), tile_spans(op)
        if key not in spans:
            raise StepFailed(f"{name} has no tile sizes '{key}'. It has: {', '.join(spans)}.")
        start, end = spans[key]
        if (count := text[start:end].count(",") + 1) != len(sizes):
            raise StepFailed(f"The tile sizes '{key}' of {name} must be {count} numbers.")
        text = text[:start] + ", ".join(map(str, sizes)) + text[end:]
        op.attributes[CONFIGURATION] = ir.Attribute.parse(text, op.context)
