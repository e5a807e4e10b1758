"""One step of a trace, outside Passbench: its full IR, and the stock command that runs it."""

from dataclasses import replace
from pathlib import Path

from passbench.engine.errors import InputError
from passbench.engine.jobs.control import Control
from passbench.engine.pipeline.resume_points import ir_to_save
from passbench.engine.trace.execution import execute
from passbench.engine.trace.results import State, StepResult, Trace
from passbench.engine.trace.stock_commands import stock_command


def save_ir_after(trace: Trace, result: StepResult, path: Path, control: Control) -> None:
    """With its weights. A failed step's is the last good IR."""
    if result.state is State.FAILED:
        result = _before(trace, result)
    saved = ir_to_save(path, trace.model, trace.pipeline, trace.recipe, result.step)
    again = execute(
        trace.model, trace.pipeline, control.quietly(), result.step, saved, round=result.round or 1
    )
    replace(trace, results=again).raise_if_failed("The IR was not saved: ")


def save_step_command(trace: Trace, result: StepResult, path: Path, control: Control) -> str:
    """Saves the IR that goes into the step, and returns the command that runs the step on it."""
    command = stock_command(trace, trace.pipeline.step(result.step), str(path), control)
    save_ir_before(trace, result, path, control)
    return command


def save_ir_before(trace: Trace, result: StepResult, path: Path, control: Control) -> None:
    step = trace.pipeline.step(result.step)
    # A loop's result follows those of its body.
    first = next((each for each in trace.results if step.holds(each.step)), result)
    save_ir_after(trace, _before(trace, first), path, control)


def _before(trace: Trace, result: StepResult) -> StepResult:
    index = trace.results.index(result)
    if not index:
        raise InputError("There is no IR before the model is read.")
    return trace.results[index - 1]
