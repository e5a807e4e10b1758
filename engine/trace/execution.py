"""Executes a pipeline: takes what the cache knows, and has a worker run the rest."""

from dataclasses import replace

from passbench.engine.compiler.diagnostics import Diagnostic
from passbench.engine.compiler.pass_output import Printed
from passbench.engine.frontends.opening import has_changed
from passbench.engine.internal_errors import log_if_internal
from passbench.engine.jobs.control import Control
from passbench.engine.jobs.pool import POOL
from passbench.engine.jobs.worker import WorkerDied
from passbench.engine.model.model import Model
from passbench.engine.model.saved_ir import SavedIr
from passbench.engine.pipeline.pass_files import added_step, files_of
from passbench.engine.pipeline.steps import Pipeline
from passbench.engine.storage import toolchains
from passbench.engine.storage.cache import Cache, key_of, note_whole
from passbench.engine.storage.files import blame_full_temporary_folder
from passbench.engine.storage.snapshots import Snapshot, Status, status_of
from passbench.engine.trace.assignment import (
    Anchored,
    Assignment,
    Ending,
    Milestone,
    StageEnded,
    notes_on_failure,
)
from passbench.engine.trace.idle_workers import start_spare_soon
from passbench.engine.trace.in_worker import resuming
from passbench.engine.trace.outcomes import Outcomes
from passbench.engine.trace.results import State, StepResult, StepStarted
from passbench.engine.trace.schedule import Stage, first_state, stages_of
from passbench.engine.trace.trust import UntrustedIr, may_be_compiled, note_withheld, within_trust

_CONVERTING_PHASES = ("import", "route", "input")


def execute(
    model: Model,
    pipeline: Pipeline,
    control: Control,
    until: str | None = None,
    save_ir: SavedIr | None = None,
    *,
    round: int = 1,
    locate: bool = False,
    trials: tuple[str, ...] = (),
    keeps_ir: bool = True,
) -> tuple[StepResult, ...]:
    """The result of each step up to any failure.

    Without `keeps_ir` it saves a third of the time. Only the phases that convert the model are then
    traced, since their IR explains a refusal.
    """
    pipeline = within_trust(model, pipeline)
    reading = pipeline.phases[0].steps[0].id
    with toolchains.using(pipeline.compiler):
        if not may_be_compiled(model) and (until != reading or trials):
            # Its IR can still be read.
            _execute(model, pipeline, control, reading, None, 1, False, (), True)
            raise UntrustedIr(model)
        return _execute(model, pipeline, control, until, save_ir, round, locate, trials, keeps_ir)


def _execute(
    model: Model,
    pipeline: Pipeline,
    control: Control,
    until: str | None,
    save_ir: SavedIr | None,
    round: int,
    locate: bool,
    trials: tuple[str, ...],
    keeps_ir: bool,
) -> tuple[StepResult, ...]:
    cache = Cache.default()
    stages = stages_of(model, pipeline, until, round, control)
    note_withheld(model, (stage.step for stage in stages), control)
    is_replay = locate or bool(trials)
    last = [step for phase in pipeline.phases for step in phase.steps][-1]
    reaches_end = stages[-1].step.id == last.id and not stages[-1].until
    complete = reaches_end and not is_replay
    writing = [n for n, stage in enumerate(stages) if stage.outputs and complete]
    outputs_key = key_of("outputs", stages[-1].key)
    # The cache has no dumps or exported weights, so they are written again unless those on disk
    # are this build's.
    stale = bool(writing) and cache.value(outputs_key) != _outputs_status(stages)
    first_to_rerun = writing[0] if stale else len(stages)
    phases = [pipeline.phase_of(stage.step.id).id for stage in stages]
    first_untraced = sum(keeps_ir or phase in _CONVERTING_PHASES for phase in phases)

    progress = _Progress(model, stages, control)
    ending, uses_checkpoints = None, True
    while ending is not Ending.FINISHED:
        progress.take_from(cache, first_to_rerun)
        if progress.is_complete and save_ir is None and not is_replay:
            break
        assignment = Assignment(
            model=model,
            flags=pipeline.flags,
            stages=tuple(stages),
            milestones=tuple(progress.milestones),
            previous=progress.results[-1] if progress.results else None,
            nodes=next((result.nodes for result in progress.results if result.nodes), ()),
            first_to_rerun=first_to_rerun,
            first_untraced=first_untraced,
            uses_checkpoints=uses_checkpoints,
            source=Snapshot.of((path for path, _ in model.stamps), control.raise_if_cancelled),
            model_has_changed=has_changed(model, control),
            serialize=reaches_end and pipeline.makes_module,
            save_ir=save_ir,
            locate=locate,
            trials=trials,
        )
        if progress.results:
            # This is an edit, and the next one may not wait for this build to end.
            start_spare_soon(model)
        ending = _run_in_worker(assignment, cache, progress, control)
        uses_checkpoints &= ending is not Ending.BAD_CHECKPOINT
    if ending:
        start_spare_soon(model)
        if writing:
            cache.put_value(outputs_key, _outputs_status(stages))
    return tuple(progress.results)


