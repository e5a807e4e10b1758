"""Takes kernels through their passes one at a time, and says which is next. For workers."""

from collections.abc import Sequence
from contextlib import suppress

from passbench.engine.compiler.diagnostics import KernelSource, StepFailed
from passbench.engine.compiler.mlir.program import top_level_ops
from passbench.engine.compiler.session import Compiler
from passbench.engine.jobs.control import Listener
from passbench.engine.pipeline.kernel_scopes import edits_in, kind_of, scope_in_force
from passbench.engine.pipeline.recipe import Edit
from passbench.engine.trace.runners import run_step
from passbench.engine.trace.translation import run_passes


def step_through(
    emit: Listener, kernels: Sequence[KernelSource], flags: tuple[str, ...], edits: Sequence[Edit]
) -> None:
    """Each event is the id of the step that starts. Edited kernels come first."""
    compiler = Compiler(flags)
    scopes = {each: scope_in_force(edits, each.name, kind_of(each.text)) for each in kernels}
    for kernel, scope in sorted(scopes.items(), key=lambda each: not edits_in(edits, each[1])):
        with suppress(StepFailed):
            module = compiler.parse(kernel.text.encode(), kernel.name)
            executable, own = next(top_level_ops(module)), edits_in(edits, scope)
            run_passes(executable, scope, own, compiler, run_step, lambda step: emit(step.id))
