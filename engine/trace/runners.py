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
from passbench.engine.compiler.anchoring import Registry, anchored
from passbench.engine.compiler.code_generation import generate_code
from passbench.engine.compiler.diagnostics import StepFailed
from passbench.engine.compiler.fixed_point import IreeLoop
from passbench.engine.compiler.guests import JAXLIB, TORCH_MLIR, guest, guest_with
from passbench.engine.compiler.in_worker import replay
from passbench.engine.compiler.mlir.program import MlirProgram, as_mlir
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.errors import PassbenchError
from passbench.engine.frontends.registry import PASSES
from passbench.engine.passes.spec import Loop, Run
from passbench.engine.pipeline import pass_files, unregistered
from passbench.engine.pipeline.steps import CODE_GENERATOR, GROUP, SERIALIZATION, TRANSLATION, Step
from passbench.engine.planner.pass_info import has_anchors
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
    "iree-replay": replay.replay_step,
    TORCH_MLIR: guest_passes.run_pass,
    JAXLIB: guest_passes.run_pass,
}


def run_step(step: Step, program: Program, compiler: Compiler) -> Program:
    """Raises StepFailed, after which `program` may be in any state."""
    step = ready_to_run(step, program, compiler)
    if step.runner == unregistered.LEFT_OUT:
        return program
    if step.runner == pass_files.RUNNER:
        run_own = python_passes.run_pass if pass_files.is_python(step) else script_passes.run_pass
        return run_own(step, program, compiler)
    if step.name in (TRANSLATION, SERIALIZATION) and step.runner == "iree" and step.anchors:
        return compile_kernels(step, program, compiler, run_step)
    if step.name == bufferization.BUFFERIZE:
        return bufferization.run_pass(step, program, compiler)
    run = _RUNNERS.get(step.runner) or PASSES[step.name].run
    assert run
    return run(step, program, compiler)


def ready_to_run(step: Step, program: Program, compiler: Compiler) -> Step:
    """With its runner, and its anchors in this program. It is left out if it finds none."""
    step = _with_runner(step, compiler)
    if not (step.looks_for_anchors and has_anchors(step)):
        return step
    module = as_mlir(program).module
    found = anchored(step, module, _registry_of(step, compiler), compiler)
    if found is None:
        return replace(step, runner=unregistered.LEFT_OUT, anchors=(), relocated=False, runs_on=())
    return found


def trial_of(name: str, program: Program, compiler: Compiler) -> PassTrial:
    """Runs the pass on a copy, as if the user had added it."""
    copy = program.copy() if isinstance(program, MlirProgram) else program.resumable_copy()
    if copy is None:
        return PassTrial(name, State.FAILED, error="This IR cannot be copied.")
    try:
        step = ready_to_run(pass_files.added_step(name, name), copy, compiler)
        copy = run_step(step, copy, compiler)
    except (StepFailed, PassbenchError) as error:
        said = (each.message for each in compiler.take_diagnostics() if each.severity == "error")
        cause = str(error) or next(said, "The pass failed and gave no reason.")
        return PassTrial(name, State.FAILED, error=cause)
    diagnostics = compiler.take_diagnostics()
    if step.runner == unregistered.LEFT_OUT:
        return PassTrial(name, State.DISABLED, error=diagnostics[-1].message)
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
    is_unassigned = step.runner == "iree" and step.looks_for_anchors
    if is_unassigned and not iree_passes.is_registered(step.name, compiler):
        host = guest_with(step.name, compiler)
        return replace(step, runner=host.name) if host else step
    return step


def _registry_of(step: Step, compiler: Compiler) -> Registry:
    if step.runner in (TORCH_MLIR, JAXLIB):
        host = guest(step.runner, compiler)
        return Registry(host.ir, host.context, host.pass_manager)
    if step.runner == unregistered.AMDGPU:
        compiler.register_amdgpu_passes()
    return iree_passes.registry_of(compiler)
