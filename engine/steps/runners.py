"""Hands each step to the code that can run it."""

import importlib
from collections.abc import Callable
from typing import Any

from passbench.engine.model.formats import FORMATS
from passbench.engine.model.model import Model
from passbench.engine.pipeline.steps import Step
from passbench.engine.steps import mlir_passes, mlir_signature
from passbench.engine.steps.compiler import Compiler
from passbench.engine.steps.mlir_program import MlirProgram
from passbench.engine.steps.program import Program

# Named and not imported, as a run that resumes from a checkpoint should not wait for onnx to load.
_OWN_PASSES = {
    "onnx-raise-opset": ("onnx_passes", "raise_opset"),
    "onnx-infer-shapes": ("onnx_passes", "infer_shapes"),
    "import-onnx": ("onnx_passes", "import_onnx"),
}


def read_model(model: Model, compiler: Compiler) -> Program:
    program: Program = _load(FORMATS[model.format].reader, "read")(
        model.path, model.format, compiler
    )
    return program


def run_step(step: Step, program: Program, compiler: Compiler) -> Program:
    """Raises StepFailed, after which `program` may be in any state."""
    return _RUNNERS[step.runner](step, program, compiler)


def _run_own_pass(step: Step, program: Program, compiler: Compiler) -> Program:
    if step.name != "pin-dimensions":
        result: Program = _load(*_OWN_PASSES[step.name])(program, dict(step.options), compiler)
        return result
    sizes = {name: int(size) for name, size in step.options}
    if isinstance(program, MlirProgram):
        mlir_signature.pin_dimensions(program.module, sizes)
    else:
        _load("onnx_passes", "pin_dimensions")(program, sizes)
    return program


def _load(module: str, function: str) -> Any:
    return getattr(importlib.import_module(f"passbench.engine.steps.{module}"), function)


_RUNNERS: dict[str, Callable[[Step, Program, Compiler], Program]] = {
    "passbench": _run_own_pass,
    "iree": mlir_passes.run_pass,
    "iree-phase": mlir_passes.run_phases,
}
