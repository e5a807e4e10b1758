"""Runs a compiled model in a worker."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from passbench.engine.errors import ModelError, WrongMachine
from passbench.engine.jobs.control import Control, Note
from passbench.engine.jobs.worker import WorkerDied, call
from passbench.engine.machines.machine import ModuleCall
from passbench.engine.machines.outcomes import FalseExpectation, Outcome, summary_of
from passbench.engine.machines.registry import machine_named
from passbench.engine.machines.tasks import run_call, run_each_test
from passbench.engine.model.arrays import Array
from passbench.engine.model.model import Entry
from passbench.engine.passes.registry import CHECK_STORAGE
from passbench.engine.pipeline.conversions import signature_fault
from passbench.engine.pipeline.flags import PARAMETER_SCOPE, target_of
from passbench.engine.runs.converted_arguments import converted_arguments
from passbench.engine.runs.inputs import dtype_of
from passbench.engine.runs.pinned_values import arguments_for
from passbench.engine.storage import toolchains
from passbench.engine.targets.devices import device_uri, local_name, machine_of
from passbench.engine.targets.stack import stack_of, worker_stack
from passbench.engine.trace.results import Trace
from passbench.engine.trace.trust import require_trust


def run(
    trace: Trace,
    inputs: Mapping[str, Array] | None = None,
    control: Control | None = None,
    *,
    entry: str | None = None,
    device: str | None = None,
    threads: int | None = None,
) -> dict[str, Array]:
    """Call the model once and return its outputs in order. With no inputs, generate them.

    A `check.expect_*` op that does not hold raises ModelError. With no `entry`, each function
    that has one is run.
    """
    control = control or Control()
    trace.raise_if_failed()
    require_trust(trace.model)
    function = trace.model.entry(entry)
    refuse_if_unsound(trace, function)
    require_tests_to_pass(trace, inputs, control, entry, device, threads)
    if function.name in trace.model.contents.tests and not function.outputs:
        return {}
    arrays = arguments_for(trace.model, trace.recipe, function, inputs, control.emit)
    return run_arrays(trace, function, arrays, control, device, threads)


def require_tests_to_pass(
    trace: Trace,
    inputs: Mapping[str, Array] | None,
    control: Control,
    entry: str | None = None,
    device: str | None = None,
    threads: int | None = None,
) -> None:
    outcomes = run_tests(trace, inputs, control, entry, device, threads)
    if any(each.failures for each in outcomes):
        raise FalseExpectation(summary_of(outcomes))
    if outcomes:
        control.emit(Note(summary_of(outcomes)))


def run_tests(
    trace: Trace,
    inputs: Mapping[str, Array] | None,
    control: Control,
    entry: str | None = None,
    device: str | None = None,
    threads: int | None = None,
) -> list[Outcome]:
    """Calls each function with expectations, or only `entry`. `inputs` are for the latter."""
    model = trace.model
    tasks: list[ModuleCall] = []
    for name in (each for each in model.contents.tests if entry in (None, each)):
        function = model.entry(name)
        given = inputs if function == model.entry(entry) else None
        arrays = arguments_for(model, trace.recipe, function, given, lambda event: None)
        tasks.append(call_of(trace, function, arrays, device, threads))
    outcomes: list[Any] = []
    while waiting := tasks[len(outcomes) :]:
        try:
            with toolchains.using(trace.recipe.compiler):
                listener = control.collecting(outcomes)
                call(run_each_test, waiting, control=control, listener=listener, yields=True)
        except WorkerDied as death:
            if control.expired or _lacks_instructions(trace, death):
                raise _explained(trace, death) from death
            function_name = tasks[min(len(outcomes), len(tasks) - 1)].function
            outcomes.append(Outcome(function_name, 0, (f"to run: it {death.cause}",)))
    return outcomes


def refuse_if_unsound(trace: Trace, entry: Entry) -> None:
    """For a module that is known to give garbage. A check runs it anyway, to find the cause."""
    if fault := signature_fault(trace.pipeline, entry):
        raise ModelError(fault)
    for result in trace.results:
        if result.step == f"hal/{CHECK_STORAGE.name}" and result.diagnostics:
            raise ModelError(result.diagnostics[0].message)


def run_arrays(
    trace: Trace,
    entry: Entry,
    arrays: Sequence[Array],
    control: Control,
    device: str | None = None,
    threads: int | None = None,
) -> dict[str, Array]:
    """As `run`, with an array for each input that is known to fit."""
    task = call_of(trace, entry, arrays, device, threads)
    try:
        with toolchains.using(task.compiler):
            outputs = call(run_call, task, control=control, yields=True)
    except WorkerDied as death:
        raise _explained(trace, death) from death
    return named_outputs(entry, outputs)


def _lacks_instructions(trace: Trace, death: WorkerDied) -> bool:
    return "SIGILL" in death.cause and not target_of(trace.recipe).is_native(trace.recipe.arch)


def _explained(trace: Trace, death: WorkerDied) -> ModelError:
    if _lacks_instructions(trace, death):
        return WrongMachine(f"This CPU lacks instructions of {trace.recipe.arch}.")
    return ModelError(f"The run of {trace.model.name} {death.cause}.")


def call_of(
    trace: Trace, entry: Entry, arrays: Sequence[Array], device: str | None, threads: int | None
) -> ModuleCall:
    """Whatever runs a build's code, or only loads it, takes its task from here."""
    require_trust(trace.model)
    arrays = converted_arguments(trace.pipeline, entry, arrays)
    arguments = tuple(
        array.item() if tensor.scalar else array
        for tensor, array in zip(entry.inputs, arrays, strict=True)
    )
    return ModuleCall(
        machine=machine_named(machine_of(device)),
        device=local_name(device_uri(device, trace.recipe.target)),
        threads=threads,
        stack=worker_stack(stack_of(target_of(trace.recipe), trace.pipeline.flags)),
        compiler=trace.recipe.compiler,
        module=trace.compiled_module(),
        weights=trace.weights,
        scope=PARAMETER_SCOPE if trace.pipeline.scope is None else trace.pipeline.scope,
        function=entry.name,
        arguments=arguments,
    )


def named_outputs(entry: Entry, arrays: list[Array]) -> dict[str, Array]:
    outputs: dict[str, Array] = {}
    for index, array in enumerate(arrays):
        declared = entry.outputs[index] if len(arrays) == len(entry.outputs) else None
        dtype = dtype_of(declared) if declared else None
        if dtype and dtype.kind in "iub" and array.dtype.kind in "iu":
            # IREE's integers have no sign, so the one that a result comes with means nothing.
            kind = "i" if dtype.kind == "i" else "u"
            array = array.view(f"{kind}{array.dtype.itemsize}").astype(dtype)
        name = declared.name if declared else f"result{index}"
        outputs[f"{name}_{index}" if name in outputs else name] = np.asarray(array)
    return outputs
