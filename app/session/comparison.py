"""The current pipeline beside another."""

from passbench.app.session.observers import Event
from passbench.engine.checks.pipelines import IrPair, SideBySide


class PipelineComparison:
    """`message` says why there are no `sides`. `place_index` is that of the IR to compare."""

    def __init__(self) -> None:
        self.sides: SideBySide | None = None
        self.message, self.place_index = "", 0
        self.changed: Event[()] = Event()
        self.place_chosen: Event[()] = Event()

    @property
    def place(self) -> IrPair | None:
        return self.sides.places[self.place_index] if self.sides and self.sides.places else None

    def set_sides(self, sides: SideBySide | None, message: str = "") -> None:
        self.sides, self.message, self.place_index = sides, message, 0
        self.changed.emit()

    def choose_place(self, index: int) -> None:
        self.place_index = index
        self.place_chosen.emit()
