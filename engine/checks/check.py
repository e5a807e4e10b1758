"""Runs a build and its reference on the same inputs, and compares them."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cache, partial

import numpy as np

from passbench.engine.checks.cases import Case, CaseChooser, first_case, uninformative_outputs
from passbench.engine.checks.difference import differences, is_gross, lineage_at
from passbench.engine.checks.faults import Fault
from passbench.engine.checks.noise import noise_of
from passbench.engine.checks.own_tests import check_own_tests
from passbench.engine.checks.references import Expected, Reference, no_reference
from passbench.engine.checks.rounded_weights import at_full_precision, references_of
from passbench.engine.checks.token_by_token import (
    TOKEN_BY_TOKEN,
    arguments_of_main,
    logits_by_token,
    tokens_to_check,
)
from passbench.engine.checks.tolerances import Tolerance
from passbench.engine.checks.verdict import Check
from passbench.engine.errors import MachineError, ModelError, WrongMachine
from passbench.engine.jobs.control import Control
from passbench.engine.machines.registry import device_to_check_on, find_device
from passbench.engine.model.arrays import Array
from passbench.engine.runs.calls import run_arrays
from passbench.engine.trace.building import build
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
    place = device_to_check_on(device, trace.pipeline.flags)
    unchecked = Check(trace, trace.model.entry(entry), place, Tolerance.of(trace, rtol, atol))
    control = control or Control()
    try:
        if place and place != device and trace.module:
            # The emulator's first start downloads it, which the listener should hear of.
            find_device(place, control)
        return _filled_in(unchecked, entry, inputs, control, threads)
    except MachineError as error:
        return replace(unchecked, obstacle=str(error))


def _filled_in(
    unchecked: Check,
    entry: str | None,
    inputs: Mapping[str, Array] | None,
    control: Control,
    threads: int | None,
) -> Check:
    trace = unchecked.trace
    function = unchecked.entry
    if tested := check_own_tests(unchecked, entry, inputs, control, threads):
        return tested
    if trace.has_rounded_weights and not trace.failure:
        original = build(trace.model, at_full_precision(trace.recipe), control.within(None))
        first = check_against(
            references_of(original, function),
            replace(unchecked, trace=original),
            inputs,
            control,
            threads,
        )
        if not first.matches:
            return replace(first, stands_in=True)
        unchecked = replace(unchecked, full_precision=first)
    return check_against(references_of(trace, function), unchecked, inputs, control, threads)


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
                arguments = (result.trace, result.entry, case.arrays)
                run = partial(run_arrays, *arguments, device=result.device, threads=threads)
                result = _with_case(result, case, run, reference, control)
                if result.fault or result.obstacle:
                    return result
            if result.cases and result.trace.model.contents.language:
                result = _with_tokens(result, reference, control, threads)
        if result.cases:
            gaps = _gaps(result, generated=inputs is None)
            return replace(result, gaps=gaps, cut_short=chooser.reference_failure)
        refusals.append(chooser.refusal)
    return _without_reference(unchecked, inputs, control, str(no_reference(refusals)))


def _with_tokens(
    result: Check, reference: Reference, control: Control, threads: int | None
) -> Check:
    tokens = tokens_to_check(result.trace)
    arrays = arguments_of_main(result.entry, tokens)
    try:
        logits = reference.outputs(arrays, control)[:1]
    except ModelError as error:
        return replace(result, obstacle=f"Its prefill and decode have no reference. {error}")
    expected = Expected(reference.title, logits, reference.independent)

    def run(limited: Control) -> dict[str, Array]:
        ours = logits_by_token(result.trace, tokens, result.device, threads, limited)
        return {result.entry.outputs[0].name: ours}

    case = Case((("tokens", len(tokens)),), arrays, TOKEN_BY_TOKEN, expected)
    return _with_case(result, case, run, reference, control)


def _with_case(
    result: Check,
    case: Case,
    run: Callable[[Control], dict[str, Array]],
    reference: Reference,
    control: Control,
) -> Check:
    try:
        outputs = run(control.within(control.timeout))
    except WrongMachine as error:
        cause = str(error).removeprefix("The run failed: ")
        return replace(result, obstacle=f"{cause[0].upper()}{cause[1:]}")
    except ModelError as error:
        return replace(result, cases=(*result.cases, case), fault=Fault.of_run(error))
    case = _compared(result, case, outputs, reference, control)
    if case.extreme and not _is_conclusive(result, case):
        return result
    return replace(result, cases=(*result.cases, case), fault=Fault.of_outputs(case.differences))


def _is_conclusive(check: Check, case: Case) -> bool:
    """Extreme inputs leave many a model ill-conditioned, so only a gross error counts there."""
    assert case.expected and case.noise
    if all(each.matches for each in case.differences):
        return all(noise is None for noise in case.noise)
    outputs = zip(case.differences, case.expected.outputs, case.noise, strict=False)
    return any(
        is_gross(found, expected, noise, lineage_at(check.entry, index))
        for index, (found, expected, noise) in enumerate(outputs)
    )


def _compared(
    check: Check, case: Case, outputs: Mapping[str, Array], reference: Reference, control: Control
) -> Case:
    """The noise takes more runs of the reference, so only an output that needs it gets it."""
    assert case.expected
    expected, entry = case.expected.outputs, check.entry
    compare = partial(differences, outputs, expected, check.tolerance, entry)
    noise_under = cache(partial(noise_of, reference, entry, case.arrays, expected, control))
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
