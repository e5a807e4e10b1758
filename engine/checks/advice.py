"""A failure in plain words, and what may get past it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from passbench.engine.pipeline.edits import EditedPipeline
from passbench.engine.pipeline.flags import target_of
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.planner.routes import has_routes
from passbench.engine.targets.stack import STACK_EXCEEDED, stack_needed, stack_of
from passbench.engine.trace.results import Trace

_PLAIN = {
    r"failed to legalize operation '([^']+)'": "The compiler has no lowering for {} in this form.",
    r"failed to legalize unresolved materialization": "Two lowerings disagree about a type.",
    STACK_EXCEEDED: "A kernel needs {} bytes of stack, which is more than the limit.",
    r"large vector sizes": "The compiler chose vectors that are too large for the CPU.",
    r"write affecting operations on global resources": (
        "The compiler cannot split a kernel among workgroups."
    ),
    r"failed to link": "A kernel calls a function that IREE's own library lacks.",
    r"missing GPU target": "The compiler does not know this GPU.",
    r"shared memory; exceeded the limit": "A kernel needs more shared memory than the GPU has.",
    r"illegal operations still remain|illegal dialect|illegal op still exists": (
        "An op is left that an earlier pass should have lowered."
    ),
    r"'([^']+)' op .*(?:requires|must be|expected|doesn't match|incompatible)": (
        "A pass made an invalid {}."
    ),
}


@dataclass(frozen=True)
class Offer:
    """A recipe to try. None asks the user for the sizes of dimensions."""

    title: str
    recipe: Recipe | None


def in_plain_words(message: str) -> str:
    """The message itself, if it is not a known one."""
    for pattern, words in _PLAIN.items():
        if found := re.search(pattern, message):
            return words.format(*found.groups())
    return message


def offers_for(trace: Trace, recipe: Recipe, plan: EditedPipeline | None) -> Iterator[Offer]:
    """For a build of `recipe` that has failed, the likeliest first."""
    failure = trace.failure
    if not failure or failure.bug:
        return
    messages = " ".join(each.message for each in failure.diagnostics)
    target = target_of(recipe)
    if target.stack_flag and (needed := stack_needed([messages])):
        limit = max(needed, 2 * stack_of(target, trace.pipeline.flags))
        others = (flag for flag in recipe.flags if not flag.startswith(target.stack_flag))
        flags = (*others, f"{target.stack_flag}={limit}")
        yield Offer(f"Raise the Stack Limit to {limit >> 10} kB", replace(recipe, flags=flags))
    ran = [result.step for result in trace.results]
    if plan and (edited := [step for step in ran if plan.edit_of(step)]):
        name = plan.pipeline.step(edited[-1]).name
        yield Offer(f"Undo the Edit of {name}", replace(recipe, edits=plan.reset(edited[-1:])))
    if of_kernels := trace.pipeline.step(failure.step).kernel_edits:
        edits = tuple(edit for edit in recipe.edits if edit not in of_kernels)
        yield Offer("Undo the Edits of Kernels' Passes", replace(recipe, edits=edits))
    if recipe.kernels and failure.step.startswith("hal/"):
        yield Offer("Undo the Last Kernel Edit", replace(recipe, kernels=recipe.kernels[:-1]))
    lowering = trace.pipeline.phase_of(failure.step).id in ("route", "input")
    if lowering and has_routes(trace.model) and recipe.route != "hybrid":
        yield Offer("Take the Hybrid Route", replace(recipe, route="hybrid"))
    unpinned = set(trace.model.dimensions) - dict(recipe.dims).keys()
    if unpinned or failure.step.endswith("onnx-pin-values"):
        yield Offer("Pin Dimensions…", None)
