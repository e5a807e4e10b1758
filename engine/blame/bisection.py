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


def shortest_tail(items: list[T], shows: Callable[[list[T]], bool]) -> list[T]:
    """The fewest last items that show the fault, which all of them together are known to."""
    # Most faults need only the last few, so those are tried before a bisection.
    enough = next((n for n in (1, 2, 4) if n < len(items) and shows(items[-n:])), len(items))
    return items[-shortest(enough, lambda n: shows(items[-n:])) :]


def thinned(items: list[T], shows: Callable[[list[T]], bool]) -> list[T]:
    """Without the runs of items, ever shorter, that the fault does not need. The last one stays."""
    size = len(items) // 2
    while size:
        start = 0
        while start < len(items) - 1:
            fewer = items[:start] + items[min(start + size, len(items) - 1) :]
            if shows(fewer):
                items = fewer
            else:
                start += size
        size //= 2
    return items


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
