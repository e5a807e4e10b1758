"""The worker of a build: runs steps one at a time, and stores what each of them did."""

import os
import re
import sys
import time
import traceback
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

from passbench.engine.compiler.diagnostics import (
    Diagnostic,
    Findings,
    NotPortable,
    Origins,
    StepFailed,
)
from passbench.engine.compiler.mlir.locations import NodeTable, with_lines
from passbench.engine.compiler.mlir.nodes import source_nodes
from passbench.engine.compiler.mlir.origins import origins_of
from passbench.engine.compiler.mlir.program import MlirProgram, as_mlir
from passbench.engine.compiler.parameters import save_parameters
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.errors import (
    InputError,
    InternalError,
    PassbenchError,
    StorageError,
    first_line,
)
from passbench.engine.frontends.registry import FORMATS, frontend_of
from passbench.engine.internal_errors import explained
from passbench.engine.jobs.control import Listener
from passbench.engine.passes.spec import Loop
from passbench.engine.passes.write_microkernels import write_bodies
from passbench.engine.pipeline.steps import Step
from passbench.engine.storage.cache import Cache
from passbench.engine.storage.files import write_file
from passbench.engine.trace.results import State, StepResult, StepStarted
from passbench.engine.trace.runners import loop_of, run_step
from passbench.engine.trace.schedule import Assignment, Stage

# A checkpoint is written once the passes since the last one have taken this long, and
# three times as long as that one took to write. This bounds both an edit's wait and the overhead.
_CHECKPOINT_SECONDS = 0.35
_MOST_DIAGNOSTICS = 20
# The printer writes `__elided__` in the place of any other large constant.
_NAMED_RESOURCE = re.compile(rb"dense_resource<(?!__elided__)")


def run_assignment(emit: Listener, assignment: Assignment, cache: Cache) -> bool:
    """Returns False, having done nothing, if the checkpoint is gone or does not parse."""
    if sys.platform != "win32":
        # A compile takes every core, and the window should not have to queue for one.
        os.nice(5)
    compiler = Compiler(assignment.flags)
    stepper = _Stepper(emit, assignment, cache, compiler)
    if assignment.checkpoint:
        try:
            stepper.program = MlirProgram(compiler.parse_file(assignment.checkpoint))
        except (StepFailed, ValueError):
            return False
    stepper.run()
    return True


def _survives_bytecode(ir_text: Path | None) -> bool:
    """Stream packs weights into composites, which bytecode holds as text.

    A resource that is named in such text comes back as a new one, with no data.
    """
    text = ir_text.read_bytes() if ir_text else b""
    return not (b"#util.composite" in text and _NAMED_RESOURCE.search(text))


