"""Which steps the user has chosen, and what the pane of IR shows."""

import enum

from passbench.app.session.build import Build
from passbench.app.session.conditions import Condition
from passbench.app.session.observers import Event, Value
from passbench.engine.pipeline.steps import Step


class Pane(enum.Enum):
    STEP = enum.auto()
    KERNEL = enum.auto()
    COMPARISON = enum.auto()


class Selection:
    """`current` is the id of the step whose IR shows. `ids` has all that an edit applies to.

    `jumped` comes before `changed` when the step was chosen elsewhere than in the list.
    `walk_wanted` asks the list for the next step on show, or with -1 the previous one.
    `pressed` comes with each click on a step, the current one too.
    """

    def __init__(self, build: Build) -> None:
        self.current = self._awaited = self._gone = ""
        self._order: list[str] = []
        self.ids: list[str] = []
        self.pane = Value(Pane.STEP)
        self.jumped: Event[()] = Event()
        self.changed: Event[()] = Event()
        self.walk_wanted: Event[int] = Event()
        self.pressed: Event[()] = Event()
        self._build = build
        self.while_step_shows = Condition(lambda: self.shows_step, self.pane.changed)
        build.replanned.connect(self._on_plan)

    @property
    def step(self) -> Step | None:
        return self._build.steps.get(self.current)

    @property
    def shows_step(self) -> bool:
        """Whether the pane has the list's step, and not a kernel or another pipeline."""
        return self.pane.value is Pane.STEP

    @property
    def wanted(self) -> str:
        return self._awaited or self.current

    def select(self, id: str) -> None:
        if id in self._build.steps:
            self.current = id
            self.ids = [id]
            self._awaited = self._gone = ""
            self.jumped.emit()
            self.changed.emit()

    def select_when_there(self, id: str) -> None:
        """Before the pipeline is known, too."""
        self._awaited = id
        self.select(id)

    def move_to(self, id: str) -> None:
        """The list's cursor is on this step now."""
        if id != self.current:
            self.current = id
            self._awaited = self._gone = ""
            self.changed.emit()

    def set_ids(self, ids: set[str]) -> None:
        self.ids = [id for id in self._build.steps if id in ids]

    def _on_plan(self) -> None:
        """A step that goes, as with Undo, leaves the one before it selected until it is back."""
        steps = self._build.steps
        order = self._order
        self._order = list(steps)
        self.ids = [id for id in self.ids if id in steps]
        if self._gone in steps:
            self.select(self._gone)
        elif self.current and self.current not in steps:
            gone = self._gone or self.current
            earlier = order[: order.index(self.current)]
            self._fall_back(next((id for id in reversed(earlier) if id in steps), ""))
            self._gone = gone
        self.select(self._awaited)

    def _fall_back(self, id: str) -> None:
        self.current = id
        self.ids = [id] if id else []
        self.jumped.emit()
        self.changed.emit()
