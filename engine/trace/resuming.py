"""The worker's side of a build: gets the last known program, and runs the stages after it."""

import functools
import hashlib
import os
import sys
import uuid
from dataclasses import dataclass, field, replace

from passbench.engine.compiler.diagnostics import SourceNode, StepFailed
from passbench.engine.compiler.mlir.program import MlirProgram
from passbench.engine.compiler.session import Compiler
from passbench.engine.errors import InputError
from passbench.engine.frontends.registry import frontend_of
from passbench.engine.jobs.control import Listener
from passbench.engine.storage.cache import Cache
from passbench.engine.trace.assignment import Assignment, Ending, Milestone, StageEnded
from passbench.engine.trace.checkpoints import Checkpoints, can_be_checkpoint
from passbench.engine.trace.clones import Clones
from passbench.engine.trace.outcomes import Outcome, Outcomes, new_state
from passbench.engine.trace.results import StepResult
from passbench.engine.trace.schedule import Stage
from passbench.engine.trace.stepper import Stepper

# About what another worker needs to take over from a checkpoint.
_HANDOVER_SECONDS = 0.5


@dataclass
class _Warmth:
    """What a worker keeps from one assignment to the next.

    Only its first may bring weights into the MLIR context. MLIR never frees them, and gives a
    second copy other names, which would show in the IR.
    """

    compiler: Compiler
    clones: Clones = field(default_factory=Clones)
    assignments: int = 0


@functools.cache
def _warmth(flags: tuple[str, ...]) -> _Warmth:
    if sys.platform != "win32":
        # A compile takes every core, and the window should not have to queue for one.
        os.nice(5)
    return _Warmth(Compiler(flags))


def run_assignment(emit: Listener, assignment: Assignment, cache: Cache) -> Ending:
    """All assignments of one worker must have the same flags and the same model."""
    warmth = _warmth(assignment.flags)
    warmth.assignments += 1
    warmth.clones.begin_build(assignment.milestones)
    # A cancelled assignment may have left some.
    warmth.compiler.take_diagnostics()
    try:
        return _Run(emit, assignment, cache, warmth).run()
    except StepFailed:
        return Ending.FINISHED