class _Stepper:
    def __init__(
        self, emit: Listener, assignment: Assignment, cache: Cache, compiler: Compiler
    ) -> None:
        self.program: Program | None = None
        self._emit = emit
        self._assignment = assignment
        self._graph = frontend_of(assignment.model).graph
        self._cache = cache
        self._compiler = compiler
        self._previous = assignment.previous or StepResult("", State.UNCHANGED, None, None)
        self._results: list[StepResult] = []
        self._replaying = True
        self._keys_hold = True
        self._nodes = NodeTable(assignment.nodes)
        self._last_good: MlirProgram | None = None
        self._unsaved_seconds = 0.0
        self._save_seconds = 0.0

    def run(self) -> None:
        assignment = self._assignment
        try:
            for index, stage in enumerate(assignment.stages):
                if index == assignment.replayed:
                    self._replaying = False
                    self._keep_last_good()
                self._run_stage(stage)
        except StepFailed:
            return
        if assignment.locate and self.program:
            self._emit(self._origins(self.program))
        if assignment.save_ir and self.program:
            header = ""
            if isinstance(self.program, MlirProgram):
                write_bodies(self.program.for_change())
                header = assignment.save_ir.header
            write_file(assignment.save_ir.path, (header + self.program.full_text()).encode())

    def _origins(self, program: Program) -> Origins:
        if isinstance(program, MlirProgram):
            return origins_of(program, self._nodes)
        assert self._graph
        return self._graph.origins(program)

    def _run_stage(self, stage: Stage) -> None:
        self._results = []
        if stage.step.body is None:
            self._run_step(stage, stage.step, None, 0)
        else:
            self._run_loop(stage)
        # A file that was saved meanwhile may have been read in another state than the key has.
        reads_model = stage.step.runner == "passbench"
        if stage.inputs.touched() or (reads_model and self._assignment.source.touched()):
            self._keys_hold = False
        if self._keys_hold and not self._replaying:
            self._cache.put_value(stage.key, self._results)
            self._checkpoint_if_due(stage)

    def _run_loop(self, stage: Stage) -> None:
        loop, start = stage.step, self._previous
        if not loop.enabled:
            for step in loop.body or ():
                self._run_step(stage, replace(step, enabled=False), None, 1)
                if step.id == stage.until:
                    return
        elif not self._run_rounds(stage):
            return
        end, results = self._previous, self._results
        state = State.UNCHANGED if end.after == start.after else State.CHANGED
        self._report(
            StepResult(
                loop.id,
                state if loop.enabled else State.DISABLED,
                start.after,
                end.after,
                seconds=sum(result.seconds for result in results),
                ops=end.ops,
                op_change=sum(result.op_change for result in results),
                diagnostics=self._take_diagnostics(),
            )
        )

    def _run_rounds(self, stage: Stage) -> bool:
        """Returns False if the stage is cut short."""
        try:
            loop = loop_of(stage.step, self._compiler)
        except (StepFailed, InputError) as error:
            self._fail(stage.step, 0, str(error))
        while True:
            assert self.program is not None
            try:
                if not loop.next_round(self.program):
                    return True
            except StepFailed as error:
                self._fail(stage.step, 0, str(error))
            for step in stage.step.body or ():
                self._run_step(stage, step, loop, loop.round)
                if step.id == stage.until and loop.round >= stage.round:
                    return False

    def _run_step(self, stage: Stage, step: Step, loop: Loop | None, number: int) -> None:
        before, ops = self._previous.after, self._previous.ops
        if not step.enabled:
            self._report(StepResult(step.id, State.DISABLED, before, before, number, ops=ops))
            return
        self._emit(StepStarted(step.id, number))
        started, self._compiler.findings = time.perf_counter(), Findings()
        try:
            self.program = program = self._advance(step, loop)
            weights, module = self._save_weights(program), self._save_module(stage, program)
        except StorageError:
            raise
        except (StepFailed, PassbenchError) as error:
            if isinstance(error, InputError) and self.program is None:
                raise
            self._fail(step, number, str(error), isinstance(error, NotPortable))
        except Exception as error:
            self._fail_unexpectedly(step, number, error)
        seconds = time.perf_counter() - started
        self._unsaved_seconds += seconds
        findings = self._compiler.findings
        self._nodes = NodeTable(findings.nodes) if findings.nodes else self._nodes
        if self._replaying:
            self._compiler.take_diagnostics()
            return
        result = StepResult(step.id, State.UNCHANGED, before, before, number, seconds, ops)
        result = replace(result, weights=weights, module=module, **vars(findings))
        result = replace(result, diagnostics=self._take_diagnostics())
        if after := self._text_if_changed(program):
            now = program.op_counts()
            change = sum(now.values()) - sum(ops.values()) if before else 0
            result = replace(result, state=State.CHANGED, after=after, ops=now, op_change=change)
            self._keep_last_good()
        self._report(result)

    def _text_if_changed(self, program: Program) -> Path | None:
        if self._last_good and self._last_good.complete and as_mlir(program).complete:
            same = as_mlir(program).same_as(self._last_good)
            return None if same else self._cache.put_text(program.text())
        text = self._cache.put_text(program.text())
        return None if text == self._previous.after else text

    def _advance(self, step: Step, loop: Loop | None) -> Program:
        if self.program is None:
            source = self._assignment.model.source
            program = FORMATS[source.format].read(source, self._compiler)
            if isinstance(program, MlirProgram):
                self._compiler.findings = Findings(nodes=source_nodes(program.module))
            return program
        if self._graph and self._nodes.is_by_line and self._graph.would_crash(step, self.program):
            raise StepFailed
        with loop.running(step, self.program) if loop else nullcontext(step) as configured:
            return run_step(configured, self.program, self._compiler)

    def _save_weights(self, program: Program) -> Path | None:
        if not (isinstance(program, MlirProgram) and program.parameters):
            return None
        parameters, program.parameters = program.parameters, {}
        if self._replaying:
            return None
        return self._cache.put_file(".irpa", lambda file: save_parameters(parameters, file))

    def _save_module(self, stage: Stage, program: Program) -> Path | None:
        last = self._assignment.serialize and stage is self._assignment.stages[-1]
        if self._replaying or not last:
            return None
        return self._cache.put_bytes(".vmfb", self._compiler.serialize(as_mlir(program).module))

    def _fail_unexpectedly(self, step: Step, round: int, error: Exception) -> NoReturn:
        cause = explained(error)
        if isinstance(cause, StorageError):
            raise cause from error
        if not isinstance(cause, InternalError):
            self._fail(step, round, f"{cause}\n\n{''.join(traceback.format_exception(error))}")
        ir, ops = self._previous.after, self._previous.ops
        said = (Diagnostic("error", first_line(cause), cause.traceback),)
        self._emit(StepResult(step.id, State.FAILED, ir, ir, round, 0, ops, 0, said, bug=cause))
        raise StepFailed

    def _fail(self, step: Step, round: int, message: str, not_portable: bool = False) -> NoReturn:
        if self._graph and self._last_good and self._nodes.is_by_line:
            cause = self._graph.explain_failure(self._last_good, self._nodes, self._compiler)
            message = cause or message
        diagnostics = self._take_diagnostics()
        if message or not any(diagnostic.severity == "error" for diagnostic in diagnostics):
            text = message or "The pass failed and gave no reason."
            diagnostics = (Diagnostic("error", text.partition("\n")[0], text), *diagnostics)
        ir, ops = self._previous.after, self._previous.ops
        result = StepResult(step.id, State.FAILED, ir, ir, round, 0, ops, 0, diagnostics)
        lowerings = self._compiler.findings.lowerings
        self._emit(replace(result, lowerings=lowerings, not_portable=not_portable))
        raise StepFailed

    def _report(self, result: StepResult) -> None:
        if not self._replaying:
            self._previous = result
            self._results.append(result)
            self._emit(result)

    def _take_diagnostics(self) -> tuple[Diagnostic, ...]:
        unique = dict.fromkeys(self._compiler.take_diagnostics())
        diagnostics = sorted(unique, key=lambda d: d.severity != "error")[:_MOST_DIAGNOSTICS]
        if diagnostics and self._last_good:
            diagnostics = with_lines(diagnostics, self._last_good)
        return tuple(self._nodes.with_node(diagnostic) for diagnostic in diagnostics)

    def _keep_last_good(self) -> None:
        """A pass that fails leaves its module half changed, and diagnostics need the old one."""
        self._last_good = None
        if isinstance(self.program, MlirProgram):
            self._last_good = self.program.copy()

    def _checkpoint_if_due(self, stage: Stage) -> None:
        due = self._unsaved_seconds > max(_CHECKPOINT_SECONDS, 3 * self._save_seconds)
        program = self.program
        if due and stage.resumable and isinstance(program, MlirProgram) and program.complete:
            if not _survives_bytecode(self._previous.after):
                return
            started = time.perf_counter()
            # It only saves time, so a disk with no room for it does not end the build.
            with suppress(StorageError):
                file = self._cache.put_file(".mlirbc", program.save)
                self._cache.put_value(stage.checkpoint, file)
            self._unsaved_seconds, self._save_seconds = 0.0, time.perf_counter() - started
