"""Leads from a trace's IR and kernels back to the model's nodes.

Nothing of this is stored during a build. A step is replayed when it is asked about.
"""

from passbench.engine.compiler.diagnostics import Origins
from passbench.engine.errors import ModelError
from passbench.engine.jobs.control import Control
from passbench.engine.storage.cache import Cache, key_of
from passbench.engine.trace.execution import execute
from passbench.engine.trace.results import State, StepResult, Trace
from passbench.engine.trace.schedule import stages_of

_KERNELS_OUTLINED = "hal/executable-sources"


def origins_after(trace: Trace, result: StepResult, control: Control) -> Origins:
    """For the text `result.after`."""
    so_far = trace.results[: trace.results.index(result) + 1]
    last = next((r for r in reversed(so_far) if r.state is State.CHANGED), None)
    if last is None:
        return Origins({}, {})
    step, round = last.step, last.round

    def replay() -> Origins:
        events: list[object] = []
        quiet = control.quietly()
        quiet.emit = events.append
        execute(trace.model, trace.pipeline, quiet, step, round=round, locate=True)
        if found := next((event for event in events if isinstance(event, Origins)), None):
            return found
        raise ModelError(f"The step {step} could not be replayed to find its source nodes.")

    key = stages_of(trace.model, trace.pipeline, step, round, control)[-1].key
    return Cache.default().remembered(key_of("origins", key), replay)


def nodes_of_kernels(trace: Trace, control: Control) -> dict[str, tuple[str, ...]]:
    results = (r for r in trace.results if r.step == _KERNELS_OUTLINED and r.kernels)
    return next((origins_after(trace, result, control).kernels for result in results), {})
