"""Builds, checks and times candidates against the best build so far."""

import shutil
import time
from collections.abc import Mapping
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from passbench.engine.errors import Cancelled, MachineError, ModelError, PassbenchError
from passbench.engine.frontends.registry import framework_of
from passbench.engine.jobs.control import Control, Note
from passbench.engine.kernels.kernel_times import KernelTime, profile
from passbench.engine.machines.machine import ModuleCall
from passbench.engine.measuring.contenders import LoadedContender, Workload
from passbench.engine.measuring.figures import LatencyRatio, Measurement
from passbench.engine.measuring.rounds import measure_until
from passbench.engine.model.arrays import Array
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.storage.files import digest_of
from passbench.engine.trace.building import attempt
from passbench.engine.trace.results import Trace
from passbench.engine.tuning.candidate_check import CandidateCheck
from passbench.engine.tuning.changes import Change
from passbench.engine.tuning.progress import Gain, Tried, Trying, Tuning

_TURN_SECONDS = 0.06
COMPARISON_SECONDS = 6.0
# A slower candidate may be rejected after fewer rounds than it takes to accept a faster one.
_ROUNDS_TO_LOSE, _ROUNDS_TO_WIN = 4, 8
# A comparison ends early once the ratio's confidence interval lies below the first or above the
# second. The first leaves a margin, since testing after every round finds chance wins too often.
SURE_WIN, _SURE_LOSS = 0.97, 0.985
# A candidate that takes this many times as long as the first, and then some, has timed out.
_TIMEOUT_FACTOR, _GRACE_SECONDS = 5, 20.0


@dataclass
class Build:
    """Its files are copies, which the cache cannot drop. `latency` is as in Tried."""

    trace: Trace
    latency: float
    times: list[KernelTime] = field(default_factory=list)