class _Progress:
    """The results so far, from the cache and from workers. It passes each on to the control."""

    def __init__(self, model: Model, stages: list[Stage], control: Control) -> None:
        self.results: list[StepResult] = []
        self.milestones = [Milestone(first_state(model))]
        self._stages, self._control = stages, control
        self._stage_start = 0
        self._running: StepStarted | None = None
        self._anchored: Anchored | None = None
        self._printed = ""

    @property
    def is_complete(self) -> bool:
        return len(self.milestones) > len(self._stages)

    def take_from(self, cache: Cache, first_to_rerun: int) -> None:
        outcomes = Outcomes(cache)
        for stage in self._stages[len(self.milestones) - 1 : first_to_rerun]:
            outcome = outcomes.of(self.milestones[-1].state, stage)
            if outcome is None:
                return
            for event in (*outcome.results, StageEnded(outcome.state)):
                self._take(event)

    def listen(self, event: object) -> None:
        """To a worker."""
        if isinstance(event, StepResult) and event.state is State.CHANGED:
            for file in event.files:
                note_whole(file)
        self._take(event)

    def _take(self, event: object) -> None:
        if isinstance(event, StageEnded):
            results = tuple(self.results[self._stage_start :])
            self.milestones.append(self.milestones[-1].after(results, event.state))
            self._stage_start, self._running = len(self.results), None
            return
        if isinstance(event, Anchored):
            self._anchored = event
            return
        if isinstance(event, StepStarted):
            self._running = event
            self._anchored = None
            self._printed = ""
        elif isinstance(event, Printed):
            self._printed += event.text
        elif isinstance(event, StepResult):
            self.results.append(event)
            if event.bug:
                log_if_internal(event.bug)
            elif event.state is State.FAILED:
                blame_full_temporary_folder()
        self._control.emit(event)

    def blame_running_step(self, death: WorkerDied) -> None:
        """Between steps, that is the next one."""
        next_stage = self._stages[min(len(self.milestones), len(self._stages)) - 1]
        step = self._running or StepStarted(next_stage.step.id)
        previous = self.results[-1] if self.results else StepResult.start()
        said = (Diagnostic("error", f"The pass {death.cause}.", death.log),)
        failed = previous.followed_by(step.step, State.FAILED, step.round)
        result = replace(failed, diagnostics=said, printed=self._printed)
        if self._anchored:
            notes = notes_on_failure(self._anchored.name)
            result = replace(result, anchors=self._anchored.anchors, diagnostics=(*said, *notes))
        self.listen(result)


def _run_in_worker(
    assignment: Assignment, cache: Cache, progress: _Progress, control: Control
) -> Ending:
    with POOL.lend(_identity_of(assignment), control) as worker:
        try:
            ending = worker.ask(
                resuming.run_assignment,
                assignment,
                cache,
                control=control,
                listener=progress.listen,
            )
        except WorkerDied as death:
            progress.blame_running_step(death)
            return Ending.FINISHED
        has_bug = any(result.bug for result in progress.results[-1:])
        # A pass that was tried may have left weights in its context.
        is_spent = ending in (Ending.NEEDS_NEW_WORKER, Ending.BAD_CHECKPOINT) or assignment.trials
        if has_bug or is_spent:
            worker.retire()
        return ending


def _identity_of(assignment: Assignment) -> str:
    """All that a worker cannot change once it has served: IREE keeps flags, and files it read."""
    named = {file for stage in assignment.stages for file in stage.inputs.files}
    steps = [step for stage in assignment.stages for step in stage.step.walk()]
    steps += [added_step(e.step, e.insert) for step in steps for e in step.kernel_edits]
    # The user's own passes are read anew for each run.
    own = {path for step in steps for path in files_of(step)}
    files = sorted((file for file in named if file.path not in own), key=repr)
    model = assignment.model
    return key_of(assignment.flags, model.source, model.digest, assignment.source, files)


def _outputs_status(stages: list[Stage]) -> list[Status]:
    return [*map(status_of, sorted({path for stage in stages for path in stage.outputs}))]
