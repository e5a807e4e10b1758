"""Tasks for a worker that loads a module once, on the machine that its call names."""

from collections.abc import Sequence

from passbench.engine.errors import ModelError
from passbench.engine.jobs.control import Listener
from passbench.engine.machines.machine import ModuleCall
from passbench.engine.machines.outcomes import FalseExpectation, Outcome
from passbench.engine.model.arrays import Array


def only_load(emit: Listener, call: ModuleCall) -> None:
    call.machine.load(emit, call)


def run_call(emit: Listener, call: ModuleCall) -> list[Array]:
    module = call.machine.load(emit, call)
    module.invoke()
    return module.outputs()


def run_each_test(emit: Listener, calls: Sequence[ModuleCall]) -> None:
    """Emits an Outcome for each. They share the module's state, as in `iree-check-module`."""
    module = calls[0].machine.load(emit, calls[0])
    for call in calls:
        try:
            module.call(call.function, *call.arguments)
        except FalseExpectation:
            pass
        except ModelError as error:
            emit(Outcome(call.function, 0, (f"to run: {error}".removesuffix("."),)))
            continue
        emit(module.outcome)
