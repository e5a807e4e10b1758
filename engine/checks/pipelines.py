"""Two builds of one model, side by side."""

from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path

from passbench.engine.checks.contrasts import (
    OneSided,
    OutputGap,
    gap_between,
    one_sided_kernels,
    one_sided_passes,
)
from passbench.engine.errors import InputError, ModelError
from passbench.engine.jobs.control import Control
from passbench.engine.kernels.listing import kernels_of
from passbench.engine.measuring.baselines import Baseline, build_baseline
from passbench.engine.measuring.contenders import Workload
from passbench.engine.measuring.figures import LatencyRatio
from passbench.engine.measuring.reports import rounded
from passbench.engine.measuring.rounds import measure
from passbench.engine.memory.footprints import (
    Footprint,
    change_of_peak,
    footprint_of,
    memory_rows,
    part_rows,
)
from passbench.engine.trace.groups import with_groups_opened
from passbench.engine.trace.op_history import passes_of
from passbench.engine.trace.results import State, StepResult, Trace

_SECONDS = 4
_MOVED = "in another place"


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
    starts with that step's IR, and goes on with each phase's. The `own_passes` and
    `own_kernels` are those that only one of the two has.
    """

    other: str
    parting: str
    places: tuple[IrPair, ...]
    kernels: tuple[int | None, ...]
    bytes: tuple[int | None, ...]
    p50_ms: tuple[float | None, ...] = (None, None)
    latency: LatencyRatio | None = None
    problem: str = ""
    own_passes: OneSided = ((), ())
    own_kernels: OneSided = ((), ())
    outputs: OutputGap | None = None
    memory: tuple[Footprint | None, ...] = (None, None)

    @property
    def phases(self) -> tuple[IrPair, ...]:
        return self.places[1:] if self.parting else self.places

    def rows(self) -> list[tuple[str, ...]]:
        return [
            ("Kernels", *("–" if count is None else str(count) for count in self.kernels)),
            ("Latency, p50 (ms)", *map(rounded, self.p50_ms)),
            *memory_rows(self.memory),
            ("File size (kB)", *(rounded(size and size / 1000) for size in self.bytes)),
            *part_rows(self.memory),
        ]

    def only_on_one_side(self) -> list[tuple[str, str, str]]:
        """Each is "Pass" or "Kernel", its name, and who has it. A moved pass is listed once."""
        rows: dict[tuple[str, str], str] = {}
        for kind, both in (("Pass", self.own_passes), ("Kernel", self.own_kernels)):
            for side, names in zip(("this pipeline", self.other), both, strict=True):
                rows |= {
                    (kind, n): _MOVED if (kind, n) in rows else f"only in {side}" for n in names
                }
        return [(kind, name, where) for (kind, name), where in rows.items()]

    def __str__(self) -> str:
        where = f"They part at {self.parting}." if self.parting else "Their IR never differs."
        speed = f"This pipeline's latency is {self.latency}." if self.latency else ""
        sentences = (where, speed, change_of_peak(*self.memory), str(self.outputs or ""))
        return " ".join(filter(None, (*sentences, self.problem)))


def compare_pipelines(
    ours: Trace, device: str | None, baseline: Baseline, workload: Workload, control: Control
) -> SideBySide:
    """Builds the baseline. If it does not compile or run, the rest is still compared."""
    theirs = build_baseline(baseline, ours.model, control.within(control.timeout))
    parting, first = _parting(ours, theirs, control)
    ends = [_phase_ends(trace) for trace in (ours, theirs)]
    phases = max((trace.pipeline.phases for trace in (ours, theirs)), key=len)
    both = SideBySide(
        baseline.title,
        parting,
        (*first, *(IrPair(p.title, ends[0].get(p.id), ends[1].get(p.id)) for p in phases)),
        tuple(len(kernels_of(trace)) if trace.module else None for trace in (ours, theirs)),
        tuple(trace.module.stat().st_size if trace.module else None for trace in (ours, theirs)),
        own_passes=one_sided_passes(ours, theirs),
        own_kernels=one_sided_kernels(ours, theirs),
        memory=tuple(
            footprint_of(trace, workload.entry.name, workload.arrays, control)
            for trace in (ours, theirs)
        ),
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
    gap = gap_between(*(series.warm_up.outputs for series in measured.series))
    return replace(both, p50_ms=times, latency=measured.against(measured.series[1]), outputs=gap)


def _parting(ours: Trace, theirs: Trace, control: Control) -> tuple[str, list[IrPair]]:
    """A group that is open in one is opened in the other, as is the one in which they part."""
    both = [ours, theirs]
    wanted = {step.id for each in both for step in each.pipeline.walk() if step.opened}
    while True:
        both = [with_groups_opened(each, wanted, control.quietly()) for each in both]
        parting, first = _first_difference(*both)
        if parting in wanted or all(g.id != parting for g in both[0].pipeline.closed_groups):
            return parting, first
        wanted.add(parting)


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
    return [r for r in passes_of(trace) if r.state is State.FAILED or r.before != r.after]


def _phase_ends(trace: Trace) -> dict[str, Path | None]:
    phases = {step.id: phase.id for phase in trace.pipeline.phases for step in phase.walk()}
    return {phases[result.step]: result.after for result in trace.results}
