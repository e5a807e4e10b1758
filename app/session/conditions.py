"""What has to hold for a command to be enabled."""

from collections.abc import Callable
from typing import Any, Protocol

from passbench.app.session.observers import Value


class Notifier(Protocol):
    """An event of the session, or a signal of Qt's."""

    def connect(self, observer: Callable[[], object], /) -> object: ...


class Condition:
    """It holds while `test` gives a true value. That can change only with one of the `changes`."""

    def __init__(self, test: Callable[[], object], *changes: Notifier) -> None:
        self._test = test
        self._changes = changes

    def __and__(self, other: "Condition") -> "Condition":
        return Condition(lambda: self.holds and other.holds, *self._changes, *other._changes)

    @property
    def holds(self) -> bool:
        return bool(self._test())

    def watch(self, observer: Callable[[bool], object]) -> None:
        """Tell `observer` whether it holds: now, and after each change."""
        for change in self._changes:
            change.connect(lambda: observer(self.holds))
        observer(self.holds)


ALWAYS = Condition(lambda: True)


def when_set(value: Value[Any]) -> Condition:
    return Condition(lambda: value.value, value.changed)
