"""Builds many programs as one model, and finds out which of them are to blame for a fault."""

import enum
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from passbench.engine.checks.check import check_against
from passbench.engine.checks.difference import Difference
from passbench.engine.checks.faults import RUN, Fault
from passbench.engine.checks.references import Reference
from passbench.engine.checks.rounded_weights import references_of
from passbench.engine.checks.tolerances import Tolerance
from passbench.engine.checks.verdict import Check
from passbench.engine.errors import InputError, InternalError, ModelError, WrongMachine, first_line
from passbench.engine.frontends.opening import open_model
from passbench.engine.fuzzing.in_worker import tasks
from passbench.engine.fuzzing.programs import RUNS, Program, case_name
from passbench.engine.fuzzing.source import EagerReference, Source
from passbench.engine.jobs.control import Control
from passbench.engine.model.arrays import Array, by_position
from passbench.engine.model.model import Model
from passbench.engine.pipeline.recipe import Edit, Recipe
from passbench.engine.planner.planning import plan
from passbench.engine.trace.building import attempt, build
from passbench.engine.trace.remedies import remedy_for
from passbench.engine.trace.results import Trace

_BUILD_SECONDS, _RUN_SECONDS = 600, 60
_CASE_NUMBER = re.compile(rf"(?<![a-z]){case_name(0).removesuffix('0')}(\d+)")


class Kind(enum.StrEnum):
    """The gravest is the last."""

    RIGHT = "right"
    REFUSED = "refused"
    FELL_BACK = "fell_back"
    CRASHED = "crashed"
    WRONG = "wrong"


@dataclass(frozen=True)
class Outcome:
    """Faults with one `signature` are likely the same. `run` is the one that shows it.

    `company` has the programs of a model that shows it, where the program alone does not. `step` is
    the one that fails, if the fault is in the build.
    """

    kind: Kind
    summary: str = ""
    signature: str = ""
    run: int = 0
    company: tuple[Program, ...] = ()
    step: str | None = None

    def is_like(self, other: "Outcome") -> bool:
        return (self.kind, self.signature) == (other.kind, other.signature)


class _Failed(Exception):
    """A model did not build or run. `said` has all that may name one of its programs."""

    def __init__(self, outcome: Outcome, said: str = "") -> None:
        self.outcome, self.said = outcome, said or outcome.summary


