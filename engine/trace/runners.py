"""Hands each step to the code that can run it. For workers."""

from dataclasses import replace

from passbench.engine.compiler import (
    absent_passes,
    bufferization,
    guest_passes,
    iree_passes,
    python_passes,
    script_passes,
)
from passbench.engine.compiler.code_generation import generate_code
from passbench.engine.compiler.diagnostics import StepFailed
from passbench.engine.compiler.fixed_point import IreeLoop
from passbench.engine.compiler.guests import JAXLIB, TORCH_MLIR, guest_with
from passbench.engine.compiler.in_worker import replay
from passbench.engine.compiler.mlir.program import MlirProgram
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.errors import PassbenchError
from passbench.engine.frontends.registry import PASSES
from passbench.engine.passes.spec import Loop, Run
from passbench.engine.pipeline import pass_files, unregistered
from passbench.engine.pipeline.steps import CODE_GENERATOR, GROUP, SERIALIZATION, TRANSLATION, Step
from passbench.engine.trace.assignment import PassTrial
from passbench.engine.trace.results import State
from passbench.engine.trace.translation import compile_kernels

# By a step's runner. Any other step is one of Passbench's own.
_RUNNERS: dict[str, Run] = {
    "iree": iree_passes.run_pass,
    GROUP: iree_passes.run_phases,
    CODE_GENERATOR: generate_code,
    unregistered.PATTERNS: absent_passes.apply_patterns,
    unregistered.AMDGPU: absent_passes.run_amdgpu_pass,
    unregistered.BORROWED: absent_passes.borrow,
    unregistered.LEFT_OUT: absent_passes.leave_out,
    "iree-replay": replay.replay_step,
    TORCH_MLIR: guest_passes.run_pass,
    JAXLIB: guest_passes.run_pass,
}


def run_step(step: Step, program: Program, compiler: Compiler) -> Program:
    """Raises StepFailed, after which `program` may be in any state."""
    if step.runner == pass_files.RUNNER:
        run_own = python_passes.run_pass if pass_files.is_python(step) else script_passes.run_pass
        return run_own(step, program, compiler)
    if step.name in (TRANSLATION, SERIALIZATION) and step.runner == "iree" and step.anchors:
        return compile_kernels(step, program, compiler, run_step)
    if step.name == bufferization.BUFFERIZE:
        return bufferization.run_pass(step, program, compiler)
    step = _with_runner(step, compiler)
    run = _RUNNERS.get(step.runner) or PASSES[step.name].run
    assert run
    return run(step, program, compiler)


def trial_of(name: str, program: Program, compiler: Compiler) -> PassTrial:
    """Runs the pass on a copy, as if the user had added it."""
    copy = program.copy() if isinstance(program, MlirProgram) else program.resumable_copy()
    if copy is None:
        return PassTrial(name, State.FAILED, error="This IR cannot be copied.")
    try:
        copy = run_step(pass_files.added_step(name, name), copy, compiler)
    except (StepFailed, PassbenchError) as error:
        said = (each.message for each in compiler.take_diagnostics() if each.severity == "error")
        return PassTrial(name, State.FAILED, error=str(error) or next(said, ""))
    compiler.take_diagnostics()
    if isinstance(program, MlirProgram) and isinstance(copy, MlirProgram):
        same = copy.same_as(program)
    else:
        same = copy.text() == program.text()
    if same:
        return PassTrial(name, State.UNCHANGED)
    change = sum(copy.op_counts().values()) - sum(program.op_counts().values())
    return PassTrial(name, State.CHANGED, change)


def loop_of(step: Step, compiler: Compiler) -> Loop:
    own = PASSES.get(step.name)
    return own.loop(step, compiler) if own and own.loop else IreeLoop(step)


def _with_runner(step: Step, compiler: Compiler) -> Step:
    """A step that the user has added does not say who runs it."""
    if step.name in PASSES and PASSES[step.name].addable:
        return replace(step, runner="passbench")
    if step.anchors is None and not iree_passes.is_registered(step.name, compiler):
        host = guest_with(step.name, compiler)
        return replace(step, runner=host.name) if host else step
    return step
