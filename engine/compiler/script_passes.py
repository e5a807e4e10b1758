"""Runs PDL patterns and scripts in the transform dialect."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from iree.compiler.dialects.transform import interpreter

from passbench.engine.compiler import iree_passes
from passbench.engine.compiler.diagnostics import StepFailed
from passbench.engine.compiler.mlir.program import all_ops, as_mlir
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.pipeline.steps import Step
from passbench.engine.storage.cache import Cache
from passbench.engine.storage.files import read_text

_ENTRY = "__transform_main"
_APPLY_PDL = "iree-preprocessing-apply-pdl-patterns"
# The name that a script is parsed under, so that its lines are told from the model's.
_SCRIPT = "the script"
_LINE = re.compile(rf'"{_SCRIPT}":(\d+)')


def run_pass(step: Step, program: Program, compiler: Compiler) -> Program:
    module, text = as_mlir(program).for_change(), read_text(Path(step.file))
    if step.options:
        raise StepFailed(f"{step.name} has no options. Only a pass in Python can have some.")
    try:
        script = compiler.parse(text.encode(), _SCRIPT)
    except StepFailed as failure:
        first = compiler.take_diagnostics()[0]
        raise StepFailed(f"{_place(step, first.location)}: {first.message}") from failure
    if _entry_of(script):
        try:
            apply_script(script, module)
        except ValueError as error:
            cause = re.sub(r"(?s)^.*?at loc\(.*?\): ", "", str(error), count=1)
            raise StepFailed(f"{_place(step, str(error))}: {cause}") from error
        return program
    if not any(op.name == "pdl.pattern" for op in all_ops(script)):
        raise StepFailed(f"{step.name} has neither a pdl.pattern nor a sequence @{_ENTRY}.")
    options = (("patterns-file", str(Cache.default().put_text(text))),)
    applying = replace(step, name=_APPLY_PDL, options=options, anchors=())
    return iree_passes.run_pass(applying, program, compiler)


def apply_script(script: Any, payload: Any) -> None:
    """Raises ValueError, with MLIR's diagnostics."""
    entry = _entry_of(script)
    interpreter.apply_named_sequence(payload, entry, entry.parent)


def _entry_of(script: Any) -> Any:
    sequences = (op for op in all_ops(script) if op.name == "transform.named_sequence")
    return next((op for op in sequences if op.attributes["sym_name"].value == _ENTRY), None)


def _place(step: Step, text: str) -> str:
    line = _LINE.search(text)
    return f"{Path(step.file).name}:{line[1]}" if line else Path(step.file).name
