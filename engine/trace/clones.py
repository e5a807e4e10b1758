"""The programs that a warm worker keeps in memory, to resume from. They share their weights."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from passbench.engine.compiler.mlir.program import MlirProgram
from passbench.engine.compiler.program import Program
from passbench.engine.trace.assignment import Milestone

# An op takes about 200 bytes. A large model may exceed this, so that it keeps a few clones.
_MOST_OPS = 250_000
_FEWEST_CLONES = 12


@dataclass
class _Clone:
    program: Program
    milestone: Milestone
    # The number of the last build that went through it.
    build: int


class Clones:
    def __init__(self) -> None:
        self._by_state: dict[str, _Clone] = {}
        self._build = 0

    def __contains__(self, state: str) -> bool:
        return state in self._by_state

    def begin_build(self, known: Iterable[Milestone]) -> None:
        """The clones on this build's way are the last to be dropped."""
        self._build += 1
        for milestone in known:
            if clone := self._by_state.get(milestone.state):
                clone.build = self._build

    def keep(self, milestone: Milestone, program: Program) -> None:
        if clone := self._by_state.get(milestone.state):
            clone.build = self._build
        elif copy := program.resumable_copy():
            self._by_state[milestone.state] = _Clone(copy, milestone, self._build)
            while self._is_over_budget():
                del self._by_state[self._least_useful().milestone.state]

    def program_at(self, state: str) -> Program | None:
        """A copy, which steps may change."""
        clone = self._by_state.get(state)
        return clone.program.resumable_copy() if clone else None

    def state_of(self, program: MlirProgram, ir: Path | None) -> str | None:
        """A kept state with the same IR, weights and locations. `ir` is the program's text."""
        for state, clone in self._by_state.items():
            other = clone.program
            alike = clone.milestone.ir == ir
            if alike and isinstance(other, MlirProgram) and program.identical_to(other):
                return state
        return None

    def _is_over_budget(self) -> bool:
        ops = sum(clone.milestone.ops for clone in self._by_state.values())
        return ops > _MOST_OPS and len(self._by_state) > _FEWEST_CLONES

    def _least_useful(self) -> _Clone:
        """Among those of the oldest build, the one that is quickest to make again."""
        oldest = min(clone.build for clone in self._by_state.values())
        clones = [clone for clone in self._by_state.values() if clone.build == oldest]
        clones.sort(key=lambda clone: clone.milestone.elapsed)
        gaps = [math.inf]
        gaps += [b.milestone.elapsed - a.milestone.elapsed for a, b in pairwise(clones)]
        return clones[gaps.index(min(gaps))]
