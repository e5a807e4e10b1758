"""Tries passes on the IR after a step, each on a copy of its own, to see which would change it."""

from collections.abc import Sequence

from passbench.engine.frontends.registry import PASSES
from passbench.engine.jobs.control import Control
from passbench.engine.pipeline import harmless
from passbench.engine.pipeline.hazards import CONST_EVAL
from passbench.engine.trace.assignment import PassTrial
from passbench.engine.trace.execution import execute
from passbench.engine.trace.results import State, StepResult, StepStarted, Trace

# A worker that has tried for this long is replaced. If it was still at its first pass, that hangs.
_SECONDS = 30


def try_passes(trace: Trace, result: StepResult, names: Sequence[str], control: Control) -> None:
    """The listener gets a PassTrial for each. Passes that could reach a file are left out."""
    if result.state is State.FAILED:
        result = trace.results[max(trace.results.index(result) - 1, 0)]
    waiting = [name for name in names if name in harmless.PASSES or name in PASSES]
    if trace.model.hazard and CONST_EVAL in waiting:
        waiting.remove(CONST_EVAL)
    while waiting:
        limited, tried = control.within(_SECONDS + trace.seconds), len(waiting)
        running = _try_some(trace, result, waiting, control, limited)
        if not running:
            return
        if not limited.expired or tried == len(waiting):
            waiting.remove(running)
            control.emit(PassTrial(running, State.FAILED, error="It crashes or hangs."))


def _try_some(
    trace: Trace, result: StepResult, waiting: list[str], control: Control, limited: Control
) -> str:
    """Takes each pass that ends off `waiting`. Returns the one that the worker died in, if any."""
    running = ""

    def listen(event: object) -> None:
        nonlocal running
        if isinstance(event, StepStarted) and event.step in waiting:
            running = event.step
        elif isinstance(event, PassTrial):
            waiting.remove(event.name)
            running = ""
            control.emit(event)

    limited.emit = listen
    round, trials = result.round or 1, tuple(waiting)
    execute(trace.model, trace.pipeline, limited, result.step, round=round, trials=trials)
    return running
