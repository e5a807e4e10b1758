"""Finds the step after which the IR computes something else.

A step is cleared only by a run in which the IR after it gives the right numbers. The best such run
uses none of IREE's passes. Failing that, IREE finishes the IR in another way than the failing
build's, one that is right from where the search has got to.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from passbench.engine.blame.judge import Judge
from passbench.engine.blame.prober import Prober
from passbench.engine.frontends.registry import frontend_of
from passbench.engine.jobs.control import Control
from passbench.engine.model.arrays import Array
from passbench.engine.pipeline.flags import flags_of
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.storage.leftovers import scratch_folder
from passbench.engine.targets.registry import INTERPRETER
from passbench.engine.trace.origins import steps_of_nodes
from passbench.engine.trace.results import State, StepResult, Trace

_OTHER_BACKENDS = tuple(
    flags_of(Recipe(stock=True, flags=flags)) for flags in ((), INTERPRETER.flags)
)
# From here on, the IR is tied to its device and its layouts.
_DEVICE_PHASES = ("stream", "hal", "vm")
# Here the lines of the IR no longer tell their nodes apart.
_BACKEND_PHASES = ("hal", "vm")
# No plain loops can be made of the IR from this pass on.
_GIVES_WORKGROUPS = "iree-dispatch-creation-convert-dispatch-regions-to-workgroups"
# A way to run the IR is given up for a set of dialects once it has failed on them this often.
_MOST_REFUSALS = 2


@dataclass(frozen=True)
class Suspects:
    """The ids of the steps of which one is to blame, in order.

    Those `of_node` change the blamed node's lines, which makes them likelier. That clears no other:
    a step can change a constant, or which value an op reads, and leave those lines as they are.
    """

    ids: tuple[str, ...]
    of_node: tuple[str, ...] = ()

    @property
    def first(self) -> str:
        return self.ids[0]

    @property
    def last(self) -> str:
        return self.ids[-1]

    @property
    def only(self) -> str | None:
        return self.first if len(self.ids) == 1 else None

    @property
    def likeliest(self) -> str:
        return (self.of_node or self.ids)[0]

    def __str__(self) -> str:
        if self.only:
            return f"The step to blame is {self.only}."
        sentences = [
            f"One of the {len(self.ids)} steps from {self.first} to {self.last} is to blame.",
            "The IR between them cannot be run.",
        ]
        if len(self.of_node) == 1:
            sentences.append(f"The likeliest is {self.likeliest}, as no other changes the node.")
        elif 1 < len(self.of_node) < len(self.ids):
            count = len(self.of_node)
            sentences.append(f"{count} of them change the node, first {self.likeliest}.")
        return " ".join(sentences)


def blamed_steps(
    prober: Prober,
    trace: Trace,
    arrays: Sequence[Array],
    expected: Sequence[Array],
    own_step: str | None = None,
) -> Suspects:
    """`trace` is a build that compiles, and goes wrong on `arrays`.

    It is known to be right without the user's edit of `own_step`.
    """
    with scratch_folder() as folder:
        search = _Search(Judge(prober, trace, arrays, expected, Path(folder)), own_step)
        search.run_without_iree()
        # What follows would only confirm it, and can take twenty compiles.
        if not search.suspects_own_step:
            search.finish_in_other_ways()
    if own_step and search.suspects_own_step:
        # The rest of the pipeline is one more way to finish: right before it, and wrong after it.
        return Suspects((own_step,))
    ids = {result.step for result in search.suspects}
    return Suspects(tuple(step.id for step in trace.pipeline.walk() if step.id in ids))


def with_steps_of_node(suspects: Suspects, trace: Trace, node: str, control: Control) -> Suspects:
    """It replays the build up to the last of them."""
    followed = [id for id in suspects.ids if trace.pipeline.phase_of(id).id not in _BACKEND_PHASES]
    places = [n for n, result in enumerate(trace.results) if result.step in followed]
    if suspects.only or not places:
        return suspects
    so_far = replace(trace, results=trace.results[: places[-1] + 1])
    changing = {change.step for change in steps_of_nodes(so_far, control).get(node, ())}
    # The first step makes the node, and the last phases generate the code of every node.
    changing.add(trace.results[0].step)
    of_node = tuple(id for id in suspects.ids if id in changing or id not in followed)
    return replace(suspects, of_node=of_node)


class _Search:
    """Of the steps that change the IR, it is right after `_right`, and wrong after `_wrong`."""

    def __init__(self, judge: Judge, own_step: str | None) -> None:
        self._judge = judge
        self._changed = _changes_in(judge.trace)
        self._own_step = own_step
        self._phases = [judge.trace.pipeline.phase_of(each.step).id for each in self._changed]
        self._right = -1 if frontend_of(judge.trace.model).reader_converts else 0
        self._wrong = len(self._changed) - 1
        own = [n for n, result in enumerate(self._changed) if result.step == own_step]
        self._telling = [*own, *(position - 1 for position in own)]

    @property
    def suspects(self) -> list[StepResult]:
        return self._changed[self._right + 1 : self._wrong + 1]

    @property
    def suspects_own_step(self) -> bool:
        steps = (self._judge.trace.pipeline.step(result.step) for result in self.suspects)
        return any(step.id == self._own_step or step.holds(self._own_step) for step in steps)

    def run_without_iree(self) -> None:
        judge = self._judge
        runnable = []
        for position, result in enumerate(self._changed):
            if _GIVES_WORKGROUPS in result.step or self._phases[position] in _DEVICE_PHASES:
                break
            if judge.can_run_without_iree(result):
                runnable.append(position)
        # Where the reference is IREE too, it may be the one that is wrong.
        doubts_reference = not judge.prober.check.independent and 0 in runnable
        if doubts_reference and judge.is_right_without_iree(self._changed[0]) is False:
            return
        self._bisect(runnable, judge.is_right_without_iree)

    def finish_in_other_ways(self) -> None:
        """The last way comes first, as it clears all but the code generator with one run."""
        self._finish(self._from_end_of("stream")[:1], after="stream")
        before_stream = [
            position
            for position, result in enumerate(self._changed)
            if result.is_mlir and self._phases[position] not in _DEVICE_PHASES
        ]
        self._finish(before_stream, after="")
        # From the start, IREE refuses IR with the layouts of data tiling.
        in_flow = [n for n in self._from_end_of("dispatch-creation") if n in before_stream]
        self._finish(in_flow, after="dispatch-creation")
        in_stream = [n for n in self._from_end_of("flow") if self._phases[n] in ("flow", "stream")]
        # Stream's passes are not meant for their own output, so only right numbers count.
        self._finish(in_stream, after="flow", can_convict=False)

    def _from_end_of(self, phase: str) -> list[int]:
        ends = [position for position, each in enumerate(self._phases) if each == phase][-1:]
        return [position for end in ends for position in range(end, len(self._changed))]

    def _finish(self, positions: list[int], after: str, can_convict: bool = True) -> None:
        """With the first back end that gives the right numbers from the earliest of them."""
        if not (untried := self._open_among(positions)):
            return
        start = self._right if self._right in positions else untried[0]
        for flags in _OTHER_BACKENDS:
            is_right = partial(self._judge.is_right, flags=flags, after=after)
            if is_right(self._changed[start]):
                self._right = start
                self._bisect(untried, is_right, can_convict)
                return

    def _bisect(
        self,
        untried: list[int],
        is_right: Callable[[StepResult], bool | None],
        can_convict: bool = True,
    ) -> None:
        refusals = Counter[frozenset[str]]()
        while untried := self._open_among(untried):
            telling = (position for position in self._telling if position in untried)
            position = next(telling, untried[len(untried) // 2])
            untried.remove(position)
            dialects = frozenset(self._changed[position].ops)
            if refusals[dialects] >= _MOST_REFUSALS:
                continue
            verdict = is_right(self._changed[position])
            if verdict:
                self._right = position
            elif not can_convict:
                untried = [each for each in untried if each < position]
            elif verdict is None:
                refusals[dialects] += 1
            else:
                self._wrong = position

    def _open_among(self, positions: Iterable[int]) -> list[int]:
        return [position for position in positions if self._right < position < self._wrong]


def _changes_in(trace: Trace) -> list[StepResult]:
    """With the passes of a loop in its place. A group stays whole, whether or not it was opened."""
    steps = [step for phase in trace.pipeline.phases for step in phase.steps]
    ids = {step.id for step in steps if not step.is_loop}
    ids |= {each.id for step in steps if step.is_loop for each in step.walk() if not each.is_loop}
    return [each for each in trace.results if each.state is State.CHANGED and each.step in ids]
