"""Two builds of one model, side by side."""

from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path

from passbench.engine.errors import InputError, ModelError
from passbench.engine.jobs.control import Control
from passbench.engine.kernels.listing import kernels_of
from passbench.engine.measuring.baselines import Baseline, build_baseline
from passbench.engine.measuring.contenders import Workload
from passbench.engine.measuring.figures import Comparison
from passbench.engine.measuring.reports import rounded
from passbench.engine.measuring.rounds import measure
from passbench.engine.trace.results import State, StepResult, Trace

_SECONDS = 4


@dataclass(frozen=True)
class IrPair:
    """The IR of both builds at one place. A build that does not get there has None."""

    title: str
    ours: Path | None
    theirs: Path | None


@dataclass(frozen=True)
class SideBySide:
    """Each pair has ours first. What a failed build or run does not give is None.

    `parting` is the id of the first step after which the IR differs, or empty if none is. `places`
    starts with that step's IR, and goes on with each phase's.
    """

    other: str
    parting: str
    places: tuple[IrPair, ...]
    kernels: tuple[int | None, ...]
    bytes: tuple[int | None, ...]
    p50_ms: tuple[float | None, ...] = (None, None)
    latency: Comparison | None = None
    problem: str = ""

    @property
    def phases(self) -> tuple[IrPair, ...]:
        return self.places[1:] if self.parting else self.places

    def rows(self) -> list[tuple[str, ...]]:
        return [
            ("Kernels", *("–" if count is None else str(count) for count in self.kernels)),
            ("File size (kB)", *(rounded(size and size / 1000) for size in self.bytes)),
            ("Latency, p50 (ms)", *map(rounded, self.p50_ms)),
        ]

    def __str__(self) -> str:
        where = f"They part at {self.parting}." if self.parting else "Their IR never differs."
        speed = f"This pipeline's latency is {self.latency}." if self.latency else ""
        return " ".join(filter(None, (where, speed, self.problem)))


def compare_pipelines(
    ours: Trace, device: str | None, baseline: Baseline, workload: Workload, control: Control
) -> SideBySide:
    """Builds the baseline. If it does not compile or run, the rest is still compared."""
    theirs = build_baseline(baseline, ours.model, control.within(control.timeout))
    parting, first = _first_difference(ours, theirs)
    ends = [_phase_ends(trace) for trace in (ours, theirs)]
    phases = max((trace.pipeline.phases for trace in (ours, theirs)), key=len)
    both = SideBySide(
        baseline.title,
        parting,
        (*first, *(IrPair(p.title, ends[0].get(p.id), ends[1].get(p.id)) for p in phases)),
        tuple(len(kernels_of(trace)) if trace.module else None for trace in (ours, theirs)),
        tuple(trace.module.stat().st_size if trace.module else None for trace in (ours, theirs)),
    )
    try:
        theirs.raise_if_failed(f"{baseline.title}: ")
        contenders = [
            workload.compiled("This pipeline", ours, device),
            workload.compiled(baseline.title, theirs, baseline.device),
        ]
        measured = measure(contenders, _SECONDS, control)
    except (InputError, ModelError) as error:
        return replace(both, problem=str(error))
    times = tuple(1000 * series.percentiles[0] for series in measured.series)
    return replace(both, p50_ms=times, latency=measured.against(measured.series[1]))


def _first_difference(ours: Trace, theirs: Trace) -> tuple[str, list[IrPair]]:
    """Steps that change nothing do not part two pipelines, wherever they stand."""
    before = None
    for a, b in zip_longest(_changes(ours), _changes(theirs)):
        if a and b and (a.after, a.state) == (b.after, b.state):
            before = a.after
            continue
        # If only one of them changes the IR at this point, the other's next change comes later.
        if a and b and a.step != b.step:
            order = {result.step: n for n, result in enumerate(theirs.results)}
            ours_first = a.step not in order or order[a.step] < order[b.step]
            a, b = (a, None) if ours_first else (None, b)
        step = a.step if a else b.step
        title = f"Where they part: {step.rpartition('/')[2]}"
        return step, [IrPair(title, a.after if a else before, b.after if b else before)]
    return "", []


def _changes(trace: Trace) -> list[StepResult]:
    loops = {step.id for step in trace.pipeline.walk() if step.body is not None}
    notable = (r for r in trace.results if r.state is State.FAILED or r.before != r.after)
    return [result for result in notable if result.step not in loops]


def _phase_ends(trace: Trace) -> dict[str, Path | None]:
    phases = {step.id: phase.id for phase in trace.pipeline.phases for step in phase.walk()}
    return {phases[result.step]: result.after for result in trace.results}
