"""The kernels that a trace has compiled."""

from dataclasses import dataclass

from passbench.engine.errors import InputError
from passbench.engine.pipeline.recipe import Tiles
from passbench.engine.trace.results import State, StepResult, Trace

CONFIGURING_STEPS = ("hal/set-tile-sizes", "hal/executable-configurations")


@dataclass(frozen=True)
class Kernel:
    """`original` is IREE's IR for it, and `source` the same after any edit of the user's.

    `configured` is what goes into code generation, and has `tiles`.
    """

    name: str
    original: str
    source: str
    configured: str
    tiles: Tiles
    flop: int | None


def configuring_result(trace: Trace) -> StepResult | None:
    """That of the last step before code generation that gives the kernels."""
    results = {result.step: result for result in trace.results if result.kernels}
    return next((results[id] for id in CONFIGURING_STEPS if id in results), None)


def kernels_of(trace: Trace) -> list[Kernel]:
    """Those of a failed build too, if it got as far as configuring them."""
    stages = {r.step.removeprefix("hal/"): r.kernels for r in trace.results if r.kernels}
    configured = result.kernels if (result := configuring_result(trace)) else ()
    original = {kernel.name: kernel.text for kernel in stages.get("executable-sources", ())}
    edited = original | {kernel.name: kernel.text for kernel in stages.get("replace-kernels", ())}
    return [
        Kernel(each.name, original[each.name], edited[each.name], each.text, each.tiles, each.flop)
        for each in configured
    ]


def has_no_kernels(trace: Trace) -> bool:
    """False where they are only not known, as in a build that starts after they are made."""
    sources = (each for each in trace.results if each.step == "hal/executable-sources")
    has_run = any(each.state in (State.CHANGED, State.UNCHANGED) for each in sources)
    return has_run and not any(each.kernels for each in trace.results)


def kernel_named(trace: Trace, name: str) -> Kernel:
    """`name` may be any part that only one kernel's name has."""
    kernels = kernels_of(trace)
    found = [k for k in kernels if k.name == name] or [k for k in kernels if name in k.name]
    if len(found) != 1:
        names = ", ".join(kernel.name for kernel in (found or kernels)[:8]) or "none"
        raise InputError(f"{len(found)} kernels match '{name}'. Choose from: {names}.")
    return found[0]
