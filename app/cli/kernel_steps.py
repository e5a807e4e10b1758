"""Lets the id of a kernel's step stand wherever that of any other step can."""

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
