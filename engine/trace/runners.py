"""Hands each step to the code that can run it. For workers."""

from dataclasses import replace

from passbench.engine.compiler import guest_passes, iree_passes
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
from passbench.engine.pipeline.steps import Step
from passbench.engine.trace.assignment import PassTrial
from passbench.engine.trace.results import State

# By a step's runner. Any other step is one of Passbench's own.
_RUNNERS: dict[str, Run] = {
    "iree": iree_passes.run_pass,
    "iree-phase": iree_passes.run_phases,
    "iree-replay": replay.replay_step,
    TORCH_MLIR: guest_passes.run_pass,
    JAXLIB: guest_passes.run_pass,
}


def run_step(step: Step, program: Program, compiler: Compiler) -> Program:
    """Raises StepFailed, after which `program` may be in any state."""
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
        copy = run_step(Step(name, name, anchors=None), copy, compiler)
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
