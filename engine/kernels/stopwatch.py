"""Times harnesses in turns, so that a machine's changing speed hits them alike. For workers."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from passbench.engine.jobs.control import Listener
from passbench.engine.kernels.harnesses import Harness, function_for
from passbench.engine.machines.machine import ModuleCall

_LONGEST_CALL = 0.01
_FEWEST_ROUNDS, _MOST_ROUNDS = 4, 60


def time_groups(
    emit: Listener, groups: Sequence[Sequence[Harness]], task: ModuleCall, seconds: float
) -> None:
    """Each group takes about `seconds`, and gives an event: its times, by round and harness."""
    for group in groups:
        turns = [_turn_of(harness, task, emit) for harness in group]
        began = time.perf_counter()
        rounds: list[list[float]] = []
        while len(rounds) < _FEWEST_ROUNDS or (
            len(rounds) < _MOST_ROUNDS and time.perf_counter() - began < seconds
        ):
            order = np.roll(np.arange(len(turns)), len(rounds))
            taken = {index: turns[index]() for index in order}
            rounds.append([taken[index] for index in sorted(taken)])
        emit(np.array(rounds))


def _turn_of(harness: Harness, task: ModuleCall, emit: Listener) -> Callable[[], float]:
    """It gives the time of the kernel's dispatches in one call of the model."""
    call = replace(
        task, module=harness.module, weights=None, function=function_for(1), arguments=()
    )
    model = call.machine.load(emit, call)
    once = min(model.time_call(), model.time_call())
    repeats = max(n for n in harness.repeats if n == 1 or n * once <= _LONGEST_CALL)
    model.choose(function_for(repeats))
    calls = 3 if once <= _LONGEST_CALL else 1
    return lambda: float(np.median([model.time_call() for _ in range(calls)])) / repeats
