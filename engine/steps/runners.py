"""Hands each step to the code that can run it.

That code is named and not imported, so that a worker loads only the libraries that its steps need.
"""

import importlib
from dataclasses import replace
from typing import Any

from passbench.engine.model.formats import FORMATS
from passbench.engine.model.model import Source
from passbench.engine.pipeline.onnx_loop import ONNX_PASSES
from passbench.engine.pipeline.steps import Step
from passbench.engine.steps.compiler import Compiler
from passbench.engine.steps.guests import guest_with
from passbench.engine.steps.mlir_passes import is_registered
from passbench.engine.steps.program import Program

# By a step's runner or, for the runner "passbench", by its name.
_RUNNERS = {
    "iree": "mlir_passes:run_pass",
    "iree-phase": "mlir_passes:run_phases",
    "iree-replay": "replay:replay_step",
    "torch-mlir": "guest_passes:run_pass",
    "jaxlib": "guest_passes:run_pass",
    "torch-to-tosa": "torch_to_tosa:convert",
    "onnx-pin-dimensions": "onnx_passes:pin_dimensions",
    "onnx-demote-f64": "onnx_passes:demote_f64",
    "onnx-pin-values": "onnx_passes:pin_values",
    "onnx-raise-opset": "onnx_transform:raise_opset",
    "onnx-infer-shapes": "onnx_passes:infer_shapes",
    "import-onnx": "onnx_import:import_onnx",
    **dict.fromkeys(ONNX_PASSES, "onnx_transform:run_pass"),
    "call-microkernels": "microkernel_calls:declare",
    "write-microkernels": "microkernel_bodies:write",
    "replace-kernels": "kernel_steering:replace_kernels",
    "set-tile-sizes": "kernel_steering:set_tile_sizes",
    "clamp-indices": "stablehlo_indices:clamp_indices",
    "check-encodings": "own_mlir_passes:check_encodings",
    "check-storage": "gpu_storage:check_storage",
    "fit-constants": "type_conversion:fit_constants",
    "convert-signature": "type_conversion:convert_signature",
    "assert-stablehlo-sizes": "stablehlo_sizes:assert_stablehlo_sizes",
    "assert-sizes": "size_checks:assert_sizes",
    "refuse-size-clashes": "size_refusals:refuse_clashes",
    "pin-dimensions": "own_mlir_passes:pin_dimensions",
    "torch-drop-symbolic-shapes": "own_mlir_passes:drop_symbolic_shapes",
}


def read_source(source: Source, compiler: Compiler) -> Program:
    program: Program = _load(f"{FORMATS[source.format].reader}:read")(source, compiler)
    return program


def run_step(step: Step, program: Program, compiler: Compiler) -> Program:
    """Raises StepFailed, after which `program` may be in any state."""
    # A step that the user has added does not say who runs it.
    added = step.anchors is None
    if step.name in ONNX_PASSES:
        step = replace(step, runner="passbench")
    elif (
        added
        and not is_registered(step.name, compiler)
        and (host := guest_with(step.name, compiler))
    ):
        step = replace(step, runner=host.name)
    run = _load(_RUNNERS[step.name if step.runner == "passbench" else step.runner])
    result: Program = run(step, program, compiler)
    return result


def _load(name: str) -> Any:
    module, function = name.split(":")
    return getattr(importlib.import_module(f"passbench.engine.steps.{module}"), function)
