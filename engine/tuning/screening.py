"""Tries many small changes in one build, and judges each by the time of its own kernels."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import TypeVar

from passbench.engine.errors import Cancelled, MachineError, PassbenchError
from passbench.engine.jobs.control import Control
from passbench.engine.kernels.alone import TimeAlone, time_kernels
from passbench.engine.kernels.kernel_traces import configured_kernels
from passbench.engine.pipeline.recipe import Recipe, Tiles
from passbench.engine.trace.origins import nodes_of_kernels
from passbench.engine.trace.results import Trace
from passbench.engine.tuning.changes import Change
from passbench.engine.tuning.layer_candidates import Group, seconds_of, with_candidates
from passbench.engine.tuning.layer_times import Layers
from passbench.engine.tuning.progress import Tried, Trying
from passbench.engine.tuning.tile_sizes import with_steps
from passbench.engine.tuning.trials import COMPARISON_SECONDS, SURE_WIN, Trials

Key = TypeVar("Key", str, Group)
Step = TypeVar("Step")

_SECONDS_ALONE = 0.15
# Among so many some win by chance, so a winner has to win again in a new process.
_WINS_NEEDED = 2
# Two builds are profiled one after the other, and not in turns, so this needs a wider margin.
_LAYER_WIN = 0.95


class Screening:
    """Nothing that wins here is kept before the whole model has won with it."""

    def __init__(self, trials: Trials, control: Control) -> None:
        self._trials = trials
        self._control = control
        self._last_seconds = trials.build_seconds / 3

    def has_time(self, until: float, *, keeps_some: bool) -> bool:
        """And then for the trial of the whole model, which any winner still needs."""
        trials = self._trials
        trial = trials.build_seconds / 3 + (COMPARISON_SECONDS if keeps_some else 0)
        return trials.clock < until and trials.clock + self._last_seconds + trial < trials.deadline

    def tiles(self, current: Trace, steps: Mapping[str, Tiles]) -> tuple[Trace, list[str]]:
        """Time each kernel alone, with its step and without. No whole model is compiled.

        It gives the kernels that are faster, after `current` with their steps.
        """
        trials = self._trials
        trials.result = replace(trials.result, tried_alone=trials.result.tried_alone + len(steps))

        def faster_among(part: Mapping[str, Tiles]) -> dict[str, float]:
            nonlocal current
            if faster := self._faster_alone(current, part):
                current = self._configured(current, {name: part[name] for name in faster})
            return faster

        faster = self._sifted(current.recipe, steps, with_steps, faster_among, "alone")
        return current, list(faster)

    def layers(self, layers: Layers, steps: Mapping[Group, str]) -> dict[Group, float]:
        """The groups that are faster with their candidate, each with its new time over its old.

        `layers` are those of the best build.
        """
        trials = self._trials
        count = trials.result.tried_in_layers + _count_of(steps)
        trials.result = replace(trials.result, tried_in_layers=count)

        def faster_among(part: Mapping[Group, str]) -> dict[Group, float]:
            return self._faster_layers(layers, part)

        recipe = trials.best.trace.recipe
        return self._sifted(recipe, steps, with_candidates, faster_among, "one by one")

    def _sifted(
        self,
        recipe: Recipe,
        steps: Mapping[Key, Step],
        change_for: Callable[[Recipe, Mapping[Key, Step]], Change],
        faster_among: Callable[[Mapping[Key, Step]], dict[Key, float]],
        how: str,
    ) -> dict[Key, float]:
        """A step that fails the build is found, and the others are tried without it."""
        trials = self._trials
        faster: dict[Key, float] = {}
        waiting = [steps]

        def title_of(part: Mapping[Key, Step]) -> str:
            return f"{change_for(recipe, part).title}, {how}"

        while waiting:
            part = waiting.pop()
            began = trials.clock
            self._control.emit(Trying(title_of(part), began))
            try:
                found = faster_among(part)
                faster |= found
                outcome = f"{_count_of(found)} of {_count_of(part)} faster"
                self._last_seconds = trials.clock - began
            except (Cancelled, MachineError):
                raise
            except PassbenchError as error:
                outcome = trials.outcome_of(error)
                part, others = _split_by(str(error), part)
                waiting += others
            self._control.emit(Tried(title_of(part), trials.clock, outcome))
            if not self.has_time(trials.deadline, keeps_some=bool(faster)):
                break
        return faster

    def _faster_alone(self, current: Trace, steps: Mapping[str, Tiles]) -> dict[str, float]:
        candidate = self._configured(current, steps)
        task = self._trials.call_of(self._trials.start.trace)
        faster = dict.fromkeys(steps, 1.0)
        for _ in range(_WINS_NEEDED):
            control = self._trials.screening_control()
            timed = time_kernels(candidate, list(faster), task, control, _SECONDS_ALONE, current)
            faster = {name: ratio for name in faster if (ratio := _winning_ratio(timed[name]))}
            if not faster:
                break
        return faster

    def _configured(self, current: Trace, steps: Mapping[str, Tiles]) -> Trace:
        recipe = with_steps(current.recipe, steps).recipe
        return configured_kernels(current.model, recipe, self._trials.screening_control())

    def _faster_layers(self, layers: Layers, steps: Mapping[Group, str]) -> dict[Group, float]:
        trials = self._trials
        best = trials.best
        candidate = trials.compiled(with_candidates(best.trace.recipe, steps).recipe)
        nodes_of = nodes_of_kernels(candidate, trials.screening_control())
        ratios = dict.fromkeys(steps, 0.0)
        for _ in range(_WINS_NEEDED):
            after = layers.seconds(trials.profile(candidate, None), nodes_of)
            before = layers.seconds(trials.profile(best.trace, best.latency), layers.nodes_of)
            for group in list(ratios):
                new = seconds_of(group, after)
                old = seconds_of(group, before)
                if 0 < new < _LAYER_WIN * old:
                    ratios[group] = max(ratios[group], new / old)
                else:
                    del ratios[group]
            if not ratios:
                break
        return ratios


def _count_of(keys: Iterable[str | Group]) -> int:
    """Of kernels, or of the layers in groups."""
    return sum(1 if isinstance(key, str) else len(key) for key in keys)


def _split_by(
    error: str, steps: Mapping[Key, Step]
) -> tuple[Mapping[Key, Step], list[Mapping[Key, Step]]]:
    """The steps that the error is about, and the parts to try next, the first of them last.

    If it names none of them, those are the two halves.
    """
    named = {key: step for key, step in steps.items() if _is_named_in(error, key)}
    items = [(key, step) for key, step in steps.items() if key not in named]
    if named:
        return named, [dict(items)] if items else []
    half = len(items) // 2
    return steps, [dict(items[half:]), dict(items[:half])] if half else []


def _is_named_in(error: str, key: str | Group) -> bool:
    if isinstance(key, str):
        return bool(re.search(rf"\b{re.escape(key)}\b", error))
    return any(f"'{name}'" in error for name in key)


def _winning_ratio(timed: TimeAlone | str) -> float | None:
    change = None if isinstance(timed, str) else timed.change
    return change.ratio if change and change.ratio < SURE_WIN and change.high < 1 else None
