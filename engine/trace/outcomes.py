"""What the cache knows of a build: a graph of states, with a stage on each edge.

A state is a name for a program. It is the hash of the way there, unless the worker has found that
an earlier state has the same module. Builds that reach one state share all that follows it.
"""

import functools
from dataclasses import dataclass

from passbench.engine.storage.cache import Cache, key_of
from passbench.engine.trace.results import StepResult
from passbench.engine.trace.schedule import Stage

# About five builds.
_MOST_RECENT = 1500


@dataclass(frozen=True)
class Outcome:
    """What a stage did, and the state that it led to."""

    results: tuple[StepResult, ...]
    state: str


_recent: dict[tuple[Cache, str], Outcome] = {}


def new_state(state: str, stage: Stage) -> str:
    """The name of the program that `stage` makes of `state`, if it equals no earlier one."""
    return key_of(state, stage.digest)


class Outcomes:
    """The cache as one build sees it. Each file is checked once."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._has = functools.cache(cache.has)

    def of(self, state: str, stage: Stage) -> Outcome | None:
        """None if the stage has not run from this state, or one of its files has left the cache."""
        key = new_state(state, stage)
        outcome = _recent.get((self._cache, key))
        if outcome is None or not self._cache.mark_value_used(key):
            outcome = self._cache.value(key)
        if outcome is None or not all(self._has(f) for r in outcome.results for f in r.files):
            _recent.pop((self._cache, key), None)
            return None
        self._remember(key, outcome)
        return outcome

    def store(self, state: str, stage: Stage, outcome: Outcome) -> None:
        self._cache.put_value(new_state(state, stage), outcome)

    def _remember(self, key: str, outcome: Outcome) -> None:
        """The next edit then need not read it again."""
        if len(_recent) > _MOST_RECENT:
            _recent.clear()
        _recent[self._cache, key] = outcome
