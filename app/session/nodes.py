"""The model's source nodes, and which of them are selected."""

from collections.abc import Iterable, Sequence

from passbench.app.session.observers import Event, Value
from passbench.engine.model.graph import SourceGraph
from passbench.engine.trace.origins import NodeChange, NodesChanged


class Nodes:
    """`selected` has the names of those that the user chose, or that a line or a kernel has.

    Each of their `kernels` has a name, its seconds in a call, and the number of nodes in it.
    `mapped` says that the build's kernels are known, and `followed` that all its steps are.
    """

    def __init__(self) -> None:
        self.graph: Value[SourceGraph | None] = Value(None)
        self.selected: Value[tuple[str, ...]] = Value(())
        self.kernels: Value[Sequence[tuple[str, float | None, int]]] = Value(())
        self.mapped, self.followed = Value(False), False
        self.chosen: Event[()] = Event()
        self.changes_found: Event[()] = Event()
        self._by_run: dict[tuple[str, int], NodesChanged] = {}

    def choose(self, name: str) -> None:
        """Select one, and ask for its lines and kernels."""
        self.selected.set((name,))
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
