"""The command of IREE's or torch-mlir's own tools that does what a step does."""

import shlex
from collections.abc import Sequence

from passbench.engine.errors import InputError
from passbench.engine.jobs.control import Control
from passbench.engine.pipeline.options import format_pass
from passbench.engine.pipeline.steps import Step
from passbench.engine.planner.catalog import flag_catalog
from passbench.engine.trace.results import Trace


def stock_command(trace: Trace, step: Step, source: str, control: Control) -> str:
    """For a POSIX shell. A loop gets one round. Raises InputError for a step of Passbench's own."""
    flags = trace.pipeline.flags
    if step.name == "import-onnx":
        return shlex.join(["iree-import-onnx", source])
    if step.runner == "passbench":
        raise InputError(f"{step.name} is Passbench's own step, and no stock tool has it.")
    if step.runner == "iree-phase":
        phases = (f"--compile-{key}={value}" for key, value in step.options)
        return shlex.join(["iree-compile", source, *flags, *phases])
    if step.runner == "iree":
        return shlex.join(iree_opt_words(step, source, flags, control))
    # torch-mlir's bindings have many of MLIR's and StableHLO's passes, which its program lacks.
    if "torch" in step.name:
        # The two spell TOSA differently, and agree on the generic form.
        generic = shlex.join(["iree-opt", source, "--mlir-print-op-generic"])
        return f"{generic} | {shlex.join(['torch-mlir-opt', _pipeline_flag(step)])}"
    command = shlex.join(["iree-compile", source, *flags, "--compile-to=input"])
    return f"{command}  # No tool runs this pass alone, so this is the whole input phase."


def iree_opt_words(step: Step, source: str, flags: Sequence[str], control: Control) -> list[str]:
    """For a pass of IREE's. iree-opt refuses the flags that only shape the pipeline."""
    known = {f"--{flag.name}" for flag in flag_catalog(control, "iree-opt")}
    kept = (flag for flag in flags if flag.partition("=")[0] in known)
    return ["iree-opt", source, *kept, _pipeline_flag(step)]


def _pipeline_flag(step: Step) -> str:
    return f"--pass-pipeline=builtin.module({_nested(step)})"


def _nested(step: Step) -> str:
    """A loop stands for one round of its body."""
    if step.body is not None:
        return ",".join(_nested(each) for each in step.body if each.enabled)
    one = format_pass(step.name, step.options)
    return ",".join(f"{op}({one})" for op in step.anchors or ()) or one
