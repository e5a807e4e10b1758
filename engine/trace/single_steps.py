"""One step of a trace, outside Passbench: its full IR, and the stock command that runs it."""

import shlex
from dataclasses import replace
from pathlib import Path

from passbench.engine.errors import InputError
from passbench.engine.jobs.control import Control
from passbench.engine.pipeline.options import format_pass
from passbench.engine.pipeline.steps import Step
from passbench.engine.trace.execution import execute
from passbench.engine.trace.results import State, StepResult, Trace


def save_ir_after(trace: Trace, result: StepResult, path: Path, control: Control) -> None:
    """With its weights. A failed step's is the last good IR."""
    if result.state is State.FAILED:
        result = _before(trace, result)
    again = execute(
        trace.model, trace.pipeline, control.quietly(), result.step, path, round=result.round or 1
    )
    replace(trace, results=again).raise_if_failed("The IR was not saved: ")


def save_step_command(trace: Trace, result: StepResult, path: Path, control: Control) -> str:
    """Saves the IR that goes into the step, and returns the command that runs the step on it."""
    words = stock_command(trace.pipeline.step(result.step), str(path), trace.pipeline.flags)
    save_ir_after(trace, _before(trace, result), path, control)
    return shlex.join(words)


def stock_command(step: Step, source: str, flags: tuple[str, ...]) -> list[str]:
    """Raises InputError for a step that no stock tool runs alone."""
    if step.runner == "iree-phase":
        return ["iree-compile", source, *flags, *(f"--compile-{k}={v}" for k, v in step.options)]
    if step.body is not None or step.runner not in ("iree", "torch-mlir", "torch-to-tosa"):
        who = "a loop" if step.body is not None else "not run by a tool of IREE's or torch-mlir's"
        raise InputError(f"{step.name} has no stock command: it is {who}.")
    one = format_pass(step.name, step.options)
    nested = ",".join(f"{op}({one})" for op in step.anchors or ()) or one
    if step.runner != "iree":
        return ["torch-mlir-opt", source, f"--pass-pipeline=builtin.module({nested})"]
    # iree-opt knows the flags of the targets, and refuses those that only shape the pipeline.
    targets = [flag for flag in flags if flag.startswith(("--iree-llvmcpu", "--iree-hal-local"))]
    return ["iree-opt", source, *targets, f"--pass-pipeline=builtin.module({nested})"]


def _before(trace: Trace, result: StepResult) -> StepResult:
    index = trace.results.index(result)
    if not index:
        raise InputError("There is no IR before the model is read.")
    return trace.results[index - 1]
