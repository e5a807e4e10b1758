"""Errors, warnings, and notes on what Passbench did on its own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from passbench.app.session.observers import Event, Value
from passbench.engine.compiler.diagnostics import Diagnostic

# The text of a button, and what it does.
Offers = Sequence[tuple[str, Callable[[], None]]]


@dataclass(frozen=True)
class Problem:
    diagnostic: Diagnostic
    step: str = ""
    round: int = 0


class Problems:
    """`obstacle` says what stands in the user's way, until the build is replaced."""

    def __init__(self) -> None:
        self.listed: list[Problem] = []
        self.obstacle = ""
        self.offers: Value[Offers] = Value(())
        self.changed: Event[()] = Event()
        self.obstructed: Event[str] = Event()
        self.withdrawn: Event[str] = Event()
        self.chosen: Event[Problem] = Event()

    def add(self, *problems: Problem) -> None:
        if new := [each for each in problems if each not in self.listed]:
            self.listed += [each for n, each in enumerate(new) if each not in new[:n]]
            self.changed.emit()

    def add_note(self, text: str) -> None:
        self.add(Problem(Diagnostic("note", text)))

    def add_error(self, message: str) -> None:
        self.obstruct(message)
        self.add(Problem(Diagnostic("error", message)))

    def obstruct(self, message: str) -> None:
        """Tell the user, without an entry in the list."""
        self.obstacle = message
        self.obstructed.emit(message)

    def clear(self) -> None:
        """They were about a build that is being replaced."""
        if obstacle := self.obstacle:
            self.obstacle = ""
            self.withdrawn.emit(obstacle)
        self._keep([])

    def drop_those_of_steps(self) -> None:
        self._keep([each for each in self.listed if not each.step])

    def _keep(self, problems: list[Problem]) -> None:
        self.offers.set(())
        if problems != self.listed:
            self.listed = problems
            self.changed.emit()
