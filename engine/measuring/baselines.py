"""Sets up a measurement: a build, and what it is compared with."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from passbench.engine.errors import WrongMachine
from passbench.engine.jobs.control import Control, Note
from passbench.engine.machines.registry import find_device
from passbench.engine.measuring.contenders import Contender, Workload
from passbench.engine.model.model import Model
from passbench.engine.pipeline.flags import recipe_for, recipe_moved_to, target_of
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.storage import toolchains
from passbench.engine.targets.devices import Device, machine_of
from passbench.engine.trace.building import build
from passbench.engine.trace.results import Trace


@dataclass(frozen=True)
class Baseline:
    """Another build of the same model, which is made when it is needed."""

    title: str
    recipe: Recipe
    device: str | None


def stock_baseline(recipe: Recipe, device: str | None) -> Baseline:
    """IREE as it comes, for the same machine and sizes."""
    stock = Recipe(
        recipe.target, recipe.arch, stock=True, dims=recipe.dims, compiler=recipe.compiler
    )
    return Baseline("Stock IREE", stock, device)


def compiler_baseline(compiler: str, recipe: Recipe, device: str | None) -> Baseline:
    """The same recipe with another IREE. An empty path is the installed one."""
    return Baseline(toolchains.title_of(compiler), replace(recipe, compiler=compiler), device)


def saved_baseline(title: str, saved: Recipe, recipe: Recipe, device: str | None) -> Baseline:
    """It takes over the pins of `recipe` if it has none, since both get the same inputs."""
    pinned = replace(saved, dims=saved.dims or recipe.dims, values=saved.values or recipe.values)
    return Baseline(title, pinned, device if saved.target == recipe.target else None)


def device_baseline(recipe: Recipe, device: Device, current: str | None = None) -> Baseline:
    """Flags, edits and scripts are made for one target, so another starts without them.

    The architecture may be made for the machine of the `current` device.
    """
    if device.machine != machine_of(current):
        recipe = replace(recipe, arch="")
    if device.target != recipe.target:
        recipe = replace(recipe.unedited(), flags=(), fast_flags=True)
    return Baseline(device.title, recipe_moved_to(device, recipe), device.uri)


def build_baseline(baseline: Baseline, model: Model, control: Control) -> Trace:
    """For its own device, unless it names an architecture."""
    recipe = baseline.recipe
    if not recipe.arch and target_of(recipe).arch_in_report:
        # The measurement says that the device is missing, and the IR can be compared without it.
        with suppress(WrongMachine):
            recipe = recipe_for(find_device(baseline.device or recipe.target, control), recipe)
    return build(model, recipe, control)


def baseline_contenders(
    baselines: Sequence[Baseline], subject: Trace, workload: Workload, control: Control
) -> list[Contender]:
    """Builds each. Raises ModelError, naming the baseline, if one does not compile."""
    contenders = []
    for baseline in baselines:

        def relay(event: object, title: str = baseline.title) -> None:
            if isinstance(event, Note):
                control.emit(Note(f"{title}: {event.text}"))

        building = control.within(control.timeout)
        building.emit = relay
        trace = build_baseline(baseline, subject.model, building)
        trace.raise_if_failed(f"{baseline.title}: ")
        contenders.append(workload.compiled(baseline.title, trace, baseline.device))
    return contenders
