"""Known failures of a build, and the change of recipe that gets past each."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from passbench.engine.jobs.processes import KILLED
from passbench.engine.microkernels.names import MICROKERNEL_PREFIX
from passbench.engine.pipeline.flags import fast_flags_of
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.pipeline.steps import MICROKERNEL_SELECTION
from passbench.engine.targets.cpu import LARGER_STACK, STACK_LIMIT, stack_needed, stack_of
from passbench.engine.trace.results import StepResult, Trace

# The flags for speed change nothing in these phases.
_BEFORE_OPTIMIZATION = ("import", "route", "input", "abi")
_SYSTEM_LINK = "--iree-llvmcpu-link-embedded=false"
# A synchronous device runs kernels on the caller's thread, whose stack nobody can raise.
_MOST_STACK = 1 << 20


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
    return _with_flag(trace, _SYSTEM_LINK, note) if _says(failure, "failed to link") else None


def _larger_stack(trace: Trace, failure: StepResult) -> Remedy | None:
    """One such kernel is no reason to take the flags for speed from all the others."""
    needed = stack_needed(each.message for each in failure.diagnostics)
    if not 0 < needed <= _MOST_STACK:
        return None
    usual = stack_of((LARGER_STACK,))
    flag = f"{STACK_LIMIT}={max(needed, usual)}"
    note = f"A kernel needs more stack than the limit allows. Retrying with {flag}."
    if needed > usual:
        note += f" IREE's own tools then need --task_worker_stack_size={2 * needed} to run it."
    return _with_flag(trace, flag, note)


def _no_microkernels(trace: Trace, failure: StepResult) -> Remedy | None:
    used = any(r.step.endswith(MICROKERNEL_SELECTION) and r.rewrites for r in trace.results)
    # IREE's own kernels are the likelier cause, so the flags for speed go first.
    suspect = _says(failure, MICROKERNEL_PREFIX) or not fast_flags_of(trace.recipe)
    if "microkernels" not in failure.step and not (used and suspect):
        return None
    note = f"Retrying without the microkernels. With them, {_cause(trace, failure)}"
    return Remedy(replace(trace.recipe, microkernels=False), note, guess=True)


def _no_fast_flags(trace: Trace, failure: StepResult) -> Remedy | None:
    too_early = trace.pipeline.phase_of(failure.step).id in _BEFORE_OPTIMIZATION
    # Saved IR has been through the first steps with the flags.
    if too_early or trace.model.contents.resumes_after or not fast_flags_of(trace.recipe):
        return None
    note = f"Retrying without the fast flags. With the flags for speed, {_cause(trace, failure)}"
    return Remedy(replace(trace.recipe, fast_flags=False), note, guess=True)


_REMEDIES: tuple[Callable[[Trace, StepResult], Remedy | None], ...] = (
    _whole_conversion,
    _system_library,
    _larger_stack,
    _no_microkernels,
    _no_fast_flags,
)


def remedy_for(trace: Trace) -> Remedy | None:
    """The likeliest one that has not been tried.

    A kill from outside is no fault of the recipe, and a retry would hide a bug of our own.
    """
    failure = trace.failure
    if failure is None or failure.bug or KILLED in failure.error:
        return None
    if not trace.pipeline.makes_module:
        return None
    remedies = (find(trace, failure) for find in _REMEDIES)
    return next((each for each in remedies if each and each.recipe != trace.recipe), None)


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
