"""Shrinks a program that has a fault. Each round tries its candidates in one model."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from passbench.engine.fuzzing.in_worker import tasks
from passbench.engine.fuzzing.judging import Judge, Outcome
from passbench.engine.fuzzing.programs import Program
from passbench.engine.jobs.worker import WorkerDied

_MOST_ROUNDS = 3


class Reduction:
    """`program` is the smallest so far, and has the fault that `outcome` describes."""

    def __init__(self, judge: Judge, program: Program, outcome: Outcome) -> None:
        self.program, self.outcome = program, outcome
        self.is_finished = False
        self._judge = judge

    def drop_nodes(self) -> None:
        ask = self._judge.source.ask
        if len(self.program.nodes) > 1:
            self._take_first(lambda: ask(tasks.single_nodes, self.program))
        for _ in range(_MOST_ROUNDS):
            if not self._take_first(lambda: ask(tasks.parts, self.program)):
                break

    def shrink_tensors(self) -> None:
        def smaller() -> list[Program]:
            source = self._judge.source
            return source.ask(tasks.with_smaller_tensors, self.program, self.outcome.run)

        for _ in range(_MOST_ROUNDS - 1):
            if not self._take_first(smaller):
                break

    def leave_alone(self) -> None:
        """Without the other programs of its model, and without microkernels, if the fault stays."""
        if self.program.is_heavy:
            self._take_first(lambda: [replace(self.program, is_heavy=False)])
        if self.outcome.company:
            self._take_first(lambda: [self.program])

    def _take_first(self, candidates: Callable[[], Sequence[Program]]) -> bool:
        """Whether one of them has the fault. A framework that crashes on them leaves none."""
        with suppress(WorkerDied):
            programs = candidates()
            if not programs:
                return False
            for program, outcome in self._judge.outcomes(programs, self.outcome.step):
                if outcome.is_like(self.outcome):
                    self.program, self.outcome = program, outcome
                    return True
        return False
