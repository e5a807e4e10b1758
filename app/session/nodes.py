"""The model's source nodes, and which of them are selected."""

import enum
from collections.abc import Iterable, Sequence

from passbench.app.session.observers import Event, Value
from passbench.engine.model.graph import SourceGraph
from passbench.engine.trace.origins import NodeChange, NodesChanged


class Shading(enum.StrEnum):
    """What the colour of a node in the graph stands for."""

    KIND = enum.auto()
    TIME = enum.auto()
    ERROR = enum.auto()


class Nodes:
    """`selected` has the names of those that the user chose, or that a line or a kernel has.

    Each of their `kernels` has a name, its seconds in a call, and the number of nodes in it.
    `mapped` says that the build's kernels are known, and `followed` that all its steps are.
    `figures` has each node's seconds or error, as the `shading` asks.
    """

    def __init__(self) -> None:
        self.graph: Value[SourceGraph | None] = Value(None)
        self.selected: Value[tuple[str, ...]] = Value(())
        self.kernels: Value[Sequence[tuple[str, float | None, int]]] = Value(())
        self.mapped, self.followed = Value(False), False
        self.input_types: Sequence[str] = ()
        self.of_kernels: dict[str, tuple[str, ...]] = {}
        self.shading, self.why_no_figures = Value(Shading.KIND), Value("")
        self.figures: Value[dict[str, float]] = Value({})
        self.chosen: Event[()] = Event()
        self.changes_found: Event[()] = Event()
        self._by_run: dict[tuple[str, int], NodesChanged] = {}

    def choose(self, *names: str) -> None:
        """Select them, and ask for their lines and kernels."""
        self.selected.set(names)
        self.chosen.emit()

    def add_changes(self, found: Iterable[NodesChanged], *, are_last: bool = False) -> None:
        self._by_run |= {(each.step, each.round): each for each in found}
        self.followed = are_last
        self.changes_found.emit()

    def forget_changes(self) -> None:
        self._by_run, self.followed = {}, False
        self.changes_found.emit()

    def changes_of_selected(self) -> list[NodeChange]:
        """One for each run of a step that changes any of them, with the most lines that one has."""
        changes = []
        for run in self._by_run.values():
            if lines := [run.lines[name] for name in self.selected.value if name in run.lines]:
                changes.append(NodeChange(run.step, run.round, max(lines)))
        return changes
