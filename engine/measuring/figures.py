"""The figures of a measurement, which the window and the command line share."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from passbench.engine.machines.readings import GpuLoad, Turn, WarmUp
from passbench.engine.measuring.samples import Entered, Floats, Round

# Only the latest are kept, so that memory stays flat however long a measurement runs.
MOST_CALLS = 100_000
_MOST_ROUNDS = 1000
# Two processes that run the same module differ by about this much, in every round.
_PROCESS_NOISE = 0.02
# Student's t for 95%, by degrees of freedom from 1.
_T = (12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31)


def mean_with_interval(values: Floats) -> tuple[float, float, float]:
    """The geometric mean of two or more, and the ends of its 95% confidence interval."""
    logs, freedom = np.log(values), len(values) - 1
    t = _T[freedom - 1] if freedom <= len(_T) else 1.96 + 2.7 / freedom
    mean, margin = logs.mean(), t * logs.std(ddof=1) / math.sqrt(len(logs))
    return math.exp(mean), math.exp(mean - margin), math.exp(mean + margin)


@dataclass(frozen=True)
class LatencyRatio:
    """A latency over another, with its 95% confidence interval."""

    ratio: float
    low: float
    high: float

    @staticmethod
    def of(ours: Floats, theirs: Floats) -> "LatencyRatio":
        """From the medians of two or more rounds."""
        return LatencyRatio(*mean_with_interval(ours / theirs))

    @property
    def is_noise(self) -> bool:
        return self.low <= 1 <= self.high or abs(self.ratio - 1) < _PROCESS_NOISE

    @property
    def verdict(self) -> str:
        if self.is_noise:
            return "noise"
        return "faster" if self.ratio < 1 else "slower"

    @property
    def interval(self) -> str:
        return f"{self.ratio:.2f}x ({self.low:.2f} to {self.high:.2f})"

    def __str__(self) -> str:
        return f"{self.interval}, {'within noise' if self.is_noise else self.verdict}"


@dataclass(frozen=True)
class Sample:
    """A turn, without its calls."""

    start: float
    median: float
    transfer: float | None
    cpu: float
    memory: int
    gpu: GpuLoad | str


class Series:
    """One contender's calls: `times` into the measurement, and `latencies`, both in seconds."""

    def __init__(self, title: str, warm_up: WarmUp) -> None:
        self.title, self.warm_up = title, warm_up
        self.calls = 0
        self.times: Floats = np.empty(0)
        self.latencies: Floats = np.empty(0)
        self.samples: deque[Sample] = deque(maxlen=_MOST_ROUNDS)

    def add(self, start: float, turn: Turn) -> None:
        self.calls += len(turn.latencies)
        self.times = np.append(self.times, start + np.cumsum(turn.latencies))[-MOST_CALLS:]
        self.latencies = np.append(self.latencies, turn.latencies)[-MOST_CALLS:]
        median = float(np.median(turn.latencies))
        self.samples.append(Sample(start, median, turn.transfer, turn.cpu, turn.memory, turn.gpu))

    @property
    def percentiles(self) -> list[float]:
        """p50, p95 and p99."""
        return [float(each) for each in np.percentile(self.latencies, (50, 95, 99))]

    @property
    def throughput(self) -> float:
        """Calls a second, one after another."""
        return float(1 / self.latencies.mean())

    @property
    def transfer(self) -> float | None:
        times = [each.transfer for each in self.samples if each.transfer is not None]
        return float(np.median(times)) if times else None


class Measurement:
    """The first series is the subject, which is compared with each of the others."""

    def __init__(self, entered: Entered) -> None:
        self.series = [Series(*each) for each in zip(entered.titles, entered.warm_ups, strict=True)]
        self.rounds = 0

    @property
    def seconds(self) -> float:
        return max(float(each.times[-1]) for each in self.series) if self.rounds else 0.0

    def add(self, round: Round) -> None:
        self.rounds += 1
        for series, start, turn in zip(self.series, round.starts, round.turns, strict=True):
            series.add(start, turn)

    def against(self, other: Series) -> LatencyRatio | None:
        """The subject's latency over that of `other`."""
        if self.rounds < 2 or other is self.series[0]:
            return None
        ours = np.array([sample.median for sample in self.series[0].samples])
        theirs = np.array([sample.median for sample in other.samples])
        return LatencyRatio.of(ours, theirs)
