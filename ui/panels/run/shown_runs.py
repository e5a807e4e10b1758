"""The runs on the plots: those of the latest measurement, and earlier ones while there is room."""

import itertools
from dataclasses import dataclass

from passbench.engine.measuring.figures import Measurement, Series
from passbench.ui.widgets.theme import SERIES


@dataclass(frozen=True, eq=False)
class ShownRun:
    number: int
    colour: str
    series: Series
    measurement: Measurement
    subject: int

    @property
    def name(self) -> str:
        return f"{self.number}: {self.series.title}"


def with_measurement(runs: list[ShownRun], measurement: Measurement) -> list[ShownRun]:
    """The new runs come first."""
    first = max((run.number for run in runs), default=0) + 1
    kept = runs[: max(len(SERIES) - len(measurement.series), 0)]
    colours = itertools.cycle(c for c in SERIES if c not in {run.colour for run in kept})
    new = enumerate(measurement.series, first)
    return [*(ShownRun(n, next(colours), each, measurement, first) for n, each in new), *kept]
