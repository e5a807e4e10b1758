"""The search: the slowest layers' candidates, changes to the whole pipeline, then tile sizes."""

import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from passbench.engine.errors import Cancelled, InputError, ModelError
from passbench.engine.jobs.control import Control, Note
from passbench.engine.kernels.listing import kernels_of
from passbench.engine.measuring.contenders import Workload
from passbench.engine.model.arrays import Array
from passbench.engine.model.model import Model
from passbench.engine.pipeline.recipe import Recipe, Tiles
from passbench.engine.planner.planning import plan
from passbench.engine.storage.cache import Cache
from passbench.engine.storage.leftovers import scratch_folder
from passbench.engine.trace.building import build
from passbench.engine.trace.results import State, Trace
from passbench.engine.tuning.changes import ALTHOUGH_SMALL, changes
from passbench.engine.tuning.layer_candidates import Group, LayerSearch, seconds_of, with_candidates
from passbench.engine.tuning.layer_times import Layers
from passbench.engine.tuning.progress import Tuning
from passbench.engine.tuning.screening import Screening
from passbench.engine.tuning.tile_sizes import TileSearch, with_steps
from passbench.engine.tuning.trials import Build, Trials

# Shares of the budget. What the tile sizes leave unused goes back to the other changes.
_END_OF_LAYERS = 0.4
_END_OF_THE_PIPELINE = 0.6
_TO_CONFIRM = 0.08
_MOST_SECONDS_TO_CONFIRM = 12.0
# A change that stands to gain less of the time than this waits until the tile sizes are done.
_MIN_EXPECTED_GAIN = 0.004
# Starting the processes of the last measurement.
_SLACK_SECONDS = 3.0
# After this many rounds of screening, what has won there is tried in the whole model.
_ROUNDS_ALONE = 4
# The whole model's time cannot show a gain of less than this share.
_LEAST_VISIBLE_GAIN = 0.02


def tune(
    model: Model,
    recipe: Recipe,
    budget: float,
    inputs: Mapping[str, Array] | None = None,
    control: Control | None = None,
    *,
    entry: str | None = None,
    device: str | None = None,
    threads: int | None = None,
) -> Tuning:
    """The fastest recipe that is found in about `budget` seconds, starting from `recipe`.

    Once the first build is measured, cancelling returns the best so far. The control's time limit
    holds for each build and run. Its listener gets Trying, Tried, Tuning and Note events.
    """
    if not 0 < budget < float("inf"):
        raise InputError("The budget must be a positive number of seconds.")
    control, began = control or Control(), time.monotonic()
    trace = build(model, recipe, control)
    trace.raise_if_failed()
    workload = Workload.of(trace, inputs, control.emit, entry, threads)
    with scratch_folder() as folder:
        trials = Trials(trace, workload, device, control, Path(folder), began, inputs)
        confirming = min(_TO_CONFIRM * budget, _MOST_SECONDS_TO_CONFIRM)
        trials.deadline = budget - confirming - _SLACK_SECONDS
        search = _Search(trials, control)
        try:
            search.change_layers(_END_OF_LAYERS * budget)
            search.change_pipeline(_END_OF_THE_PIPELINE * budget, _MIN_EXPECTED_GAIN)
            # A small model has layers to choose for only once a change has given it microkernels.
            search.change_layers(_END_OF_THE_PIPELINE * budget)
            search.change_tiles()
            search.change_layers(trials.deadline)
            search.change_pipeline(trials.deadline, 0)
            trials.confirm(confirming)
        except Cancelled:
            return replace(trials.result, cancelled=True)
        return trials.result


@dataclass(frozen=True)
class _Winner:
    """`gain` is the share of all kernels' time that the candidate saves in the group's."""

    group: Group
    candidate: str
    gain: float


