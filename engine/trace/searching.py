"""Finds the step that brings a text into the IR."""

from passbench.engine.ir.text import IrText
from passbench.engine.jobs.control import Control
from passbench.engine.trace.results import State, StepResult, Trace


def first_with(trace: Trace, text: str, control: Control) -> StepResult | None:
    """As in the IR's own search, the case of ASCII letters does not matter."""
    for result in trace.results:
        control.raise_if_cancelled()
        if result.state is State.CHANGED and result.after and IrText.read(result.after).count(text):
            return result
    return None
