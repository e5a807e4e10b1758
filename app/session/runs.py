"""The runs on the plots, and the latest outputs."""

import copy
import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from passbench.app.session.observers import Event, Value
from passbench.engine.measuring.figures import Measurement, Series
from passbench.engine.measuring.reports import save_calls
from passbench.engine.measuring.samples import Round
from passbench.engine.model.arrays import Array
from passbench.engine.trace.results import Trace

# The plots have a colour for each.
_MOST_RUNS = 6


@dataclass(frozen=True, eq=False)
class ShownRun:
    """`colour` is an index. `subject` is the number of the run that this one is compared with."""

    number: int
    colour: int
    series: Series
    measurement: Measurement
    subject: int

    @property
    def name(self) -> str:
        return f"{self.number}: {self.series.title}"

    def snapshot(self) -> "ShownRun":
        """A copy that later rounds leave alone, for another thread to read."""
        measurement = copy.copy(self.measurement)
        measurement.series = [copy.copy(each) for each in measurement.series]
        for each in measurement.series:
            each.samples = each.samples.copy()
        series = measurement.series[self.measurement.series.index(self.series)]
        return replace(self, series=series, measurement=measurement)


class Runs:
    """`shown` has the latest measurement's runs first, and earlier ones while there is room.

    `awaited` comes when a measurement is started, `replaced` when `shown` has other runs, and
    `changed` also when they have more calls. `outputs_of` is the build that gave the outputs.
    """

    def __init__(self) -> None:
        self.shown: list[ShownRun] = []
        self.latest: Measurement | None = None
        self.outputs: dict[str, Array] = {}
        self.outputs_of: Trace | None = None
        self.paused = Value(False)
        # The user has chosen Run, which may yet have to wait for the build.
        self.requested: Event[()] = Event()
        self.awaited: Event[()] = Event()
        self.replaced: Event[()] = Event()
        self.changed: Event[()] = Event()
        self.outputs_changed: Event[()] = Event()

    @property
    def has_data(self) -> bool:
        return any(run.series.calls for run in self.shown)

    def data_writer(self) -> Callable[[Path], None]:
        return partial(save_calls, [(run.name, run.snapshot().series) for run in self.shown])

    def await_measurement(self) -> None:
        self.latest = None
        self.awaited.emit()

    def begin(self, measurement: Measurement, outputs: dict[str, Array], build: Trace) -> None:
        earlier = [run for run in self.shown if run.series.calls]
        first = max((run.number for run in earlier), default=0) + 1
        kept = earlier[: max(_MOST_RUNS - len(measurement.series), 0)]
        taken = {run.colour for run in kept}
        colours = itertools.cycle(n for n in range(_MOST_RUNS) if n not in taken)
        new = [
            ShownRun(number, next(colours), series, measurement, first)
            for number, series in enumerate(measurement.series, first)
        ]
        self.latest = measurement
        self.outputs = outputs
        self.outputs_of = build
        self._show([*new, *kept])
        self.outputs_changed.emit()

    def add(self, round: Round) -> None:
        if self.latest:
            self.latest.add(round)
            self.changed.emit()

    def clear(self) -> None:
        self._show([])

    def _show(self, runs: list[ShownRun]) -> None:
        self.shown = runs
        self.replaced.emit()
        self.changed.emit()
