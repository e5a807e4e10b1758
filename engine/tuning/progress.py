"""The events of a search, and its result."""

from dataclasses import dataclass

from passbench.engine.measuring.figures import LatencyRatio
from passbench.engine.pipeline.recipe import Recipe


@dataclass(frozen=True)
class Gain:
    """A change that was kept, and the latency with it over the latency before it."""

    title: str
    comparison: LatencyRatio
    details: tuple[str, ...] = ()

    def __str__(self) -> str:
        ratio, low, high = self.comparison.ratio, self.comparison.low, self.comparison.high
        return f"{1 - ratio:.0%} less time ({1 - high:.0%} to {1 - low:.0%})"


@dataclass(frozen=True)
class Tuning:
    """The best recipe so far. It is also an event, at the start and after each gain.

    `confirmed` is its latency over that of the starting recipe, measured afresh at the end, and
    `against_source` the same over that of the framework `source`. A cancelled search has neither.
    `tried_alone` counts the tile sizes that were timed in their kernel alone, and
    `tried_in_layers` the candidates that were timed for a layer.
    """

    recipe: Recipe
    gains: tuple[Gain, ...] = ()
    tried: int = 0
    cancelled: bool = False
    confirmed: LatencyRatio | None = None
    against_source: LatencyRatio | None = None
    source: str = ""
    tried_alone: int = 0
    tried_in_layers: int = 0

    def __str__(self) -> str:
        tried = self._counts()
        if self.confirmed:
            text = f"After {tried}, the latency is {self.confirmed.interval} of what it was"
            text += ", which is within noise." if self.confirmed.is_noise else "."
        elif self.gains:
            text = f"Stopped after {tried}. The best so far was not measured again."
        else:
            text = f"Nothing was faster than the start, among {tried}."
        if self.against_source:
            text += f" Against {self.source}: {self.against_source}."
        return text

    def _counts(self) -> str:
        counts = [_counted(self.tried, "candidate")]
        if self.tried_in_layers:
            counts.append(f"{_counted(self.tried_in_layers, 'choice')} for layers")
        if self.tried_alone:
            counts.append(_counted(self.tried_alone, "tile size"))
        *others, last = counts
        return f"{', '.join(others)} and {last}" if others else last


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


@dataclass(frozen=True)
class Trying:
    """An event: what the search is doing, `seconds` after its start."""

    title: str
    seconds: float


@dataclass(frozen=True)
class Tried:
    """An event. `latency` is in seconds, and None for a candidate that did not get to be timed.

    It is scaled to the machine's speed at the start, so that all candidates compare.
    """

    title: str
    seconds: float
    outcome: str
    latency: float | None = None
    kept: bool = False