class _Search:
    def __init__(self, trials: Trials, control: Control) -> None:
        self._trials, self._control = trials, control
        self._tried: set[str] = set()
        self._layers = LayerSearch()
        self._tiles = TileSearch()
        self._screening = Screening(trials, control)

    def change_layers(self, until: float) -> None:
        has_more = True
        while has_more and self._screening.has_time(until, keeps_some=False):
            best = self._profiled_best()
            try:
                layers = Layers.of(best.trace, self._trials.screening_control())
            except ModelError as error:
                self._control.emit(Note(f"The layers are not tuned. {error}"))
                return
            if layers.choices:
                self._tried.add(ALTHOUGH_SMALL)
            winners, has_more = self._winning_candidates(best, layers, until)
            self._try_winners(winners)

    def _winning_candidates(
        self, best: Build, layers: Layers, until: float
    ) -> tuple[list[_Winner], bool]:
        """Each group's fastest, the largest gain first, and whether others are left to try."""
        seconds = layers.seconds(best.times, layers.nodes_of)
        total = sum(each.seconds for each in best.times)
        found: list[_Winner] = []
        has_more = True
        for _ in range(_ROUNDS_ALONE):
            has_time = self._screening.has_time(until, keeps_some=bool(found))
            steps = has_time and self._layers.next_steps(layers, best.times, best.trace.recipe)
            if not steps:
                has_more = False
                break
            for group, ratio in self._screening.layers(layers, steps).items():
                gain = (1 - ratio) * seconds_of(group, seconds) / total
                found.append(_Winner(group, steps[group], gain))
        winners: dict[Group, _Winner] = {}
        for winner in sorted(found, key=lambda each: -each.gain):
            winners.setdefault(winner.group, winner)
        return list(winners.values()), has_more

    def _try_winners(self, winners: list[_Winner]) -> None:
        """All at once, or else in halves: one may be wrong, or slow its neighbours down."""
        if not (winners and self._has_time()):
            return
        best = self._trials.best
        steps = {winner.group: winner.candidate for winner in winners}
        self._trials.run(with_candidates(best.trace.recipe, steps))
        if self._trials.best is not best or len(winners) == 1:
            return
        middle = len(winners) // 2
        for half in (winners[:middle], winners[middle:]):
            if sum(winner.gain for winner in half) >= _LEAST_VISIBLE_GAIN:
                self._try_winners(half)

    def change_pipeline(self, until: float, min_gain: float) -> None:
        while self._trials.clock < until and self._has_time():
            best = self._profiled_best()
            trace, control = best.trace, self._control.within(None)
            edited = plan(trace.model, trace.recipe, control)
            found = changes(edited, trace.recipe, best.times, _leaves_convolutions(trace), min_gain)
            if not (change := next((c for c in found if c.title not in self._tried), None)):
                return
            self._tried.add(change.title)
            self._trials.run(change)

    def change_tiles(self) -> None:
        has_more = True
        while has_more and self._has_time():
            best = self._profiled_best()
            winners, has_more = self._winners_alone(best)
            if winners:
                self._trials.run(with_steps(best.trace.recipe, winners))

    def _winners_alone(self, best: Build) -> tuple[dict[str, Tiles], bool]:
        """Sizes that make their kernels faster, and whether there are others left to try."""
        trials, current = self._trials, best.trace
        winners: dict[str, Tiles] = {}
        for _ in range(_ROUNDS_ALONE):
            steps = self._tiles.next_steps(kernels_of(current), best.times, current.recipe)
            if not steps or not self._screening.has_time(trials.deadline, keeps_some=bool(winners)):
                return winners, False
            current, faster = self._screening.tiles(current, steps)
            for name in faster:
                winners[name] = tuple((dict(winners.get(name, ())) | dict(steps[name])).items())
        return winners, True

    def _profiled_best(self) -> Build:
        best = self._trials.best
        with suppress(ModelError):
            best.times = best.times or self._trials.profile(best.trace, best.latency)
        Cache.default().trim(spare_since=time.time())
        return best

    def _has_time(self) -> bool:
        """A build that cannot finish is not begun. One that resumes late takes a third as long."""
        self._control.raise_if_cancelled()
        return self._trials.clock + self._trials.build_seconds / 3 < self._trials.deadline


def _leaves_convolutions(trace: Trace) -> bool:
    """Whether any reaches IREE's optimizations. If the cache has dropped the IR, one may."""
    changed = [r for r in trace.results if r.state is State.CHANGED and r.step.startswith("input/")]
    file = (changed[-1] if changed else trace.results[0]).after
    if not (file and file.exists()):
        return True
    text = file.read_bytes()
    return b"linalg.conv" in text or b"linalg.depthwise_conv" in text