class Judge:
    """`microkernels` has the kind and the candidate of each layer that has been run.

    `unapplied` has a note for each edit of the recipe that some model had no step for. `applied`
    has the edits that any model had one for.
    """

    def __init__(
        self, source: Source, recipe: Recipe, device: str | None, folder: Path, control: Control
    ) -> None:
        self.source = source
        self.microkernels: set[tuple[str, str]] = set()
        self.unapplied: set[str] = set()
        self.applied: set[Edit] = set()
        self._recipe, self._device, self._control = recipe, device, control
        self._path = folder / f"model{source.format.suffix}"

    def check_recipe(self) -> None:
        """Raises InputError for one that suits no model, as with a flag that IREE does not know."""
        self.write([self.source.ballast], self._path)
        model = open_model(self._path, self._limited(_BUILD_SECONDS))
        plan(model, self._recipe, self._limited(_BUILD_SECONDS))

    def outcomes(
        self, programs: Sequence[Program], until: str | None = None
    ) -> Iterator[tuple[Program, Outcome]]:
        """Those that an error names come first. The programs are all heavy, or all light.

        A program that gets past the step `until` counts as right, and is not run.
        """
        try:
            found = self._outcomes_together(programs, until)
        except _Failed as failure:
            if len(programs) == 1:
                yield programs[0], failure.outcome
            else:
                yield from self._outcomes_apart(programs, failure, until)
            return
        for program, outcome in zip(programs, found, strict=True):
            company = tuple(programs) if outcome.kind is Kind.WRONG and len(programs) > 1 else ()
            yield program, replace(outcome, company=company)

    def write(self, programs: Sequence[Program], path: Path) -> list[Program]:
        """It gives all the programs that the model has."""
        whole = [*programs, *([self.source.ballast] if programs[0].is_heavy else [])]
        self.source.ask(tasks.write, whole, path)
        return whole

    def _outcomes_apart(
        self, programs: Sequence[Program], failure: _Failed, until: str | None
    ) -> Iterator[tuple[Program, Outcome]]:
        named = {int(number) for number in _CASE_NUMBER.findall(failure.said)}
        groups = [[program] for number, program in enumerate(programs) if number in named]
        if groups:
            groups.append([each for number, each in enumerate(programs) if number not in named])
        else:
            groups = [list(programs[: len(programs) // 2]), list(programs[len(programs) // 2 :])]
        last, is_explained = None, False
        for group in filter(None, groups):
            for program, outcome in self.outcomes(group, until):
                is_explained |= outcome.kind is not Kind.RIGHT
                if is_explained or last is not None:
                    yield program, outcome
                else:
                    # It takes the blame, if no program turns out to have a fault of its own.
                    last = program
        if last is not None:
            together = replace(failure.outcome, company=tuple(programs))
            yield last, Outcome(Kind.RIGHT) if is_explained else together

    def _outcomes_together(self, programs: Sequence[Program], until: str | None) -> list[Outcome]:
        whole = self.write(programs, self._path)
        try:
            model = open_model(self._path, self._limited(_BUILD_SECONDS))
            trace, fallback = self._built(model, until, is_alone=len(programs) == 1)
            if until and fallback.kind is Kind.RIGHT:
                return [fallback] * len(programs)
            wrong = self._mismatches(trace, whole)
        except WrongMachine:
            raise
        except (InputError, InternalError, ModelError) as error:
            raise _Failed(_outcome_of_error(error), str(error)) from error
        self.microkernels |= {(each.kind, each.chosen) for each in trace.choices}
        return [wrong.get(number, fallback) for number in range(len(programs))]

    def _built(self, model: Model, until: str | None, *, is_alone: bool) -> tuple[Trace, Outcome]:
        """With the outcome of a program that it computes right. Only one alone is retried."""
        planned = plan(model, self._recipe, self._limited(_BUILD_SECONDS))
        self.unapplied |= {edit.orphan_note() for edit in planned.orphans}
        self.applied |= set(self._recipe.edits) - set(planned.orphans)
        trace = self._attempt(model, self._recipe, until)
        while (remedy := remedy_for(trace)) and not remedy.guess:
            trace = self._attempt(model, remedy.recipe, until)
        if not trace.failure:
            return trace, Outcome(Kind.RIGHT)
        outcome = _outcome_of_build(trace)
        if not is_alone or not remedy:
            said = (
                f"{each.detail} {each.location} {each.node}" for each in trace.failure.diagnostics
            )
            raise _Failed(outcome, " ".join((trace.failure.error, *said)))
        retried = build(model, trace.recipe, self._limited(_BUILD_SECONDS))
        if retried.failure:
            raise _Failed(outcome)
        return retried, replace(outcome, kind=Kind.FELL_BACK)

    def _attempt(self, model: Model, recipe: Recipe, until: str | None) -> Trace:
        return attempt(model, recipe, self._limited(_BUILD_SECONDS), until, keeps_ir=False)

    def _mismatches(self, trace: Trace, programs: list[Program]) -> dict[int, Outcome]:
        """By a program's number."""
        entry = trace.model.entry()
        owners = [number for number, each in enumerate(programs) for _ in each.outputs]
        references: list[Reference] = [EagerReference(self.source, programs)]
        if trace.has_rounded_weights:
            references = references_of(trace, entry)
        unchecked = Check(trace, entry, self._device, Tolerance.of(trace))
        wrong: dict[int, Outcome] = {}
        for run in range(RUNS):
            inputs = by_position(inputs_of(programs, run))
            found = check_against(references, unchecked, inputs, self._limited(_RUN_SECONDS), None)
            if found.obstacle:
                raise WrongMachine(found.obstacle)
            if found.fault and found.fault.kind != "mismatch":
                raise _Failed(replace(_outcome_of_fault(found.fault), run=run))
            for owner, difference in zip(owners, found.cases[-1].differences, strict=False):
                if not difference.matches:
                    wrong.setdefault(owner, Outcome(Kind.WRONG, _mismatch(difference), run=run))
        return wrong

    def _limited(self, seconds: float) -> Control:
        return self._control.within(self._control.timeout or seconds)


def inputs_of(programs: Sequence[Program], run: int) -> list[Array]:
    return [array for program in programs for array in program.inputs_of(run).values()]


def _mismatch(difference: Difference) -> str:
    return str(replace(difference, name="An output")).removeprefix("An output: ")


def _outcome_of_build(trace: Trace) -> Outcome:
    fault = Fault.of_build(trace)
    assert fault and trace.failure
    outcome = replace(_outcome_of_fault(fault), step=trace.failure.step)
    return replace(outcome, kind=Kind.CRASHED) if trace.failure.bug else outcome


def _outcome_of_fault(fault: Fault) -> Outcome:
    kind = Kind.REFUSED if fault.kind == "error" else Kind.CRASHED
    # A message may list ops, which become fewer as the program shrinks.
    signature = fault.signature if fault.stage == RUN else fault.stage
    return Outcome(kind, fault.message, signature)


def _outcome_of_error(error: Exception) -> Outcome:
    fault = Fault.of_run(ModelError(first_line(error)))
    is_crash = isinstance(error, InternalError) or fault.kind != "error"
    return Outcome(Kind.CRASHED if is_crash else Kind.REFUSED, fault.message, "open")
