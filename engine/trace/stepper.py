"""Runs a stage's steps one at a time in a worker, and reports what each of them did."""

import time
import traceback
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

from passbench.engine.compiler.diagnostics import (
    BadOptions,
    Diagnostic,
    Findings,
    NotPortable,
    Origins,
    StepFailed,
)
from passbench.engine.compiler.iree_passes import findings_after
from passbench.engine.compiler.mlir.locations import NodeTable, with_lines
from passbench.engine.compiler.mlir.nodes import source_nodes
from passbench.engine.compiler.mlir.origins import origins_of
from passbench.engine.compiler.mlir.program import MlirProgram, as_mlir
from passbench.engine.compiler.mlir.source_folders import drop_source_folders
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
from passbench.engine.optimizer.write_microkernels import write_bodies
from passbench.engine.passes.spec import Loop
from passbench.engine.pipeline.steps import Step
from passbench.engine.storage.cache import Cache
from passbench.engine.storage.files import write_file
from passbench.engine.storage.own_ir import note_own_ir
from passbench.engine.trace.assignment import Anchored, Assignment, notes_on_failure
from passbench.engine.trace.results import State, StepResult, StepStarted
from passbench.engine.trace.runners import loop_of, ready_to_run, run_step, trial_of
from passbench.engine.trace.schedule import Stage

_MOST_DIAGNOSTICS = 20


class _CutShort(Exception):
    """The stage ends here, inside its loop."""