class _Run:
    def __init__(
        self, emit: Listener, assignment: Assignment, cache: Cache, warmth: _Warmth
    ) -> None:
        self._emit, self._assignment, self._outcomes = emit, assignment, Outcomes(cache)
        self._compiler, self._clones = warmth.compiler, warmth.clones
        self._may_take_weights = warmth.assignments == 1
        self._stepper = Stepper(emit, assignment, cache, warmth.compiler)
        self._checkpoints = Checkpoints(cache, self._digest_of_nodes)
        self._milestone = assignment.milestones[-1]
        self._keys_hold = True
        self._could_be_saved = False
        self._digested: tuple[tuple[SourceNode, ...], str] = ((), "")
        graph = frontend_of(assignment.model).graph
        self._import_pass = graph.import_pass if graph else None

    def run(self) -> Ending:
        assignment = self._assignment
        start = self._start_anew() if self._may_take_weights else self._start_from_clone()
        if isinstance(start, Ending):
            return start
        self._checkpoints.resume_at(assignment.milestones[start])
        self._replay_from(start)
        first = len(assignment.milestones) - 1
        for index, stage in enumerate(assignment.stages[first:], first):
            if index > first and self._is_known(index):
                return Ending.REJOINED
            if self._needs_new_worker(stage, is_first=index == first):
                return Ending.NEEDS_NEW_WORKER
            if index >= assignment.first_untraced:
                self._keys_hold = False
                self._stepper.stop_keeping_ir()
            self._run_stage(stage)
        self._stepper.deliver()
        return Ending.FINISHED

    def _start_anew(self) -> int | Ending:
        """Load the last checkpoint, if there is one. Returns the index of its milestone."""
        assignment = self._assignment
        milestones = assignment.milestones if assignment.uses_checkpoints else ()
        for index in reversed(range(len(milestones))):
            if file := self._checkpoints.file_of(milestones[index].state):
                try:
                    self._stepper.program = MlirProgram(self._compiler.parse_file(file))
                except (StepFailed, ValueError):
                    return Ending.BAD_CHECKPOINT
                self._clones.keep(milestones[index], self._stepper.program)
                return index
        if assignment.model_has_changed:
            name = assignment.model.name
            raise InputError(f"{name} has changed since it was opened. Open it again.")
        return 0

    def _start_from_clone(self) -> int | Ending:
        milestones = self._assignment.milestones
        kept = [index for index, each in enumerate(milestones) if each.state in self._clones]
        if not kept:
            return Ending.NEEDS_NEW_WORKER
        start, to_replay = milestones[kept[-1]], slice(kept[-1], len(milestones) - 1)
        imports = any(map(self._imports, self._assignment.stages[to_replay]))
        far_ahead = (m for m in milestones if m.elapsed > start.elapsed + _HANDOVER_SECONDS)
        if imports or any(self._checkpoints.exists(each.state) for each in far_ahead):
            return Ending.NEEDS_NEW_WORKER
        self._stepper.program = self._clones.program_at(start.state)
        return kept[-1]

    def _replay_from(self, start: int) -> None:
        milestones = self._assignment.milestones
        for index in range(start, len(milestones) - 1):
            before, after = milestones[index : index + 2]
            if after.state != before.state:
                stage = self._assignment.stages[index]
                self._stepper.replay(stage)
                self._check_inputs(stage)
                self._keep_clone(after)

    def _is_known(self, index: int) -> bool:
        if index >= self._assignment.first_to_rerun or not self._module():
            return False
        stage = self._assignment.stages[index]
        return self._outcomes.of(self._milestone.state, stage) is not None

    def _needs_new_worker(self, stage: Stage, is_first: bool) -> bool:
        """The import is ahead, and another worker must do it.

        This one still runs the first new stage on the graph, since the user is waiting for that.
        """
        if self._may_take_weights or isinstance(self._stepper.program, MlirProgram):
            return False
        return self._imports(stage) or not is_first

    def _imports(self, stage: Stage) -> bool:
        return stage.step.name == self._import_pass

    def _run_stage(self, stage: Stage) -> None:
        before = self._milestone
        results = self._stepper.run(stage)
        self._check_inputs(stage)
        if self._keys_hold:
            self._milestone = self._record(stage, before, results)
        else:
            # No other build can know this name.
            self._milestone = before.after(results, uuid.uuid4().hex)
        self._emit(StageEnded(self._milestone.state))

    def _check_inputs(self, stage: Stage) -> None:
        """A file that was saved meanwhile may have been read in another state than the key has."""
        if stage.inputs.touched() or self._assignment.source.touched():
            self._keys_hold = False

    def _record(
        self, stage: Stage, before: Milestone, results: tuple[StepResult, ...]
    ) -> Milestone:
        reached = before.after(results, new_state(before.state, stage))
        module = self._module()
        twin = self._clones.state_of(module, reached.ir) if module else None
        can_be_saved = bool(module) and stage.resumable and can_be_checkpoint(reached.ir)
        if twin:
            reached = replace(reached, state=twin)
        elif module and can_be_saved and self._wants_checkpoint(reached):
            reached = replace(reached, state=self._checkpoints.save(reached, module))
        if self._could_be_saved and not can_be_saved:
            self._save_last_chance(before)
        self._could_be_saved = can_be_saved
        self._outcomes.store(before.state, stage, Outcome(results, reached.state))
        self._keep_clone(reached)
        return reached

    def _wants_checkpoint(self, milestone: Milestone) -> bool:
        return self._checkpoints.is_due(milestone) or self._checkpoints.may_have_twin(milestone)

    def _save_last_chance(self, milestone: Milestone) -> None:
        """The last module that can be saved is where builds rejoin before the kernels compile."""
        program = self._clones.program_at(milestone.state)
        if isinstance(program, MlirProgram) and not self._checkpoints.exists(milestone.state):
            self._checkpoints.save(milestone, program)

    def _keep_clone(self, milestone: Milestone) -> None:
        if self._keys_hold and self._stepper.program:
            self._clones.keep(milestone, self._stepper.program)

    def _module(self) -> MlirProgram | None:
        """The program, if it is MLIR with its weights."""
        program = self._stepper.program
        return program if isinstance(program, MlirProgram) and program.complete else None

    def _digest_of_nodes(self) -> str:
        nodes = self._stepper.source_nodes
        if nodes is not self._digested[0]:
            self._digested = nodes, hashlib.sha256(repr(nodes).encode()).hexdigest()
        return self._digested[1]
