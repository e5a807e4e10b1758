"""How the session tells its observers of a change. They are called at once, in order."""

from collections.abc import Callable
from typing import Generic, TypeVar, TypeVarTuple

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")


class Event(Generic[*Arguments]):
    def __init__(self) -> None:
        self._observers: list[Callable[[*Arguments], object]] = []

    def connect(self, observer: Callable[[*Arguments], object]) -> None:
        self._observers.append(observer)

    def emit(self, *arguments: *Arguments) -> None:
        for observer in tuple(self._observers):
            observer(*arguments)


class Value(Generic[T]):
    """Setting it to an equal value is no change."""

    def __init__(self, value: T) -> None:
        self._value = value
        self.changed: Event[()] = Event()

    @property
    def value(self) -> T:
        return self._value

    def set(self, value: T) -> None:
        if value != self._value:
            self._value = value
            self.changed.emit()

    def watch(self, observer: Callable[[T], object]) -> None:
        """Give `observer` the value now, and after each change."""
        follow(lambda: observer(self._value), self.changed)


def follow(observer: Callable[[], object], *events: Event[()]) -> None:
    """Call `observer` now, and after each of the events."""
    for event in events:
        event.connect(observer)
    observer()
