"""Searches the IR of every step."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from passbench.engine.ir.search import Needle
from passbench.engine.ir.text import IrSource, IrText
from passbench.engine.jobs.control import Control
from passbench.engine.trace.results import State, TracedStep

T = TypeVar("T", bound=TracedStep)


@dataclass(frozen=True)
class Matches:
    """An event: how many the IR after this step has. In a loop, later rounds send theirs too."""

    step: str
    count: int


def first_with(results: Sequence[T], needle: Needle, control: Control) -> T | None:
    for result in results:
        control.raise_if_cancelled()
        if result.state is State.CHANGED and result.after and _count(needle, result.after):
            return result
    return None


def count_matches(results: Sequence[TracedStep], needle: Needle, control: Control) -> None:
    last: tuple[IrSource | None, int] = None, 0
    for result in results:
        control.raise_if_cancelled()
        if result.after:
            if result.after != last[0]:
                last = result.after, _count(needle, result.after)
            control.emit(Matches(result.step, last[1]))


def _count(needle: Needle, source: IrSource) -> int:
    return needle.count(IrText.read(source))
