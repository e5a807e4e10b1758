"""What the cache knows of a build: a graph of states, with a stage on each edge.

A state is a name for a program. It is the hash of the way there, unless the worker has found that
an earlier state has the same module. Builds that reach one state share all that follows it.
"""

from dataclasses import dataclass

from passbench.engine.storage.cache import Cache, key_of
from passbench.engine.trace.results import StepResult
from passbench.engine.trace.schedule import Stage


@dataclass(frozen=True)
class Outcome:
    """What a stage did, and the state that it led to."""

    results: tuple[StepResult, ...]
    state: str


def new_state(state: str, stage: Stage) -> str:
    """The name of the program that `stage` makes of `state`, if it equals no earlier one."""
    return key_of(state, stage.digest)


def known_outcome(cache: Cache, state: str, stage: Stage) -> Outcome | None:
    """None if the stage has not run from this state, or one of its files has left the cache."""
    outcome: Outcome | None = cache.value(new_state(state, stage))
    files = {file for result in outcome.results for file in result.files} if outcome else ()
    return outcome if all(map(cache.has, files)) else None


def store_outcome(cache: Cache, state: str, stage: Stage, outcome: Outcome) -> None:
    cache.put_value(new_state(state, stage), outcome)
