"""How the functions fared that test themselves with `check.expect_*` ops."""

from collections.abc import Sequence
from dataclasses import dataclass

from passbench.engine.errors import ModelError

_MOST_FAILURES = 3


@dataclass(frozen=True)
class Outcome:
    """One function's. `count` is of the expectations that it reached. Also an event."""

    function: str
    count: int
    failures: tuple[str, ...]

    def __str__(self) -> str:
        if not self.failures:
            return f"{self.function} passes."
        more = len(self.failures) - _MOST_FAILURES
        listed = (*self.failures[:_MOST_FAILURES], *([f"and {more} more"] if more > 0 else []))
        return f"{self.function} fails {'; '.join(listed)}."


class FalseExpectation(ModelError):
    """A `check.expect_*` op does not hold."""


def summary_of(outcomes: Sequence[Outcome]) -> str:
    """With a line for each function that fails."""
    failed = [str(each) for each in outcomes if each.failures]
    if failed and len(outcomes) > 1:
        verb = "fails" if len(failed) == 1 else "fail"
        return "\n".join((f"{len(failed)} of {len(outcomes)} functions {verb}:", *failed))
    if failed:
        return failed[0]
    count = sum(each.count for each in outcomes)
    where = f"{len(outcomes)} functions" if len(outcomes) > 1 else outcomes[0].function
    if count == 1:
        return f"The expectation in {where} holds."
    return f"All {count} expectations in {where} hold." if count else "No expectation was reached."
