"""Finds the step after which the IR computes something else.

MLIR cannot be run as it is. So the IR after a step is finished in another way than the failing
build's, one that gives the right numbers from the start, and that is run.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from passbench.engine.blame.judge import Judge
from passbench.engine.blame.prober import Prober
from passbench.engine.model.arrays import Array
from passbench.engine.pipeline.flags import flags_of
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.storage.leftovers import scratch_folder
from passbench.engine.targets.cpu import VMVX_FLAGS
from passbench.engine.trace.results import State, StepResult, Trace

_OTHER_BACKENDS = tuple(flags_of(Recipe(stock=True, flags=flags)) for flags in ((), VMVX_FLAGS))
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
        # The graph can be run as it is, up to where microkernels come in.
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
        return _shared_steps(judge, changed[right + 1 :], verdicts == [False, False])


def _shared_steps(judge: Judge, suspects: list[StepResult], both_wrong: bool) -> StepRange:
    """IREE goes wrong however it finishes, so only a run without IREE can say more."""
    without_iree = [r for r in suspects if r.step.startswith(_FRONT_END) and "util" not in r.ops]
    if without_iree:
        latest = without_iree[-1]
        verdict = judge.loops_are_right(latest)
        if verdict is False:
            reason = "The IR is wrong by then, and none before it can be run without these steps."
            return StepRange(suspects[0].step, latest.step, reason)
        if verdict:
            suspects = suspects[suspects.index(latest) + 1 :]
    if both_wrong:
        last = [result for result in suspects if not result.step.startswith(_BACKEND_PHASES)][-1]
        reason = "Two code generators go wrong, and both need these steps."
        return StepRange(suspects[0].step, last.step, reason)
    reason = "No other way to finish the IR gives the right numbers."
    return StepRange(suspects[0].step, suspects[-1].step, reason)


def _bisected(
    judge: Judge, changed: list[StepResult], right: int, flags: tuple[str, ...]
) -> StepRange:
    wrong = len(changed) - 1
    untried = [n for n in range(right + 1, wrong) if not changed[n].step.startswith(_DEVICE_PHASES)]
    for _ in range(_MOST_PROBES):
        if not (untried := [n for n in untried if right < n < wrong]):
            break
        middle = untried.pop(len(untried) // 2)
        verdict = judge.is_right(changed[middle], flags)
        if verdict:
            right = middle
        elif verdict is False:
            wrong = middle
    reason = "The IR in between cannot be finished in another way." if wrong - right > 1 else ""
    return StepRange(changed[right + 1].step, changed[wrong].step, reason)
