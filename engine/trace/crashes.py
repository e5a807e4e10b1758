"""Finds the kernel, and its pass, in which the translation of a build's kernels has crashed."""

from collections.abc import Sequence
from dataclasses import replace

from passbench.engine.compiler.diagnostics import Diagnostic
from passbench.engine.errors import ModelError
from passbench.engine.jobs.control import Control
from passbench.engine.jobs.worker import WorkerDied, call
from passbench.engine.pipeline.steps import TRANSLATION
from passbench.engine.trace.in_worker import kernel_runs
from passbench.engine.trace.results import State, StepResult, Trace


def has_crashed(result: StepResult | None) -> bool:
    return result is not None and result.error.startswith("The pass crashed")


def with_kernel_named(trace: Trace, control: Control) -> Trace:
    """A crash in the translation gets a note that names the kernel's step."""
    failure = trace.failure
    if not failure or (step := trace.pipeline.step(failure.step)).name != TRANSLATION:
        return trace
    kernels = next((each.kernels for each in reversed(trace.results) if each.kernels), ())
    started: list[object] = []
    try:
        arguments = kernels, trace.pipeline.flags, step.kernel_edits
        call(kernel_runs.step_through, *arguments, control=control, listener=started.append)
    except WorkerDied as death:
        if started and death.cause.startswith("crashed"):
            return _with_error(trace, f"{failure.error.removesuffix('.')} in {started[-1]}.")
    except ModelError:
        pass
    return trace


def _with_error(trace: Trace, message: str) -> Trace:
    def reworded(diagnostics: Sequence[Diagnostic]) -> tuple[Diagnostic, ...]:
        return (replace(diagnostics[0], message=message), *diagnostics[1:])

    results = (
        replace(each, diagnostics=reworded(each.diagnostics))
        if each.state is State.FAILED
        else each
        for each in trace.results
    )
    return replace(trace, results=tuple(results))
