"""Finds the step after which the IR computes something else.

MLIR cannot be run as it is. So the IR after a step is finished in another way than the failing
build's, one that gives the right numbers from the start, and that is run.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from pathlib import Path

from passbench.engine.blame.judge import Judge
from passbench.engine.blame.prober import Prober
from passbench.engine.frontends.registry import frontend_of
from passbench.engine.model.arrays import Array
from passbench.engine.pipeline.flags import flags_of
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.storage.leftovers import scratch_folder
from passbench.engine.targets.registry import INTERPRETER
from passbench.engine.trace.results import State, StepResult, Trace

_OTHER_BACKENDS = tuple(
    flags_of(Recipe(stock=True, flags=flags)) for flags in ((), INTERPRETER.flags)
)
# From here on, the IR is tied to its device and its layouts.
_DEVICE_PHASES = ("stream", "hal", "vm")
_BACKEND_PHASES = ("hal", "vm")
_FRONT_END = ("import", "route", "input")
_MOST_PROBES = 12


@dataclass(frozen=True)
class StepRange:
    """The ids of the first and the last step that may be to blame, which may be the same."""

    first: str
    last: str
    reason: str = ""


def blamed_steps(
    prober: Prober, trace: Trace, arrays: Sequence[Array], expected: Sequence[Array]
) -> StepRange:
    """`trace` is a build that compiles, and goes wrong on `arrays`."""
    outer = {step.id for phase in trace.pipeline.phases for step in phase.steps}
    changed = [r for r in trace.results if r.state is State.CHANGED and r.step in outer]
    start = next(n for n, result in enumerate(changed) if result.is_mlir)
    with scratch_folder() as folder:
        judge = Judge(prober, trace, arrays, expected, Path(folder))
        right = 0
        # A graph that was saved with nodes for microkernels cannot be run as it is.
        for index in (n for n in range(1, start) if "passbench" not in changed[n].ops):
            verdict = judge.graph_is_right(changed[index])
            if verdict is False:
                return StepRange(changed[right + 1].step, changed[index].step)
            if verdict:
                right = index
        verdicts = []
        for flags in _OTHER_BACKENDS:
            verdicts.append(judge.is_right(changed[start], flags))
            if verdicts[-1]:
                return _bisected(judge, changed, start, flags)
        converts = start == 0 and frontend_of(trace.model).reader_converts
        suspects = changed if converts else changed[right + 1 :]
        return _shared_steps(judge, suspects, verdicts == [False, False])


def _shared_steps(judge: Judge, suspects: list[StepResult], both_wrong: bool) -> StepRange:
    """IREE goes wrong however it finishes, so only a run without IREE can say more."""
    early = list(takewhile(_is_in_front_end, suspects))
    right, wrong = -1, len(suspects)
    if early:
        verdict = judge.is_right_without_iree(early[-1])
        if verdict:
            right = len(early) - 1
        else:
            wrong = len(early) - 1 if verdict is False else wrong
            untried = range(len(early) - 1)
            right, wrong = _narrowed(suspects, untried, right, wrong, judge.is_right_without_iree)
    if wrong < len(suspects):
        reason = "The IR between them cannot be run."
        return _range_of(suspects[right + 1 : wrong + 1], reason)
    suspects = suspects[right + 1 :]
    shared = [result for result in suspects if not result.step.startswith(_BACKEND_PHASES)]
    if both_wrong and shared:
        return _range_of(shared, "Two code generators go wrong, and both need these steps.")
    return _range_of(suspects, "No other way to finish the IR gives the right numbers.")


def _is_in_front_end(result: StepResult) -> bool:
    return result.step.startswith(_FRONT_END) and "util" not in result.ops


def _bisected(
    judge: Judge, changed: list[StepResult], right: int, flags: tuple[str, ...]
) -> StepRange:
    untried = [n for n, result in enumerate(changed) if not result.step.startswith(_DEVICE_PHASES)]
    is_right = partial(judge.is_right, flags=flags)
    right, wrong = _narrowed(changed, untried, right, len(changed) - 1, is_right)
    reason = "The IR in between cannot be finished in another way."
    return _range_of(changed[right + 1 : wrong + 1], reason)


def _narrowed(
    results: list[StepResult],
    untried: Sequence[int],
    right: int,
    wrong: int,
    is_right: Callable[[StepResult], bool | None],
) -> tuple[int, int]:
    """The positions of the last IR that is seen to be right, and of the first that is wrong."""
    for _ in range(_MOST_PROBES):
        if not (untried := [n for n in untried if right < n < wrong]):
            break
        middle = untried.pop(len(untried) // 2)
        verdict = is_right(results[middle])
        if verdict:
            right = middle
        elif verdict is False:
            wrong = middle
    return right, wrong


def _range_of(results: list[StepResult], reason: str) -> StepRange:
    """`reason` says why there are several."""
    return StepRange(results[0].step, results[-1].step, reason if len(results) > 1 else "")
