"""What the user is reading of the selected step's IR."""

from collections.abc import Collection
from dataclasses import dataclass

from passbench.app.session.observers import Event, Value
from passbench.engine.trace.results import StepResult


@dataclass(frozen=True)
class MarkedLines:
    """The line `shown` comes into view."""

    lines: Collection[int]
    summary: str
    shown: int | None


class StepIr:
    """`result` is the chosen round's. `on_screen` is the same once the IR after it has loaded."""

    def __init__(self) -> None:
        self.result: Value[StepResult | None] = Value(None)
        self.on_screen: StepResult | None = None
        self.search = Value("")
        self.loaded: Event[()] = Event()
        self.line_clicked: Event[int] = Event()
        # Requests to the pane: a round and a line, a round's first match, lines, and the field.
        self.line_wanted: Event[int, int | None] = Event()
        self.match_wanted: Event[int] = Event()
        self.marks_wanted: Event[MarkedLines] = Event()
        self.search_wanted: Event[()] = Event()

    def note_loaded(self, result: StepResult | None) -> None:
        self.on_screen = result
        self.loaded.emit()
