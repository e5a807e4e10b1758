"""Other candidates for the slowest layers. One build tries one for each of them at once."""

import glob
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from passbench.engine.compiler.diagnostics import LayerChoice
from passbench.engine.kernels.kernel_times import KernelTime
from passbench.engine.model.graph import first_few, printable
from passbench.engine.optimizer.registry import IREE
from passbench.engine.pipeline.kernel_scopes import edits_in, scope_of_kernel
from passbench.engine.pipeline.microkernel_names import MICROKERNEL_PREFIX
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.tuning.changes import Change
from passbench.engine.tuning.layer_times import Layers

# The names of equal layers. They share their kernels, and so get the same candidate.
Group = tuple[str, ...]

_MOST_GROUPS = 16
_LEAST_SHARE = 0.005
_NAMES_LISTED = 3


class LayerSearch:
    """Goes through each layer's candidates, and remembers those that it has had."""

    def __init__(self) -> None:
        self._tried: set[tuple[str, str]] = set()

    def next_steps(
        self, layers: Layers, times: Sequence[KernelTime], recipe: Recipe
    ) -> dict[Group, str]:
        """One candidate for each group, the slowest group first.

        A layer whose kernel is edited stays as it is. IREE's kernels are numbered, so while one of
        those is edited, no layer goes to IREE or leaves it.
        """
        seconds = layers.seconds(times, layers.nodes_of)
        least = _LEAST_SHARE * sum(time.seconds for time in times)
        edited = {kernel for kernel in layers.nodes_of if _is_edited(kernel, recipe)}
        keeps_numbers = any(not kernel.startswith(MICROKERNEL_PREFIX) for kernel in edited)
        steps: dict[Group, str] = {}
        for group in sorted(_groups_in(layers), key=lambda each: -seconds_of(each, seconds)):
            if len(steps) == _MOST_GROUPS or seconds_of(group, seconds) <= least:
                break
            if edited & layers.kernels_of(group[0]):
                continue
            choice = layers.choices[group[0]]
            self._tried |= {(name, choice.chosen) for name in group}
            for candidate in _in_order(choice):
                renumbers = IREE in (candidate, choice.chosen)
                pairs = {(name, candidate) for name in group}
                if not (pairs <= self._tried or (renumbers and keeps_numbers)):
                    self._tried |= pairs
                    steps[group] = candidate
                    break
        return steps


def seconds_of(group: Group, seconds: Mapping[str, float]) -> float:
    """0 unless each of its layers was timed."""
    return sum(seconds[name] for name in group) if seconds.keys() >= set(group) else 0.0


def with_candidates(recipe: Recipe, steps: Mapping[Group, str]) -> Change:
    """The new patterns go last, where they hold over any others that fit."""
    named = {glob.escape(name): candidate for group, candidate in steps.items() for name in group}
    others = (each for each in recipe.candidates if each[0] not in named)
    recipe = replace(recipe, candidates=(*others, *named.items()))
    details = tuple(
        f"{printable(first_few(group, _NAMES_LISTED))}: {candidate}"
        for group, candidate in steps.items()
    )
    if len(steps) == 1:
        return Change(details[0], recipe)
    return Change(f"Other kernels for {len(named)} layers", recipe, details)


def _groups_in(layers: Layers) -> list[Group]:
    groups = defaultdict(list)
    for name, choice in layers.choices.items():
        groups[choice.chosen, choice.estimates, layers.kernels_of(name)].append(name)
    return [tuple(names) for names in groups.values()]


def _in_order(choice: LayerChoice) -> list[str]:
    """The quickest by its estimate first. IREE's has none."""
    estimates = sorted(choice.estimates, key=lambda each: each.seconds)
    return [*(each.candidate for each in estimates), IREE]


def _is_edited(kernel: str, recipe: Recipe) -> bool:
    has_own_passes = edits_in(recipe.edits, scope_of_kernel(kernel))
    return bool(has_own_passes) or any(edit.name == kernel for edit in recipe.kernels)
