"""Runs a build and its reference on the same inputs, and compares them."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cache, partial

import numpy as np

from passbench.engine.checks.cases import Case, CaseChooser, first_case, uninformative_outputs
from passbench.engine.checks.difference import differences, lineage_at
from passbench.engine.checks.faults import Fault
from passbench.engine.checks.noise import noise_of
from passbench.engine.checks.references import Reference, no_reference, references_for
from passbench.engine.checks.tolerances import Tolerance
from passbench.engine.checks.verdict import Check
from passbench.engine.errors import ModelError, WrongMachine
from passbench.engine.jobs.control import Control
from passbench.engine.model.arrays import Array
from passbench.engine.runs.calls import run_arrays
from passbench.engine.trace.results import Trace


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
    """With no inputs, generate as many sets of them as it takes to reach the model's code.

    A build or a run that fails is a fault of the result, and no exception. The control's time
    limit holds for each run.
    """
    function = trace.model.entry(entry)
    unchecked = Check(trace, function, device, Tolerance.of(trace, rtol, atol))
    references = references_for(trace.model, function)
    return check_against(references, unchecked, inputs, control or Control(), threads)


def check_against(
    references: Sequence[Reference],
    unchecked: Check,
    inputs: Mapping[str, Array] | None,
    control: Control,
    threads: int | None,
) -> Check:
    """Fills in `unchecked`, from the first of the references that runs the model."""
    if fault := Fault.of_build(unchecked.trace):
        return replace(unchecked, fault=fault)
    outputs = range(len(unchecked.entry.outputs))
    if outputs and all(lineage_at(unchecked.entry, index).random for index in outputs):
        return replace(unchecked, obstacle="The model draws random numbers.")
    refusals = []
    for reference in references:
        result, chooser = (
            unchecked,
            CaseChooser(unchecked.trace, unchecked.entry, reference, control),
        )
        with closing(reference):
            for case in chooser.cases(inputs):
                result = _with_case(result, case, reference, control, threads)
                if result.fault or result.obstacle:
                    return result
        if result.cases:
            gaps = _gaps(result, generated=inputs is None)
            return replace(result, gaps=gaps, cut_short=chooser.reference_failure)
        refusals.append(chooser.refusal)
    return _without_reference(unchecked, inputs, control, str(no_reference(refusals)))


def _with_case(
    result: Check, case: Case, reference: Reference, control: Control, threads: int | None
) -> Check:
    limited = control.within(control.timeout)
    try:
        outputs = run_arrays(
            result.trace, result.entry, case.arrays, limited, result.device, threads
        )
    except WrongMachine as error:
        cause = str(error).removeprefix("The run failed: ")
        return replace(result, obstacle=f"{cause[0].upper()}{cause[1:]}")
    except ModelError as error:
        return replace(result, cases=(*result.cases, case), fault=Fault.of_run(error))
    case = _compared(result, case, outputs, reference, control)
    return replace(result, cases=(*result.cases, case), fault=Fault.of_outputs(case.differences))


def _compared(
    check: Check, case: Case, outputs: Mapping[str, Array], reference: Reference, control: Control
) -> Case:
    """The noise takes more runs of the reference, so only an output that needs it gets it."""
    assert case.expected
    expected, entry = case.expected.outputs, check.entry
    compare = partial(differences, outputs, expected, check.tolerance, entry)
    run = partial(reference.outputs, control=control)
    noise_under = cache(partial(noise_of, run, entry, case.arrays, expected))
    noise: list[Array | None] = [None] * len(expected)
    found = compare(noise)
    for index, (strict, actual) in enumerate(zip(found, outputs.values(), strict=False)):
        if not strict.matches and not strict.problem:
            nudge = check.tolerance.nudge(actual.dtype.name, lineage_at(entry, index))
            noise[index] = noise_under(nudge)[index] if nudge else np.zeros(actual.shape)
    if any(each is not None for each in noise):
        found = compare(noise)
    return replace(case, differences=tuple(found), noise=tuple(noise))


def _gaps(check: Check, generated: bool) -> dict[int, str]:
    empty = uninformative_outputs(check.entry, check.cases, generated)
    where = "on the generated inputs" if generated else "on these inputs"
    gaps = {}
    for index, each in enumerate(check.cases[0].differences):
        if each.skipped:
            gaps[index] = f"{each.name} {each.skipped}."
        elif index in empty:
            gaps[index] = f"{each.name} {empty[index]} {where}."
    return gaps


def _without_reference(
    result: Check, inputs: Mapping[str, Array] | None, control: Control, refusal: str
) -> Check:
    """A crash or a hang needs no reference. An error may only be about generated inputs."""
    case = first_case(result.trace, result.entry, inputs)
    limited = control.within(control.timeout)
    try:
        run_arrays(result.trace, result.entry, case.arrays, limited, result.device)
    except ModelError as error:
        if (fault := Fault.of_run(error)).kind != "error":
            return replace(result, cases=(case,), fault=fault)
    return replace(result, obstacle=refusal)
