"""What the user is reading of the selected step's IR."""

from collections.abc import Collection
from dataclasses import dataclass

from passbench.app.session.observers import Event, Value
from passbench.engine.compiler.diagnostics import Origins
from passbench.engine.ir.search import Needle
from passbench.engine.trace.results import StepResult


@dataclass(frozen=True)
class MarkedLines:
    """The line `shown` comes into view. Unless the node `is_chosen` just now, a cursor stays."""

    lines: Collection[int]
    summary: str
    shown: int | None
    is_chosen: bool


class StepIr:
    """`result` is the chosen round's. `on_screen` is the same once the IR after it has loaded.

    `matches` counts those of the `needle` after each step. `origins` are for the IR on screen.
    """

    def __init__(self) -> None:
        self.result: Value[StepResult | None] = Value(None)
        self.on_screen: StepResult | None = None
        self.needle = Value(Needle())
        self.matches: dict[str, int] = {}
        self.matches_changed: Event[()] = Event()
        self.origins: Value[Origins | None] = Value(None)
        self.origins_wanted: Event[()] = Event()
        self.loaded: Event[()] = Event()
        self.line_clicked: Event[int] = Event()
        # Requests to the pane: a round and a line, and lines to mark.
        self.line_wanted: Event[int, int | None] = Event()
        # The same, for a line from 0 of the IR that the step gave.
        self.op_wanted: Event[int, int | None] = Event()
        self.marks_wanted: Event[MarkedLines] = Event()

    def set_matches(self, matches: dict[str, int]) -> None:
        self.matches = matches
        self.matches_changed.emit()

    def note_loaded(self, result: StepResult | None) -> None:
        self.on_screen = result
        self.loaded.emit()
