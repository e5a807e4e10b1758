"""The passes that change the selected nodes, and the kernels that compute them."""

import re
from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from passbench.app.session.nodes import Nodes
from passbench.app.session.observers import follow
from passbench.engine.measuring.reports import rounded
from passbench.ui.widgets.construction import beside, column
from passbench.ui.widgets.labels import numbered, short_kernel_name, short_pass_name, tooltip
from passbench.ui.widgets.tables import Table

_PASSES = "Passes that change it"


class NodeDetails(QWidget):
    step_chosen = Signal(str, int)
    kernel_chosen = Signal(str)

    def __init__(self, nodes: Nodes) -> None:
        super().__init__()
        self._nodes = nodes
        self._kernel_names: list[str] = []
        self._runs: list[tuple[str, int]] = []
        self.passes = Table("The node's passes", (_PASSES, "Lines"))
        self.kernels = Table("The node's kernels", ("Its kernels", "ms", "Nodes"))
        self.passes.headerItem().setToolTip(1, "How many lines the node has after the pass")
        self.kernels.headerItem().setToolTip(2, "How many nodes share the kernel and its time")
        for table in (self.passes, self.kernels):
            table.header().setMinimumSectionSize(40)
        column(self, 0).addWidget(beside((self.passes, 7), (self.kernels, 8)))
        self.passes.currentItemChanged.connect(self._choose_step)
        self.passes.itemClicked.connect(self._choose_step)
        for signal in (self.kernels.itemClicked, self.kernels.itemActivated):
            signal.connect(self._choose_kernel)
        follow(self._show_passes, nodes.selected.changed, nodes.changes_found)
        follow(self._show_hints, nodes.selected.changed, nodes.changes_found, nodes.mapped.changed)
        nodes.kernels.watch(self._show_kernels)

    def _show_hints(self) -> None:
        nodes = self._nodes
        for table, is_known in ((self.passes, nodes.followed), (self.kernels, nodes.mapped.value)):
            answer = "None" if is_known else "Looking…"
            table.hint = answer if nodes.selected.value else "Select a node."
            table.viewport().update()
        is_growing = bool(nodes.selected.value and self._runs) and not nodes.followed
        self.passes.headerItem().setText(0, "Passes so far…" if is_growing else _PASSES)

    def _show_passes(self) -> None:
        """The list grows while the user reads it, so the rows that it has stay as they are."""
        changes = self._nodes.changes_of_selected()
        runs = [(change.step, change.round) for change in changes]
        if runs[: len(self._runs)] != self._runs:
            self.passes.blockSignals(True)
            self.passes.clear()
            self.passes.blockSignals(False)
        self._runs = runs
        for row, change in enumerate(changes):
            if not (item := self.passes.topLevelItem(row)):
                phase, *_, name = change.step.split("/")
                again = f", round {change.round}" if change.round > 1 else ""
                item = self.passes.add_row(
                    numbered(short_pass_name(re.sub(r"\.\d+$", "", name), phase), name) + again, ""
                )
                item.setToolTip(0, tooltip(change.step + again))
            item.setText(1, f"{change.lines:,}")

    def _show_kernels(self, kernels: Sequence[tuple[str, float | None, int]]) -> None:
        self.kernels.clear()
        self._kernel_names = [name for name, _, _ in kernels]
        for name, seconds, nodes in kernels:
            time = rounded(seconds and 1000 * seconds)
            item = self.kernels.add_row(short_kernel_name(name), time, f"{nodes:,}")
            item.setToolTip(0, tooltip(name, "Click to see its code."))

    def _choose_step(self) -> None:
        if self.passes.current_row >= 0:
            self.step_chosen.emit(*self._runs[self.passes.current_row])

    def _choose_kernel(self) -> None:
        if self.kernels.current_row >= 0:
            self.kernel_chosen.emit(self._kernel_names[self.kernels.current_row])
