"""Executes a pipeline: takes what the cache knows, and has a worker run the rest."""

import functools
from pathlib import Path

from passbench.engine.compiler.diagnostics import Diagnostic
from passbench.engine.errors import InputError
from passbench.engine.frontends.opening import has_changed
from passbench.engine.internal_errors import log_if_internal
from passbench.engine.jobs.control import Control
from passbench.engine.jobs.worker import WorkerDied, call
from passbench.engine.model.model import Model
from passbench.engine.model.saved_ir import SavedIr
from passbench.engine.pipeline.steps import Pipeline
from passbench.engine.storage.cache import Cache, key_of
from passbench.engine.storage.files import blame_full_temporary_folder
from passbench.engine.storage.snapshots import Snapshot, Status, status_of
from passbench.engine.trace.in_worker import stepper
from passbench.engine.trace.results import State, StepResult, StepStarted
from passbench.engine.trace.schedule import Assignment, Stage, stages_of


def execute(
    model: Model,
    pipeline: Pipeline,
    control: Control,
    until: str | None = None,
    save_ir: SavedIr | None = None,
    *,
    round: int = 1,
    locate: bool = False,
) -> tuple[StepResult, ...]:
    """The result of each step up to any failure."""
    cache = Cache.default()
    stages = stages_of(model, pipeline, until, round, control)
    complete = stages[-1].step is pipeline.phases[-1].steps[-1]
    known = _known_results(stages, cache)
    writing = [n for n, stage in enumerate(stages) if stage.outputs and complete and not locate]
    outputs_key = key_of("outputs", stages[-1].key)
    if writing and cache.value(outputs_key) != _outputs_status(stages):
        # The cache has no dumps or exported weights, and those on disk are not this build's.
        del known[writing[0] :]
    results = [result for stage_results in known for result in stage_results]
    for result in results:
        control.emit(result)
    running = StepStarted(stages[min(len(known), len(stages) - 1)].step.id)

    def listen(event: object) -> None:
        nonlocal running
        if isinstance(event, StepStarted):
            running = event
        elif isinstance(event, StepResult):
            results.append(event)
            if event.bug:
                log_if_internal(event.bug)
            elif event.state is State.FAILED:
                blame_full_temporary_folder()
        control.emit(event)

    if len(known) == len(stages) and save_ir is None and not locate:
        return tuple(results)
    start, checkpoint = _nearest_checkpoint(stages[: len(known)], cache)
    while True:
        source = Snapshot() if checkpoint else _source_of(model, control)
        assignment = Assignment(
            model,
            pipeline.flags,
            checkpoint,
            tuple(stages[start:]),
            len(known) - start,
            results[-1] if results else None,
            complete,
            save_ir,
            next((result.nodes for result in results if result.nodes), ()),
            locate,
            source,
        )
        try:
            task = stepper.run_assignment
            if call(task, assignment, cache, control=control, listener=listen, yields=True):
                break
        except WorkerDied as death:
            listen(_failure(running, death, results))
            break
        start, checkpoint = 0, None
    if writing:
        cache.put_value(outputs_key, _outputs_status(stages))
    return tuple(results)


def _source_of(model: Model, control: Control) -> Snapshot:
    source = Snapshot.of((path for path, _ in model.stamps), control.raise_if_cancelled)
    if has_changed(model, control):
        raise InputError(f"{model.name} has changed since it was opened. Open it again.")
    return source


def _outputs_status(stages: list[Stage]) -> list[Status]:
    return [*map(status_of, sorted({path for stage in stages for path in stage.outputs}))]


def _known_results(stages: list[Stage], cache: Cache) -> list[list[StepResult]]:
    known, has = [], functools.cache(cache.has)
    for stage in stages:
        results: list[StepResult] | None = cache.value(stage.key)
        if not results or not all(has(file) for result in results for file in result.files):
            break
        known.append(results)
    return known


def _nearest_checkpoint(stages: list[Stage], cache: Cache) -> tuple[int, Path | None]:
    for count in range(len(stages), 0, -1):
        if checkpoint := cache.file(stages[count - 1].checkpoint):
            return count, checkpoint
    return 0, None


def _failure(step: StepStarted, death: WorkerDied, results: list[StepResult]) -> StepResult:
    ir, ops = (results[-1].after, results[-1].ops) if results else (None, {})
    diagnostic = Diagnostic("error", f"The pass {death.cause}.", death.log)
    return StepResult(step.step, State.FAILED, ir, ir, step.round, 0, ops, 0, (diagnostic,))
