"""Runs case after case, and reduces and saves each new fault."""

import itertools
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from passbench.engine.errors import Cancelled, InputError
from passbench.engine.extras import require
from passbench.engine.fuzzing.added_passes import check_pass_files, require_applied
from passbench.engine.fuzzing.findings import (
    PIPELINE,
    Finding,
    Tally,
    file_stem,
    save_report,
    set_earlier_run_aside,
)
from passbench.engine.fuzzing.formats import FORMATS
from passbench.engine.fuzzing.in_worker import tasks
from passbench.engine.fuzzing.judging import Judge, Kind, inputs_of
from passbench.engine.fuzzing.programs import Program
from passbench.engine.fuzzing.reduction import Reduction
from passbench.engine.fuzzing.source import Source
from passbench.engine.jobs.control import Control, Note, Progress
from passbench.engine.jobs.nursery import Nursery, nurseries_of
from passbench.engine.jobs.processes import starting_with
from passbench.engine.jobs.worker import WorkerDied
from passbench.engine.model.arrays import by_position, save_arrays
from passbench.engine.optimizer.registry import CANDIDATES, GPU_CANDIDATES
from passbench.engine.pipeline.file import save_recipe
from passbench.engine.pipeline.flags import target_of
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.storage.cache import Cache
from passbench.engine.storage.files import make_folder
from passbench.engine.storage.leftovers import scratch_folder
from passbench.engine.trace.results import NO_MODULE

# The cases of one round, which share two compiles: one with microkernels, and one without.
_ROUND = 32
_SPOILS_AFTER = 3
# Further faults are counted but not saved, so that a night's run cannot fill a disk.
_MOST_FINDINGS = 500
# For one worker. The models are small, so one that needs more has run away.
_MOST_BYTES = 4 << 30
_WATCH_SECONDS = 0.05


@dataclass(frozen=True)
class Campaign:
    """`count` cases in all, or as many as fit in `budget` seconds. With neither, it runs on.

    Each of the `formats` takes its seeds from `seed` on. With none, all that are installed do.
    """

    formats: tuple[str, ...] = ()
    seed: int = 0
    count: int | None = None
    budget: float | None = None


def fuzz(
    campaign: Campaign,
    recipe: Recipe,
    folder: Path,
    control: Control | None = None,
    *,
    device: str | None = None,
) -> Tally:
    """Cancelling returns what has been found. The listener gets Tally and Progress events."""
    formats = formats_of(campaign)
    control = control or Control()
    if recipe.passes is not None:
        raise InputError(NO_MODULE)
    recipe = for_any_model(recipe)
    check_pass_files(recipe)
    make_folder(folder)
    set_earlier_run_aside(folder)
    save_recipe(recipe, folder / PIPELINE)
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(scratch_folder()))
        timed = stack.enter_context(_with_budget(control, campaign.budget))
        fuzzer = _Fuzzer(folder, recipe, control)
        nurseries: dict[str, list[Nursery]] = {}
        with suppress(Cancelled):
            for name, seeds in _rounds(formats, campaign):
                if name not in fuzzer.judges:
                    format = FORMATS[name]
                    source = stack.enter_context(closing(Source(format, timed)))
                    started = nurseries_of(format.preloaded, timed.within(None), recipe.compiler)
                    nurseries[name] = stack.enter_context(started)
                    fuzzer.judges[name] = Judge(source, recipe, device, scratch, timed)
                    with starting_with(nurseries[name]):
                        fuzzer.judges[name].check_recipe()
                with starting_with(nurseries[name]):
                    fuzzer.run_round(fuzzer.judges[name], seeds)
                if name == formats[-1]:
                    require_applied(recipe, fuzzer.judges.values())
        return fuzzer.report(cancelled=control.cancelled)


def for_any_model(recipe: Recipe) -> Recipe:
    """Without what is about the model that it was made for."""
    return replace(recipe, dims=(), values=(), full_precision=(), isolated=())


def formats_of(campaign: Campaign) -> list[str]:
    for name in campaign.formats:
        if name not in FORMATS:
            raise InputError(f"Models are generated from {', '.join(FORMATS)}, not from '{name}'.")
        for library in FORMATS[name].libraries:
            require(library, f"Generating {FORMATS[name].title} models")
    installed = [name for name, format in FORMATS.items() if format.is_installed]
    return list(dict.fromkeys(campaign.formats)) or installed


@contextmanager
def _with_budget(control: Control, seconds: float | None) -> Iterator[Control]:
    """A control that is cancelled with this one, and also once the seconds have passed."""
    timed = Control(timeout=control.timeout, memory_limit=min(control.memory_limit, _MOST_BYTES))
    budget, ended = control.within(seconds), threading.Event()

    def watch() -> None:
        while not (budget.cancelled or budget.expired or ended.wait(_WATCH_SECONDS)):
            pass
        timed.cancel()

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield timed
    finally:
        ended.set()


def _rounds(formats: Sequence[str], campaign: Campaign) -> Iterator[tuple[str, range]]:
    """The formats take turns, and share a `count` evenly."""
    for start in itertools.count(0, _ROUND):
        rounds = []
        for place, format in enumerate(formats):
            share = start + _ROUND
            if campaign.count is not None:
                share = min(share, len(range(place, campaign.count, len(formats))))
            if share > start:
                rounds.append((format, range(campaign.seed + start, campaign.seed + share)))
        if not rounds:
            return
        yield from rounds