class Stepper:
    """Its methods raise StepFailed once they have reported a step that failed."""

    def __init__(
        self, emit: Listener, assignment: Assignment, cache: Cache, compiler: Compiler
    ) -> None:
        # None until the model is read.
        self.program: Program | None = None
        self.source_nodes = assignment.nodes
        self._emit = emit
        self._assignment = assignment
        self._graph = frontend_of(assignment.model).graph
        self._cache = cache
        self._compiler = compiler
        self._previous = assignment.previous or StepResult.start()
        self._results: list[StepResult] = []
        self._replaying = True
        self._keeps_ir = True
        self._nodes = NodeTable(assignment.nodes)
        self._last_good: MlirProgram | None = None
        # Those that the running step has found, if it looked for any.
        self._anchors: tuple[str, ...] | None = None

    def replay(self, stage: Stage) -> None:
        """Run a stage whose results are known, in silence. This comes before any `run`."""
        self._run_stage(stage)

    def run(self, stage: Stage) -> tuple[StepResult, ...]:
        if self._replaying:
            self._replaying = False
            self._keep_last_good()
        self._results = []
        self._run_stage(stage)
        return tuple(self._results)

    def stop_keeping_ir(self) -> None:
        self._keeps_ir = False
        self._last_good = None

    def deliver(self) -> None:
        """Do what the assignment asks for with the last program."""
        assignment = self._assignment
        if assignment.locate and self.program:
            self._emit(self._origins(self.program))
        for name in assignment.trials:
            assert self.program
            self._emit(StepStarted(name))
            self._emit(trial_of(name, self.program, self._compiler))
        if assignment.save_ir and self.program:
            header = ""
            if isinstance(self.program, MlirProgram):
                write_bodies(self.program.for_change())
                header = assignment.save_ir.header
            text = (header + self.program.full_text()).encode()
            write_file(assignment.save_ir.path, text)
            if assignment.save_ir.is_own:
                note_own_ir(text)

    def _origins(self, program: Program) -> Origins:
        if isinstance(program, MlirProgram):
            return origins_of(program, self._nodes)
        assert self._graph
        return self._graph.origins(program)

    def _run_stage(self, stage: Stage) -> None:
        with suppress(_CutShort):
            self._run_step_or_loop(stage, stage.step, None, 0)

    def _run_step_or_loop(self, stage: Stage, step: Step, loop: Loop | None, number: int) -> None:
        """`loop` is the innermost one round the step, and `number` its round."""
        if step.is_loop:
            self._run_loop(stage, step, number)
        elif step.opened:
            self._run_group(stage, step)
        else:
            self._run_step(stage, step, loop, number)
        if step.id == stage.until and (loop is None or number >= stage.round):
            raise _CutShort

    def _run_loop(self, stage: Stage, loop: Step, number: int) -> None:
        start, first = self._previous, len(self._results)
        if loop.enabled:
            self._run_rounds(stage, loop)
        else:
            for step in loop.body or ():
                self._run_step_or_loop(stage, replace(step, enabled=False), None, 1)
        self._report(self._sum_of(loop, number, start, self._results[first:]))

    def _run_group(self, stage: Stage, group: Step) -> None:
        start, first = self._previous, len(self._results)
        for step in group.body or ():
            self._run_step_or_loop(stage, step, None, 0)
        if self._replaying:
            return
        assert self.program
        self._emit(StepStarted(group.id))
        try:
            module = self._save_module(stage, group, self.program)
        except StepFailed as error:
            self._fail(group, 0, str(error))
        result = self._sum_of(group, 0, start, self._results[first:])
        self._report(replace(result, module=module, **vars(findings_after(group, self.program))))

    def _sum_of(
        self, outer: Step, number: int, start: StepResult, inside: list[StepResult]
    ) -> StepResult:
        body = {step.id for step in outer.body or ()}
        end = self._previous
        results = [result for result in inside if result.step in body]
        state = State.UNCHANGED if end.after == start.after else State.CHANGED
        return StepResult(
            step=outer.id,
            state=state if outer.enabled else State.DISABLED,
            before=start.after,
            after=end.after,
            round=number,
            seconds=sum(result.seconds for result in results),
            ops=end.ops,
            op_change=sum(result.op_change for result in results),
            diagnostics=self._take_diagnostics(),
        )

    def _run_rounds(self, stage: Stage, step: Step) -> None:
        try:
            loop = loop_of(step, self._compiler)
        except (StepFailed, InputError) as error:
            self._fail(step, 0, str(error))
        while True:
            assert self.program is not None
            try:
                if not loop.next_round(self.program):
                    return
            except StepFailed as error:
                self._fail(step, 0, str(error))
            for inner in step.body or ():
                self._run_step_or_loop(stage, inner, loop, loop.round)

    def _run_step(self, stage: Stage, step: Step, loop: Loop | None, number: int) -> None:
        previous = self._previous
        if not step.enabled:
            self._report(previous.followed_by(step.id, State.DISABLED, number))
            return
        self._emit(StepStarted(step.id, number))
        started = time.perf_counter()
        self._compiler.findings = Findings()
        self._compiler.nodes = self._nodes
        self._compiler.emit = None if self._replaying else self._emit
        self._anchors = None
        try:
            self.program = program = self._advance(step, loop)
            module = self._save_module(stage, step, program)
        except StorageError:
            raise
        except (StepFailed, PassbenchError) as error:
            if isinstance(error, InputError) and self.program is None:
                raise
            if self._anchors and not isinstance(error, BadOptions):
                for note in notes_on_failure(step.name):
                    self._compiler.report(note)
            self._fail(step, number, str(error), isinstance(error, NotPortable))
        except Exception as error:
            self._fail_unexpectedly(step, number, error)
        seconds = time.perf_counter() - started
        findings = self._compiler.findings
        if findings.nodes:
            self.source_nodes, self._nodes = findings.nodes, NodeTable(findings.nodes)
        if self._replaying:
            self._compiler.take_diagnostics()
            return
        result = previous.followed_by(step.id, State.UNCHANGED, number)
        result = replace(result, module=module, anchors=self._anchors, **vars(findings))
        result = replace(result, seconds=seconds, diagnostics=self._take_diagnostics())
        if self._keeps_ir and (after := self._text_if_changed(program)):
            now = program.op_counts()
            change = sum(now.values()) - sum(previous.ops.values()) if previous.after else 0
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
            source = replace(self._assignment.model.source, read_options=step.options)
            program = FORMATS[source.format].read(source, self._compiler)
            if isinstance(program, MlirProgram):
                if source.with_marks:
                    frontend_of(self._assignment.model).mark_nodes(program.module, source)
                if not FORMATS[source.format].is_mlir:
                    drop_source_folders(program.module)
                nodes = source_nodes(program.module)
                self._compiler.findings = replace(self._compiler.findings, nodes=nodes)
            return program
        if self._graph and self._nodes.is_by_line and self._graph.would_crash(step, self.program):
            raise StepFailed
        with loop.running(step, self.program) if loop else nullcontext(step) as configured:
            ready = ready_to_run(configured, self.program, self._compiler)
            if configured.looks_for_anchors and not ready.looks_for_anchors:
                self._anchors = ready.anchors
                self._emit(Anchored(ready.name, ready.anchors))
            return run_step(ready, self.program, self._compiler)

    def _save_module(self, stage: Stage, step: Step, program: Program) -> Path | None:
        last = self._assignment.serialize and stage is self._assignment.stages[-1]
        if self._replaying or not last or step is not stage.step:
            return None
        return self._cache.put_bytes(".vmfb", self._compiler.serialize(as_mlir(program).module))

    def _fail_unexpectedly(self, step: Step, round: int, error: Exception) -> NoReturn:
        cause = explained(error)
        if isinstance(cause, StorageError):
            raise cause from error
        if not isinstance(cause, InternalError):
            self._fail(step, round, f"{cause}\n\n{''.join(traceback.format_exception(error))}")
        failed = self._previous.followed_by(step.id, State.FAILED, round)
        said = (Diagnostic("error", first_line(cause), cause.traceback),)
        self._emit(replace(failed, diagnostics=said, bug=cause))
        raise StepFailed

    def _fail(self, step: Step, round: int, message: str, not_portable: bool = False) -> NoReturn:
        if self._graph and self._last_good and self._nodes.is_by_line:
            cause = self._graph.explain_failure(self._last_good, self._nodes, self._compiler)
            message = cause or message
        elif self._last_good:
            explain = frontend_of(self._assignment.model).explain_failure
            message = explain(step, self._last_good, self._compiler) or message
        diagnostics = self._take_diagnostics()
        if message or not any(diagnostic.severity == "error" for diagnostic in diagnostics):
            text = message or "The pass failed and gave no reason."
            diagnostics = (Diagnostic("error", text.partition("\n")[0], text), *diagnostics)
        failed = self._previous.followed_by(step.id, State.FAILED, round)
        result = replace(
            failed,
            diagnostics=diagnostics,
            lowerings=self._compiler.findings.lowerings,
            printed=self._compiler.findings.printed,
            not_portable=not_portable,
            anchors=self._anchors,
        )
        self._emit(result)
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
        if self._keeps_ir and isinstance(self.program, MlirProgram):
            self._last_good = self.program.copy()
