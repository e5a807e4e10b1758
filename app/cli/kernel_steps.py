"""Lets a step's short name, or the id of a kernel's step, stand wherever a step's id can."""

from collections.abc import Mapping
from pathlib import Path

from passbench import engine
from passbench.engine import Control, Recipe
from passbench.engine.kernels.kernel_traces import (
    configured_kernels,
    kernel_in_scope,
    plan_with_kernel,
    trace_kernel,
)
from passbench.engine.model.model import Model
from passbench.engine.pipeline.edits import EditedPipeline
from passbench.engine.pipeline.kernel_scopes import scope_of
from passbench.engine.trace.results import Trace
from passbench.engine.trace.single_steps import save_ir_after


def step_named(wanted: str, model: Model, recipe: Recipe, control: Control) -> str:
    """The id of that step of the model's pipeline. See `id_among`."""
    if scope_of(wanted):
        return wanted
    pipeline = engine.plan(model, recipe, control).pipeline
    return pipeline.step(id_among(wanted, {step.id: step.name for step in pipeline.walk()})).id


def id_among(wanted: str, names: Mapping[str, str]) -> str:
    """The end of a pass's name will do, if only one step has it. `names` are by the steps' ids."""
    fitting = [id for id, name in names.items() if f"-{name}".endswith(f"-{wanted}")]
    if wanted in names or not fitting:
        return wanted
    if len(fitting) > 1:
        raise engine.InputError(
            f"Several steps are '{wanted}', such as {' and '.join(fitting[:2])}."
        )
    return fitting[0]


def plan_with(id: str, model: Model, recipe: Recipe, control: Control) -> EditedPipeline:
    """A kernel's steps are known only once the model is built as far as its kernels."""
    if not scope_of(id):
        return engine.plan(model, recipe, control)
    built = configured_kernels(model, recipe, control.quietly())
    return plan_with_kernel(built, kernel_in_scope(built, id), scope_of(id), control)


def build_until(
    until: str | None, model: Model, recipe: Recipe, control: Control, save_ir: Path | None = None
) -> Trace:
    """For a kernel's step, it is the trace of that kernel alone."""
    if not until or not scope_of(until):
        return engine.build(model, recipe, control, until=until, save_ir=save_ir)
    built = configured_kernels(model, recipe, control)
    kernel, flags = kernel_in_scope(built, until), built.pipeline.flags
    trace = trace_kernel(kernel, flags, recipe, control, scope=scope_of(until), until=until)
    if save_ir and not trace.failure:
        save_ir_after(trace, trace.results[-1], save_ir, control)
    return trace
