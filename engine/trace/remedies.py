"""Known failures of a build, and the change of recipe that gets past each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from passbench.engine.jobs.processes import KILLED
from passbench.engine.pipeline.flags import fast_flags_of, target_of
from passbench.engine.pipeline.layer_keys import keys_of
from passbench.engine.pipeline.microkernel_names import MICROKERNEL_PREFIX
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.pipeline.steps import MICROKERNEL_SELECTION
from passbench.engine.targets.stack import USUAL_STACK, stack_needed, worker_stack
from passbench.engine.trace.results import StepResult, Trace

# The flags for speed change nothing in these phases.
_BEFORE_OPTIMIZATION = ("import", "route", "input", "abi")
# A synchronous device runs kernels on the caller's thread, whose stack nobody can raise.
_MOST_STACK = 1 << 20
# Isolating a layer changes what its neighbours fuse with, which can make one of them fail.
_MOST_FAILED_ISOLATIONS = 3


@dataclass(frozen=True)
class Remedy:
    """A `guess` takes back a choice of ours, on no evidence but that the build failed."""

    recipe: Recipe
    note: str
    guess: bool = False


def _whole_conversion(trace: Trace, failure: StepResult) -> Remedy | None:
    """Another wheel's MLIR is older than IREE's, and that must not fail a model that IREE takes."""
    phase = trace.pipeline.phase_of(failure.step)
    ids = {step.id for step in phase.walk()}
    edited = any(edit.step in ids or edit.step.startswith("input/") for edit in trace.recipe.edits)
    if phase.id != "input" or not failure.not_portable or edited:
        return None
    note = f"{failure.error} IREE now runs that phase whole, locked."
    return Remedy(replace(trace.recipe, whole_conversion=True), note)


def _system_library(trace: Trace, failure: StepResult) -> Remedy | None:
    note = (
        "IREE's own library lacks a function that the model needs, such as tanh in f64. The "
        "kernels now use the system's, so the .vmfb runs only on this operating system."
    )
    flag = target_of(trace.recipe).system_link_flag
    return _with_flag(trace, flag, note) if flag and _says(failure, "failed to link") else None


def _larger_stack(trace: Trace, failure: StepResult) -> Remedy | None:
    """One such kernel is no reason to take the flags for speed from all the others."""
    needed = stack_needed(each.message for each in failure.diagnostics)
    stack_flag = target_of(trace.recipe).stack_flag
    if not (stack_flag and 0 < needed <= _MOST_STACK):
        return None
    flag = f"{stack_flag}={max(needed, USUAL_STACK)}"
    note = f"A kernel needs more stack than the limit allows. Retrying with {flag}."
    if needed > USUAL_STACK:
        size = worker_stack(needed)
        note += f" IREE's own tools then need --task_worker_stack_size={size} to run it."
    return _with_flag(trace, flag, note)


def _isolated_layers(trace: Trace, failure: StepResult) -> Remedy | None:
    """Only the layers that the errors point at lose their microkernels and the flags for speed."""
    recipe = trace.recipe
    if recipe.stock or _is_before_optimization(trace, failure):
        return None
    errors = [each for each in failure.diagnostics if each.severity == "error"]
    keys = {key for error in errors for key in keys_of(error.location)}
    if keys <= set(recipe.isolated):
        return None
    node = next((f"'{error.node}'" for error in errors if error.node), "a layer")
    note = (
        f"Retrying with {node}, and what failed with it, compiled op by op. The rest of the model "
        f"keeps its speed. As it was, {_cause(trace, failure)}"
    )
    isolated = tuple(sorted(keys.union(recipe.isolated)))
    return Remedy(replace(recipe, isolated=isolated), note, guess=True)


def _no_microkernels(trace: Trace, failure: StepResult) -> Remedy | None:
    used = any(r.step.endswith(MICROKERNEL_SELECTION) and r.rewrites for r in trace.results)
    # IREE's own kernels are the likelier cause, so the flags for speed go first.
    suspect = _says(failure, MICROKERNEL_PREFIX) or not fast_flags_of(trace.recipe)
    if "microkernels" not in failure.step and not (used and suspect):
        return None
    note = f"Retrying without the microkernels. With them, {_cause(trace, failure)}"
    return Remedy(replace(trace.recipe, microkernels=False, isolated=()), note, guess=True)


def _no_fast_flags(trace: Trace, failure: StepResult) -> Remedy | None:
    if _is_before_optimization(trace, failure) or not fast_flags_of(trace.recipe):
        return None
    note = f"Retrying without the fast flags. With the flags for speed, {_cause(trace, failure)}"
    return Remedy(replace(trace.recipe, fast_flags=False, isolated=()), note, guess=True)


def _no_isolation(trace: Trace, failure: StepResult) -> Remedy | None:
    """Nothing has helped, so the failure to show is that of the model as it is."""
    return Remedy(replace(trace.recipe, isolated=()), "Compiling op by op has not helped.")


_REMEDIES: tuple[Callable[[Trace, StepResult], Remedy | None], ...] = (
    _whole_conversion,
    _system_library,
    _larger_stack,
    _isolated_layers,
    _no_microkernels,
    _no_fast_flags,
    _no_isolation,
)


def remedy_for(trace: Trace, earlier: Sequence[Recipe] = ()) -> Remedy | None:
    """The likeliest one that has not been tried. The `earlier` recipes have failed too.

    A kill from outside is no fault of the recipe, and a retry would hide a bug of our own.
    """
    failure = trace.failure
    if failure is None or failure.bug or KILLED in failure.error:
        return None
    if not trace.pipeline.makes_module:
        return None
    finders = list(_REMEDIES)
    isolations = {recipe.isolated for recipe in earlier if recipe.isolated}
    has_given_up = bool(isolations) and not trace.recipe.isolated
    if has_given_up or len(isolations) >= _MOST_FAILED_ISOLATIONS:
        finders.remove(_isolated_layers)
    remedies = (find(trace, failure) for find in finders)
    return next((each for each in remedies if each and each.recipe != trace.recipe), None)


def _is_before_optimization(trace: Trace, failure: StepResult) -> bool:
    """Or else the model is saved IR, which has been through the first steps with the flags."""
    too_early = trace.pipeline.phase_of(failure.step).id in _BEFORE_OPTIMIZATION
    return too_early or bool(trace.model.contents.resumes_after)


def _with_flag(trace: Trace, flag: str, note: str) -> Remedy | None:
    """A flag that the user or an earlier retry has set stays as it is."""
    name = flag.partition("=")[0]
    if trace.recipe.stock or any(each.startswith(name) for each in trace.recipe.flags):
        return None
    return Remedy(replace(trace.recipe, flags=(*trace.recipe.flags, flag)), note)


def _says(failure: StepResult, words: str) -> bool:
    return any(words in each.message or words in each.detail for each in failure.diagnostics)


def _cause(trace: Trace, failure: StepResult) -> str:
    return f"{trace.pipeline.step(failure.step).name} failed: {failure.error}"
