"""Overrules the tile sizes that IREE chose for single kernels."""

from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.diagnostics import Findings, StepFailed
from passbench.engine.compiler.mlir.kernels import (
    CONFIGURATION,
    executables_in,
    kernels_in,
    main_op,
    tile_spans,
)
from passbench.engine.compiler.mlir.program import as_mlir
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.pipeline.kernel_edits import parse_tiles
from passbench.engine.pipeline.steps import Step


def run(step: Step, program: Program, compiler: Compiler) -> Program:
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