class Trials:
    """No candidate's work goes on past `deadline`, a time in seconds since `began`."""

    def __init__(
        self,
        trace: Trace,
        workload: Workload,
        device: str | None,
        control: Control,
        folder: Path,
        began: float,
        inputs: Mapping[str, Array] | None = None,
    ) -> None:
        self.result, self.deadline = Tuning(trace.recipe), float("inf")
        self._workload, self._device, self._control = workload, device, control
        self._folder, self._began = folder, began
        self._seen = {digest_of(trace.compiled_module())}
        self.build_seconds = trace.seconds
        self.start = self.best = Build(self._copied(trace), 0.0)
        with closing(self._load(self.start.trace, control)) as contender:
            warm_up = contender.warm_up
            self.start.latency = self._measure([contender], 0.5).series[0].percentiles[0]
        self._run_limit = _TIMEOUT_FACTOR * (warm_up.load + warm_up.first_call) + _GRACE_SECONDS
        self._check = CandidateCheck(self.start.trace, workload, inputs, device)
        for note in self._check.begin(control.within(_TIMEOUT_FACTOR * self._run_limit)):
            control.emit(Note(note))
        control.emit(Tried("The start", self.clock, "to beat", self.start.latency, kept=True))
        control.emit(self.result)

    @property
    def clock(self) -> float:
        return time.monotonic() - self._began

    def call_of(self, trace: Trace) -> ModuleCall:
        return self._workload.call(trace, self._device)

    def screening_control(self) -> Control:
        return self._within(_TIMEOUT_FACTOR * self.build_seconds + 2 * self._run_limit)

    def profile(self, trace: Trace, latency: float | None) -> list[KernelTime]:
        return profile(trace, self.call_of(trace), latency, self.screening_control())

    def compiled(self, recipe: Recipe) -> Trace:
        control = self._within(_TIMEOUT_FACTOR * self.build_seconds + _GRACE_SECONDS)
        trace = attempt(self.start.trace.model, recipe, control)
        if failure := trace.failure:
            nodes = (each.node for each in failure.diagnostics if each.severity == "error")
            where = next((f" at '{node}'" for node in nodes if node), "")
            raise ModelError(f"does not compile{where}: {failure.error}")
        return trace

    def outcome_of(self, error: PassbenchError) -> str:
        return "out of time" if self.clock >= self.deadline else str(error)

    def run(self, change: Change) -> Build | None:
        """The candidate's build, if it is right. It becomes the best if it is clearly faster."""
        self._control.emit(Trying(change.title, self.clock))
        self.result = replace(self.result, tried=self.result.tried + 1)
        self._delete_rejected_modules()
        try:
            trace = self._built(change)
            self._check.require_match(trace, self._within(_TIMEOUT_FACTOR * self._run_limit))
            comparison = self._compare_with_best(trace)
        except (Cancelled, MachineError):
            raise
        except PassbenchError as error:
            self._control.emit(Tried(change.title, self.clock, self.outcome_of(error)))
            return None
        build = Build(trace, self.best.latency * comparison.ratio)
        kept = comparison.verdict == "faster"
        self._control.emit(Tried(change.title, self.clock, str(comparison), build.latency, kept))
        if kept:
            gains = (*self.result.gains, Gain(change.title, comparison, change.details))
            self.best, self.result = build, replace(self.result, recipe=change.recipe, gains=gains)
            self._control.emit(self.result)
        return build

    def confirm(self, seconds: float) -> None:
        """Measure the winner in new processes: it may owe its win to luck, among so many."""
        self._control.emit(Trying("Measuring the winner again", self.clock))
        builds = [self.best, *([self.start] if self.result.gains else [])]
        with ExitStack() as stack:
            contenders = [
                stack.enter_context(closing(self._load(b.trace, self._control))) for b in builds
            ]
            if framework_of(self.start.trace.model):
                with suppress(ModelError):
                    source = self._workload.source(self.start.trace, self._device, self._control)
                    contender = LoadedContender(source, self._control)
                    contenders.append(stack.enter_context(closing(contender)))
            measured = self._measure(contenders, seconds, _ROUNDS_TO_LOSE)
        confirmed = measured.against(measured.series[1]) if self.result.gains else None
        if confirmed and confirmed.ratio >= 1:
            note = (
                f"Measured again, the winner was no faster: {confirmed}. Its changes are dropped."
            )
            self._control.emit(Note(note))
            self.result = replace(self.result, recipe=self.start.trace.recipe, gains=())
            return
        ratio = measured.against(measured.series[-1]) if len(contenders) > len(builds) else None
        self.result = replace(
            self.result,
            confirmed=confirmed,
            against_source=ratio,
            source=contenders[-1].title if ratio else "",
        )

    def _built(self, change: Change) -> Trace:
        trace = self.compiled(change.recipe)
        if (digest := digest_of(trace.compiled_module())) in self._seen:
            raise ModelError("the same code as an earlier build")
        self._seen.add(digest)
        return self._copied(trace)

    def _compare_with_best(self, trace: Trace) -> LatencyRatio:
        with (
            closing(self._load(trace, self._within(self._run_limit))) as candidate,
            # A new process each time, so that no lucky layout of memory favours the best for good.
            closing(self._load(self.best.trace, self._within(self._run_limit))) as best,
        ):
            seconds = min(COMPARISON_SECONDS, self.deadline - self.clock)
            measured = self._measure([candidate, best], seconds, _ROUNDS_TO_LOSE, early=True)
        comparison = measured.against(measured.series[1])
        assert comparison
        return comparison

    def _measure(
        self,
        contenders: list[LoadedContender],
        seconds: float,
        fewest: int = 1,
        early: bool = False,
    ) -> Measurement:
        """At least `fewest` rounds. With `early`, only until it is plain who is faster."""

        def is_over(measured: Measurement) -> bool:
            over = measured.seconds >= seconds or (early and _is_decided(measured))
            return over and measured.rounds >= fewest

        return measure_until(contenders, is_over, self._control.quietly(), _TURN_SECONDS)

    def _load(self, trace: Trace, control: Control) -> LoadedContender:
        return LoadedContender(
            self._workload.compiled("the candidate", trace, self._device), control
        )

    def _within(self, seconds: float) -> Control:
        limits = (seconds, self._control.timeout or seconds, max(self.deadline - self.clock, 0))
        return self._control.within(min(limits))

    def _copied(self, trace: Trace) -> Trace:
        copy = shutil.copy(trace.compiled_module(), self._folder / f"{len(self._seen)}.vmfb")
        return replace(trace, module=Path(copy))

    def _delete_rejected_modules(self) -> None:
        for file in set(self._folder.iterdir()) - {self.start.trace.module, self.best.trace.module}:
            file.unlink()


def _is_decided(measured: Measurement) -> bool:
    comparison = measured.against(measured.series[1])
    if comparison is None:
        return False
    won = comparison.high < SURE_WIN and measured.rounds >= _ROUNDS_TO_WIN
    return won or comparison.low > _SURE_LOSS
