"""The memory that the current build needs."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from passbench.app.session.observers import Event
from passbench.engine.memory.plan import CallPlan, MemoryPlan
from passbench.engine.memory.summaries import save_buffers


class Memory:
    """`message` says why there is no `plan`, or that it is from before an edit.

    `index` is that of the command whose buffers are listed. `picked` has the source nodes of what
    the user has clicked, and `line_wanted` a line of the IR that the allocating step gave.
    """

    def __init__(self) -> None:
        self.plan: MemoryPlan | None = None
        self.message = ""
        self.function = ""
        self.index: int | None = None
        self.changed: Event[()] = Event()
        self.message_changed: Event[()] = Event()
        self.index_changed: Event[()] = Event()
        self.picked: Event[tuple[str, ...]] = Event()
        self.line_wanted: Event[int] = Event()

    @property
    def call(self) -> CallPlan | None:
        return self.plan.call(self.function) if self.plan else None

    @property
    def has_data(self) -> bool:
        return self.plan is not None

    def data_writer(self) -> Callable[[Path], None]:
        return partial(save_buffers, self.call.buffers if self.call else ())

    def set_plan(self, plan: MemoryPlan | None, message: str = "") -> None:
        self.plan = plan
        self.message = message
        self.choose_function(self.function)

    def set_message(self, message: str) -> None:
        self.message = message
        self.message_changed.emit()

    def choose_function(self, name: str) -> None:
        self.function = name
        self.index = self.call.peak if self.call else None
        self.changed.emit()

    def choose_command(self, index: int | None) -> None:
        self.index = index
        self.index_changed.emit()
