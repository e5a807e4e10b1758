"""The search: first changes to the whole pipeline, then the slowest kernels' tile sizes."""

import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from passbench.engine.errors import Cancelled, InputError
from passbench.engine.jobs.control import Control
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
from passbench.engine.tuning.changes import changes
from passbench.engine.tuning.progress import Tuning
from passbench.engine.tuning.tile_sizes import TileSearch, with_steps
from passbench.engine.tuning.trials import Build, Trials

# Shares of the budget. What the tile sizes leave unused goes back to the other changes.
_FOR_THE_PIPELINE, _TO_CONFIRM = 0.55, 0.08
_MOST_SECONDS_TO_CONFIRM = 12.0
# A change that stands to gain less of the time than this waits until the tile sizes are done.
_MIN_EXPECTED_GAIN = 0.004
# Starting the processes of the last measurement.
_SLACK_SECONDS = 3.0
# After this many rounds of tile sizes, those that won alone are tried in the whole model.
_ROUNDS_ALONE = 4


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
            search.change_pipeline(_FOR_THE_PIPELINE * budget, _MIN_EXPECTED_GAIN)
            search.change_tiles()
            search.change_pipeline(trials.deadline, 0)
            trials.confirm(confirming)
        except Cancelled:
            return replace(trials.result, cancelled=True)
        return trials.result


class _Search:
    def __init__(self, trials: Trials, control: Control) -> None:
        self._trials, self._control = trials, control
        self._tried: set[str] = set()
        self._tiles = TileSearch()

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
            if not steps or not trials.has_time_to_screen(keeps_some=bool(winners)):
                return winners, False
            current, faster = trials.screen(current, steps)
            for name in faster:
                winners[name] = tuple((dict(winners.get(name, ())) | dict(steps[name])).items())
        return winners, True

    def _profiled_best(self) -> Build:
        best = self._trials.best
        best.times = best.times or self._trials.times_of(best)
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