class _Fuzzer:
    def __init__(self, folder: Path, recipe: Recipe, control: Control) -> None:
        self._candidates = CANDIDATES if target_of(recipe).is_cpu else GPU_CANDIDATES
        self.judges: dict[str, Judge] = {}
        self._folder, self._control = folder, control
        self._counts: Counter[Kind] = Counter()
        self._skipped = 0
        self._told: set[str] = set()
        self._findings: dict[object, Finding] = {}
        self._drawn: dict[str, set[str]] = defaultdict(set)

    def run_round(self, judge: Judge, seeds: range) -> None:
        """If it is cancelled, its faults are saved as far as they have been reduced."""
        started = time.time()
        programs = list(self._grown(judge.source, seeds))
        pending: list[Reduction] = []
        try:
            for batch in self._batches(judge.source.format.name, programs):
                self._judge(judge, batch, pending)
            # The gravest come first.
            pending.sort(key=lambda each: -list(Kind).index(each.outcome.kind))
            while pending:
                self._reduce(judge, pending[0])
                self._record(judge, pending.pop(0))
        finally:
            for reduction in pending:
                self._record(judge, reduction)
        for note in judge.unapplied - self._told:
            self._control.emit(Note(f"For {judge.source.format.title}: {note}"))
        self._told |= judge.unapplied
        self.report()
        Cache.default().trim(spare_since=started)

    def report(self, cancelled: bool = False) -> Tally:
        never = {
            format: [op for op in judge.source.ops if op not in self._drawn[format]]
            for format, judge in self.judges.items()
        }
        run = {each for judge in self.judges.values() for each in judge.microkernels}
        every = ((kind, name) for kind, names in self._candidates.items() for name in names)
        never["microkernels"] = [" ".join(each) for each in every if each not in run]
        tally = replace(self._tally(), never_drawn=never, cancelled=cancelled)
        save_report(tally, self._folder)
        return tally

    def _grown(self, source: Source, seeds: range) -> Iterator[Program]:
        format = source.format.name
        self._say(f"Generating {source.format.title} models")
        for seed in seeds:
            try:
                program = source.ask(tasks.grow, seed)
            except WorkerDied:
                # The framework itself has crashed on a guess.
                self._skipped += 1
                continue
            self._drawn[format].update(program.ops)
            yield program

    def _batches(self, format: str, programs: Sequence[Program]) -> list[list[Program]]:
        """A case with an op that often fails a build goes alone, and spoils no shared compile."""
        spoilers = {
            each.ops[0]
            for each in self._findings.values()
            if each.format == format and len(each.ops) == 1
            if each.kind is not Kind.WRONG and each.count >= _SPOILS_AFTER
        }
        alone = [[each] for each in programs if spoilers.intersection(each.ops)]
        shared = [each for each in programs if spoilers.isdisjoint(each.ops)]
        light = [each for each in shared if not each.is_heavy]
        heavy = [each for each in shared if each.is_heavy]
        return [batch for batch in (light, heavy, *alone) if batch]

    def _judge(self, judge: Judge, batch: list[Program], faulty: list[Reduction]) -> None:
        self._say(f"Building {len(batch)} {judge.source.format.title} models")
        for program, outcome in judge.outcomes(batch):
            self._counts[outcome.kind] += 1
            if outcome.kind is not Kind.RIGHT:
                faulty.append(Reduction(judge, program, outcome))
            self._control.emit(self._tally())

    def _reduce(self, judge: Judge, reduction: Reduction) -> None:
        """Only as far as it takes to see that it is a duplicate."""
        format = judge.source.format
        self._say(f"Reducing the {format.title} model of seed {reduction.program.seed}")
        for step in (reduction.drop_nodes, reduction.shrink_tensors, reduction.leave_alone):
            if self._key_of(format.name, reduction) not in self._findings:
                step()
        reduction.is_finished = True

    def _record(self, judge: Judge, reduction: Reduction) -> None:
        key = self._key_of(judge.source.format.name, reduction)
        if known := self._findings.get(key):
            self._findings[key] = replace(known, count=known.count + 1)
        elif len(self._findings) < _MOST_FINDINGS:
            self._findings[key] = self._saved(judge, reduction)
        self._control.emit(self._tally())

    def _key_of(self, format: str, reduction: Reduction) -> object:
        """Equal for duplicates. An op that has this fault by itself is taken to be the cause."""
        fault = format, reduction.outcome.kind, reduction.outcome.signature
        ops = reduction.program.ops
        alone = (key for op in ops if (key := (*fault, frozenset([op]))) in self._findings)
        return next(alone, (*fault, frozenset(ops)))

    def _saved(self, judge: Judge, reduction: Reduction) -> Finding:
        format, program, outcome = judge.source.format, reduction.program, reduction.outcome
        # Until a wrong case has been tried alone, nothing says that it needs its company.
        is_untried = outcome.kind is Kind.WRONG and not reduction.is_finished
        programs = outcome.company if outcome.company and not is_untried else [program]
        stem = file_stem(outcome.kind, format.name, program.seed, program.ops)
        model, inputs = f"{stem}{format.suffix}", f"{stem}.inputs.npz"
        with judge.source.despite_cancelling():
            whole = judge.write(programs, self._folder / model)
        save_arrays(by_position(inputs_of(whole, outcome.run)), self._folder / inputs)
        origin = format.name, program.seed, program.ops
        return Finding(
            outcome.kind, outcome.summary, *origin, model, inputs, reduced=reduction.is_finished
        )

    def _tally(self) -> Tally:
        return Tally(self._counts.copy(), tuple(self._findings.values()), self._skipped)

    def _say(self, title: str) -> None:
        self._control.emit(Progress(title))
