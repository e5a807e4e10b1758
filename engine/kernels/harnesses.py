"""A harness is a module that runs one kernel alone, on the shapes that its model gives it."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from passbench.engine.errors import InputError
from passbench.engine.kernels.listing import configuring_result, kernels_of
from passbench.engine.machines.machine import ModuleCall
from passbench.engine.pipeline.steps import TRANSLATION, Step
from passbench.engine.trace.results import Trace

NOT_IN_A_CALL = "The entry point does not run it."


@dataclass(frozen=True)
class Harness:
    """It has a function for each number of `repeats` of the kernel's `dispatches` in a call.

    It is `partial` if a loop of the model repeats any of those.
    """

    kernel: str
    module: Path
    dispatches: int
    repeats: tuple[int, ...]
    partial: bool = False


@dataclass(frozen=True)
class HarnessOrder:
    """`ir` is the module that dispatches the `kernels`, which are given by name and text."""

    ir: Path
    function: str
    shapes: tuple[tuple[int, ...], ...]
    kernels: dict[str, str]
    translation: Step

    @staticmethod
    def of(trace: Trace, names: Collection[str], task: ModuleCall) -> "HarnessOrder":
        """The build may have stopped as soon as its kernels were configured."""
        result = configuring_result(trace)
        translations = [step for step in trace.pipeline.walk() if step.name == TRANSLATION]
        if not (result and result.after and translations):
            raise InputError("This build has no kernels.")
        kernels = {each.name: each.configured for each in kernels_of(trace) if each.name in names}
        shapes = tuple(np.shape(argument) for argument in task.arguments)
        return HarnessOrder(result.after, task.function, shapes, kernels, translations[0])


def function_for(repeats: int) -> str:
    return f"run_{repeats}"
