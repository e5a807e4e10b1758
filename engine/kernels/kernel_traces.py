"""One kernel, traced alone through its passes to its target's code.

The kernel stands in for a model, so its steps have the cache, the warm workers and the commands
of any other.
"""

from dataclasses import replace
from pathlib import Path

from passbench.engine.compiler.kernel_passes import find_passes, key_of_passes
from passbench.engine.errors import InputError
from passbench.engine.frontends.opening import as_model
from passbench.engine.jobs.control import Control
from passbench.engine.jobs.worker import call
from passbench.engine.kernels.listing import CONFIGURING_STEPS, Kernel, kernels_of
from passbench.engine.model.model import Model
from passbench.engine.passes.registry import READ_MODEL
from passbench.engine.pipeline.edits import EditedPipeline
from passbench.engine.pipeline.kernel_edits import with_kernel_edit
from passbench.engine.pipeline.kernel_scopes import (
    edits_in,
    kind_of,
    scope_in_force,
    scope_of,
    scope_of_kernel,
    scope_of_kind,
)
from passbench.engine.pipeline.recipe import KernelEdit, Recipe
from passbench.engine.pipeline.steps import CODE_GENERATOR, Phase, Pipeline, Step, with_ids
from passbench.engine.planner.pass_info import check_options
from passbench.engine.planner.planning import plan
from passbench.engine.storage import toolchains
from passbench.engine.storage.cache import Cache
from passbench.engine.storage.trimming import Hold
from passbench.engine.trace.building import build
from passbench.engine.trace.execution import execute
from passbench.engine.trace.results import Trace

GENERATE = Step(
    "",
    "generate-code",
    anchors=("hal.executable",),
    runner=CODE_GENERATOR,
    locked="The target's own compiler makes the code, in one piece.",
)


def scope_for(kernel: Kernel, recipe: Recipe) -> str:
    """Whose edits it is compiled with: its own, or those of its kind."""
    return scope_in_force(recipe.edits, kernel.name, kind_of(kernel.configured))


def without_edits_of(kernel: Kernel, recipe: Recipe) -> Recipe:
    """Neither its own, nor those of its kind's passes."""
    scopes = scope_of_kernel(kernel.name), scope_of_kind(kind_of(kernel.configured))
    edits = tuple(edit for edit in recipe.edits if scope_of(edit.step) not in scopes)
    return with_kernel_edit(replace(recipe, edits=edits), KernelEdit(kernel.name))


def kernel_phase(
    kernel: Kernel, scope: str, flags: tuple[str, ...], recipe: Recipe, control: Control
) -> Phase:
    """The passes that IREE runs on it."""
    with toolchains.using(recipe.compiler):
        steps = Cache.default().remembered(
            key_of_passes(kernel.configured, flags),
            lambda: call(find_passes, kernel.configured, flags, control=control, yields=True),
        )
    is_own = scope == scope_of_kernel(kernel.name)
    title = kernel.name if is_own else f"Every {kind_of(kernel.configured)} kernel"
    return Phase(scope, title, with_ids(scope, (*steps, GENERATE)))


def kernel_plan(phase: Phase, flags: tuple[str, ...], recipe: Recipe) -> EditedPipeline:
    reading = Phase("import", "Import", with_ids("import", [READ_MODEL.step()]))
    pipeline = Pipeline((reading, phase), flags, makes_module=False, compiler=recipe.compiler)
    return EditedPipeline(pipeline, edits_in(recipe.edits, phase.id), check_options)


def trace_kernel(
    kernel: Kernel,
    flags: tuple[str, ...],
    recipe: Recipe,
    control: Control,
    *,
    scope: str = "",
    until: str | None = None,
) -> Trace:
    """`flags` are those of the build that it is from. The last result has its listings."""
    hold = Hold(Cache.default().folder)
    try:
        phase = kernel_phase(kernel, scope or scope_for(kernel, recipe), flags, recipe, control)
        model = as_model(Cache.default().put_text(kernel.configured))
        pipeline = kernel_plan(phase, flags, recipe).pipeline
        if until:
            pipeline.step(until)
        trace = Trace(model, recipe, pipeline, execute(model, pipeline, control, until), None)
    except BaseException:
        hold.release()
        raise
    hold.narrow({Path(model.path), *(file for r in trace.results for file in r.files)}, trace)
    return trace


def configured_kernels(model: Model, recipe: Recipe, control: Control) -> Trace:
    """A build that stops before it compiles its kernels."""
    planned = {step.id for step in plan(model, recipe, control).pipeline.walk()}
    if not (until := next((id for id in CONFIGURING_STEPS if id in planned), None)):
        raise InputError("This pipeline has no step that configures kernels.")
    trace = build(model, recipe, control, until=until)
    trace.raise_if_failed()
    return trace


def kernel_in_scope(trace: Trace, id: str) -> Kernel:
    """One whose pipeline has the step `id`."""
    scope = scope_of(id)
    for kernel in kernels_of(trace):
        if scope in (scope_of_kernel(kernel.name), scope_of_kind(kind_of(kernel.configured))):
            return kernel
    raise InputError(
        f"No kernel has the step '{id}'. `passbench passes --kernel NAME` lists a kernel's steps."
    )


def plan_with_kernel(trace: Trace, kernel: Kernel, scope: str, control: Control) -> EditedPipeline:
    """The build's plan, and the kernel's steps after it."""
    phase = kernel_phase(kernel, scope, trace.pipeline.flags, trace.recipe, control)
    return plan(trace.model, trace.recipe, control).with_phase(phase)
