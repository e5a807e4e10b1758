"""Builds and runs variants of a failing build, to see which of them still have its fault."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from passbench.engine.blame.cutter import Cut, Cutter
from passbench.engine.checks.cases import first_case
from passbench.engine.checks.difference import Difference, differences
from passbench.engine.checks.faults import RUN, Fault
from passbench.engine.checks.own_tests import CheckOfTests
from passbench.engine.checks.token_by_token import TOKEN_BY_TOKEN
from passbench.engine.checks.verdict import Check
from passbench.engine.errors import InputError, ModelError
from passbench.engine.frontends.opening import open_model
from passbench.engine.jobs.control import Control
from passbench.engine.machines.outcomes import FalseExpectation
from passbench.engine.model.arrays import Array, by_position
from passbench.engine.model.model import Entry, Model
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.pipeline.steps import MICROKERNEL_SELECTION
from passbench.engine.planner.planning import plan
from passbench.engine.runs.calls import run_arrays
from passbench.engine.runs.generated_inputs import generate_inputs
from passbench.engine.runs.pinned_values import with_values_from
from passbench.engine.storage.leftovers import scratch_folder
from passbench.engine.trace.building import attempt
from passbench.engine.trace.results import Trace
from passbench.engine.trace.trust import require_trust

# Where the user has set no limit, a probe that takes this many times as long as the build hangs.
_TIMEOUT_FACTOR, _GRACE_SECONDS = 5, 60.0


@dataclass(frozen=True)
class ProbeStarted:
    """An event: what the compile with this number, counted from 1, is about."""

    title: str
    number: int


@dataclass(frozen=True)
class Observation:
    """`trace` is None if there was nothing to compile, and `fault` then says why."""

    fault: Fault | None
    trace: Trace | None = None
    differences: Sequence[Difference] = ()


@dataclass(frozen=True)
class FaultyCut:
    """A cut that has been seen to have the fault, in the build `trace`."""

    cut: Cut
    fault: Fault
    trace: Trace
    differences: Sequence[Difference]


def why_no_part_shows(check: Check) -> str:
    """Why a cut of the model cannot show this fault. Empty if one may."""
    if check.cases and check.cases[-1].variant == TOKEN_BY_TOKEN:
        return "`main` is right, so the fault is in `prefill` or `decode`, which are not cut."
    if isinstance(check, CheckOfTests):
        return "Its expected values are for the whole function, so it is not cut."
    if check.trace.has_rounded_weights and check.fault and check.fault.kind == "mismatch":
        return (
            "The fault is in code that only compressed weights get. A cut would not tell it from "
            "their loss: keep layers at full precision to narrow it down."
        )
    return ""


class Prober:
    """Counts its `compiles`, and gives each build or run `limit` seconds."""

    def __init__(self, check: Check, control: Control) -> None:
        assert check.fault
        require_trust(check.trace.model)
        self.check, self.fault, self.control, self.compiles = check, check.fault, control, 0
        self.limit = control.timeout or _TIMEOUT_FACTOR * check.trace.seconds + _GRACE_SECONDS

    def count(self, title: str) -> None:
        self.control.raise_if_cancelled()
        self.compiles += 1
        self.control.emit(ProbeStarted(title, self.compiles))

    @contextmanager
    def cutter(self) -> Iterator[Cutter]:
        """A cutter that has the values inside the model for the failing inputs."""
        check, trace = self.check, self.check.trace
        with scratch_folder() as folder:
            arguments = (trace.model, check.entry.name, dict(trace.recipe.dims), Path(folder))
            with closing(Cutter(*arguments, self.control.within(self.limit))) as cutter:
                # A build that fails needs no inputs, but they show the types at a cut.
                with suppress(InputError):
                    case = check.cases[-1] if check.cases else first_case(trace, check.entry, None)
                    cutter.record_values(case.arrays)
                yield cutter

    def of_recipe(self, recipe: Recipe, title: str) -> Observation:
        case = self.check.cases[-1] if self.check.cases else None
        expected = case.expected.outputs if case and case.expected else None
        self.count(title)
        return self._observe(
            self.check.trace.model, recipe, case.arrays if case else None, expected
        )

    def of_cut(self, cut: Cut, title: str) -> Observation:
        self.count(title)
        try:
            model = self.opened(cut)
            recipe = self._recipe_for(model, cut.arrays)
        except (InputError, ModelError) as error:
            return Observation(Fault("error", "", str(error)))
        return self._observe(model, recipe, cut.arrays, cut.expected)

    def opened(self, cut: Cut) -> Model:
        trusted = self.check.trace.model.source.trusted
        return open_model(cut.path, self.control.within(self.limit), trust=trusted)

    def reproduced_in(self, cut: Cut, title: str) -> FaultyCut | None:
        seen = self.of_cut(cut, title)
        if seen.fault and seen.trace and self.fault.is_like(seen.fault):
            return FaultyCut(cut, seen.fault, seen.trace, seen.differences)
        return None

    def has_fault(
        self, cutter: Cutter, kept: Sequence[int], title: str, shared: bool = False
    ) -> FaultyCut | None:
        """Whether these nodes alone have the fault. `shared` is as in SourceGraph.results."""
        try:
            cut = self._cut(cutter, kept, cutter.graph.results(list(kept), shared))
        except (InputError, ModelError):
            return None
        return self.reproduced_in(cut, title)

    def entry_of(self, trace: Trace) -> Entry:
        """A cut has only one, whatever it is called."""
        return trace.model.entry(self.check.entry.name if len(trace.model.entries) > 1 else None)

    def of_module(
        self, trace: Trace, arrays: Sequence[Array] | None, expected: Sequence[Array] | None
    ) -> Observation:
        entry = self.entry_of(trace)
        device = (
            self.check.device if trace.recipe.target == self.check.trace.recipe.target else None
        )
        try:
            arrays = generate_inputs(entry, {}, lambda _: None) if arrays is None else arrays
            outputs = run_arrays(trace, entry, arrays, self.control.within(self.limit), device)
        except InputError as error:
            return Observation(Fault("error", "", str(error)), trace)
        except FalseExpectation as error:
            return Observation(Fault("mismatch", RUN, str(error)), trace)
        except ModelError as error:
            return Observation(Fault.of_run(error), trace)
        found = self.compared(trace, outputs, expected) if expected else []
        return Observation(Fault.of_outputs(found), trace, found)

    def compared(
        self, trace: Trace, outputs: Mapping[str, Array], expected: Sequence[Array]
    ) -> list[Difference]:
        """The check has measured the noise of the whole model's outputs, and of no part's."""
        is_whole = trace.model == self.check.trace.model
        noise = self.check.cases[-1].noise if is_whole else None
        return differences(outputs, expected, self.check.tolerance, self.entry_of(trace), noise)

    def _cut(self, cutter: Cutter, kept: Sequence[int], outputs: Sequence[str]) -> Cut:
        return cutter.cut(kept, outputs)

    def _observe(
        self,
        model: Model,
        recipe: Recipe,
        arrays: Sequence[Array] | None,
        expected: Sequence[Array] | None,
    ) -> Observation:
        try:
            trace = attempt(model, recipe, self.control.within(self.limit))
        except (InputError, ModelError) as error:
            return Observation(Fault("error", "", str(error)))
        if trace.failure or self.fault.stage != RUN:
            return Observation(Fault.of_build(trace), trace)
        return self.of_module(trace, arrays, expected)

    def _recipe_for(self, model: Model, arrays: Sequence[Array] | None) -> Recipe:
        """The failing recipe, as it acts on a part of the model."""
        trace = self.check.trace
        recipe = replace(trace.recipe, weights="auto")
        if model.shape_inputs and arrays is not None:
            recipe = with_values_from(model, replace(recipe, values=()), by_position(arrays))
        for result in trace.results:
            if result.step.endswith(MICROKERNEL_SELECTION) and result.rewrites:
                # The part may be too small to get the microkernels that the whole has.
                edited = plan(model, recipe, self.control.within(None))
                options = dict(edited.pipeline.step(result.step).options) | {"min-weights": "0"}
                recipe = replace(
                    recipe, edits=edited.set_options(result.step, tuple(options.items()))
                )
        return recipe
