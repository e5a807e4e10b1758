"""Searches that ask as few questions as they can, since each costs a compile."""

from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")


def shortest(count: int, shows: Callable[[int], bool]) -> int:
    """The least length from 1 that `shows` the fault, which the length `count` is known to."""
    low, high = 0, count
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if shows(middle) else (middle, high)
    return high


def culprits(items: Sequence[T], shows: Callable[[list[T]], bool]) -> list[T]:
    """A smallest set of items that shows the fault. All of them do, and none does not.

    Each one takes a bisection: it is the last of the shortest prefix that shows the fault together
    with those found so far.
    """
    found: list[T] = []
    rest = list(items)
    while rest:

        def with_prefix(length: int, rest: list[T] = rest, found: list[T] = found) -> bool:
            return shows([*rest[:length], *found])

        length = shortest(len(rest), with_prefix)
        found, rest = [rest[length - 1], *found], rest[: length - 1]
        if not rest or shows(found):
            break
    return found
