"""Searches that ask as few questions as they can, since each costs a compile."""

from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")


def shortest_prefix(count: int, has_fault: Callable[[int], bool]) -> int:
    """The least length from 1 that has the fault. The length `count` is known to have it."""
    low, high = 0, count
    while high - low > 1:
        middle = (low + high) // 2
        if has_fault(middle):
            high = middle
        else:
            low = middle
    return high


def shortest_suffix(items: list[T], has_fault: Callable[[list[T]], bool]) -> list[T]:
    """The fewest last items that have the fault. All items together are known to have it."""
    # Most faults need only the last few, so those are tried before a bisection.
    enough = next((n for n in (1, 2, 4) if n < len(items) and has_fault(items[-n:])), len(items))
    return items[-shortest_prefix(enough, lambda n: has_fault(items[-n:])) :]


def minimized(items: list[T], has_fault: Callable[[list[T]], bool]) -> list[T]:
    """Delta debugging: drop ever shorter runs of items while the fault stays. The last is kept."""
    size = len(items) // 2
    while size:
        start = 0
        while start < len(items) - 1:
            fewer = items[:start] + items[min(start + size, len(items) - 1) :]
            if has_fault(fewer):
                items = fewer
            else:
                start += size
        size //= 2
    return items


def minimal_subset(items: Sequence[T], has_fault: Callable[[list[T]], bool]) -> list[T]:
    """A smallest set of items that shows the fault. All items do, and the empty set does not.

    Each one takes a bisection: it is the last of the shortest prefix that shows the fault together
    with those found so far.
    """
    found: list[T] = []
    rest = list(items)
    while rest:

        def with_prefix(length: int, rest: list[T] = rest, found: list[T] = found) -> bool:
            return has_fault([*rest[:length], *found])

        length = shortest_prefix(len(rest), with_prefix)
        found, rest = [rest[length - 1], *found], rest[: length - 1]
        if not rest or has_fault(found):
            break
    return found
