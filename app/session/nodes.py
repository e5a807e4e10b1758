"""The model's source nodes, and which of them are selected."""

from collections.abc import Sequence

from passbench.app.session.observers import Event, Value
from passbench.engine.model.graph import SourceGraph


class Nodes:
    """`selected` has the names of those that the user chose, or that a line or a kernel has.

    Each of their `kernels` has a name, its seconds in a call, and the number of nodes in it.
    """

    def __init__(self) -> None:
        self.graph: Value[SourceGraph | None] = Value(None)
        self.selected: Value[tuple[str, ...]] = Value(())
        self.kernels: Value[Sequence[tuple[str, float | None, int]]] = Value(())
        self.chosen: Event[()] = Event()

    def choose(self, name: str) -> None:
        """Select one, and ask for its lines and kernels."""
        self.selected.set((name,))
        self.chosen.emit()
