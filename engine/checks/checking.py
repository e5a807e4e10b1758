"""Runs a build and its reference on the same inputs, and compares them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from passbench.engine.checks.comparing import Difference, differences
from passbench.engine.checks.faults import Fault
from passbench.engine.checks.references import Expected, expected_of
from passbench.engine.checks.tolerances import Tolerance, is_random
from passbench.engine.errors import ModelError, WrongMachine
from passbench.engine.jobs.control import Control
from passbench.engine.model.model import Entry
from passbench.engine.runs.arrays import Array
from passbench.engine.runs.inputs import free_sizes
from passbench.engine.runs.running import run_arrays
from passbench.engine.runs.specialising import arguments_for
from passbench.engine.trace.results import Trace

# For a batch and for other axes. The odd ones leave partial tiles; the rest are for models that
# take only multiples or large images, and are tried until two have run.
_SIZES = ((1, 32), (3, 21), (2, 64), (2, 224))
_CASES = 2


@dataclass(frozen=True)
class Case:
    """One set of inputs. `sizes` are those chosen for the dynamic dimensions."""

    sizes: tuple[tuple[str, int], ...]
    arrays: tuple[Array, ...]
    expected: Expected | None = None
    differences: tuple[Difference, ...] = ()

    @property
    def title(self) -> str:
        return ", ".join(f"{name}={size}" for name, size in self.sizes)


@dataclass(frozen=True)
class Check:
    """With a `fault`, the last case shows it. With an `obstacle`, nothing could be compared."""

    trace: Trace
    entry: Entry
    device: str | None
    tolerance: Tolerance
    cases: tuple[Case, ...] = ()
    fault: Fault | None = None
    obstacle: str = ""

    @property
    def matches(self) -> bool:
        return not self.fault and not self.obstacle

    @property
    def reference(self) -> Expected | None:
        return next((case.expected for case in reversed(self.cases) if case.expected), None)

    def __str__(self) -> str:
        if self.obstacle:
            return f"Not checked. {self.obstacle}"
        if self.fault and self.fault.kind != "mismatch":
            return self.fault.message
        assert self.reference
        title, where = self.reference.title, self.cases[-1].title
        sizes = f" at {len(self.cases)} sizes" * (len(self.cases) > 1)
        text = (
            f"Differs from {title}{f' at {where}' * bool(where)}."
            if self.fault
            else f"Matches {title}{sizes}."
        )
        caveat = " That is not independent: it shows only faults of code generation."
        return text + caveat * (not self.reference.independent)


def check(
    trace: Trace,
    inputs: Mapping[str, Array] | None = None,
    control: Control | None = None,
    *,
    entry: str | None = None,
    device: str | None = None,
    threads: int | None = None,
    rtol: float | None = None,
    atol: float | None = None,
) -> Check:
    """With no inputs, generate them, at two sizes if a dimension is dynamic.

    A build or a run that fails is a fault of the result, and no exception. The control's time
    limit holds for each run.
    """
    control = control or Control()
    function = trace.model.entry(entry)
    result = Check(trace, function, device, Tolerance.of(trace, rtol, atol))
    if fault := Fault.of_build(trace):
        return replace(result, fault=fault)
    if is_random(trace):
        return replace(result, obstacle="The model draws random numbers.")
    refusal = ""
    for case in cases_for(trace, function, inputs):
        try:
            expected = expected_of(trace.model, function, case.arrays, control)
        except ModelError as error:
            # The size may be one that the model does not take.
            refusal = refusal or str(error)
            continue
        case, limited = replace(case, expected=expected), control.within(control.timeout)
        try:
            outputs = run_arrays(trace, function, case.arrays, limited, device, threads)
        except WrongMachine as error:
            return replace(result, obstacle=str(error))
        except ModelError as error:
            return replace(result, cases=(*result.cases, case), fault=Fault.of_run(error))
        found = differences(outputs, expected.outputs, result.tolerance)
        cases = (*result.cases, replace(case, differences=tuple(found)))
        result = replace(result, cases=cases, fault=Fault.of_outputs(found))
        if result.fault or len(cases) == _CASES:
            break
    return result if result.cases else _without_reference(result, inputs, control, refusal)


def _without_reference(
    result: Check, inputs: Mapping[str, Array] | None, control: Control, refusal: str
) -> Check:
    """A crash or a hang needs no reference. An error may only be about generated inputs."""
    case = next(cases_for(result.trace, result.entry, inputs))
    limited = control.within(control.timeout)
    try:
        run_arrays(result.trace, result.entry, case.arrays, limited, result.device)
    except ModelError as error:
        if (fault := Fault.of_run(error)).kind != "error":
            return replace(result, cases=(case,), fault=fault)
    return replace(result, obstacle=refusal)


def cases_for(trace: Trace, entry: Entry, inputs: Mapping[str, Array] | None) -> Iterator[Case]:
    pinned = dict(trace.recipe.dims)
    choices = [{}] if inputs is not None else [free_sizes(entry, pinned, *each) for each in _SIZES]
    for sizes in dict.fromkeys(tuple(each.items()) for each in choices):
        recipe = replace(trace.recipe, dims=(*pinned.items(), *sizes))
        yield Case(sizes, tuple(arguments_for(trace.model, recipe, entry, inputs, lambda _: None)))
