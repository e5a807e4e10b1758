"""The bytes of a build's files, with the weights by packing and by layer."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QTreeWidgetItem

from passbench.engine.memory.plan import MemoryPlan, Weight
from passbench.engine.memory.summaries import WeightGroup, by_layer, by_packing
from passbench.engine.modules.parts import WEIGHTS
from passbench.engine.storage.byte_sizes import readable_size
from passbench.ui.widgets.labels import tooltip
from passbench.ui.widgets.tables import Table

_GROUP = Qt.ItemDataRole.UserRole
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_WEIGHTS_IN_A_TIP = 6


class FileTree(Table):
    """A packing gets the rows of its layers when it is opened, as there may be thousands."""

    weight_chosen = Signal(object)
    weight_opened = Signal(object)

    def __init__(self) -> None:
        super().__init__("Bytes of the file", ("The .vmfb", "Size"), hint="The build made no file.")
        self.setRootIsDecorated(True)
        self.setIndentation(12)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self._packings: list[WeightGroup] = []
        self._layers: list[WeightGroup] = []
        self.itemExpanded.connect(self._add_layers)
        self.itemClicked.connect(lambda item: self._tell(item, is_opened=False))
        self.itemActivated.connect(lambda item: self._tell(item, is_opened=True))

    def show_plan(self, plan: MemoryPlan) -> None:
        self.clear()
        self._packings.clear()
        self._layers.clear()
        size = f": {readable_size(plan.file_bytes)}" if plan.parts else ""
        self.headerItem().setText(0, f"The .vmfb{size}")
        if plan.archive_bytes is not None:
            item = self.add_row("Weights, apart in the .irpa", readable_size(plan.archive_bytes))
            self._add_packings(item, [each for each in plan.weights if each.is_apart])
        for part in plan.parts:
            item = self.add_row(part.name, readable_size(part.bytes))
            if part.name == WEIGHTS:
                self._add_packings(item, [each for each in plan.weights if not each.is_apart])

    def _add_packings(self, parent: QTreeWidgetItem, weights: list[Weight]) -> None:
        for group in by_packing(weights):
            item = _child(parent, group, self._packings)
            item.setChildIndicatorPolicy(QTreeWidgetItem.ChildIndicatorPolicy.ShowIndicator)
        parent.setExpanded(True)

    def _add_layers(self, item: QTreeWidgetItem) -> None:
        if _depth_of(item) != 1 or item.childCount():
            return
        for group in by_layer(self._packings[item.data(0, _GROUP)].weights):
            largest = group.weights[:_WEIGHTS_IN_A_TIP]
            lines = (f"{each.type}: {readable_size(each.bytes)}" for each in largest)
            _child(item, group, self._layers).setToolTip(0, tooltip(group.name, *lines))

    def _tell(self, item: QTreeWidgetItem, *, is_opened: bool) -> None:
        if _depth_of(item) == 2:
            signal = self.weight_opened if is_opened else self.weight_chosen
            signal.emit(self._layers[item.data(0, _GROUP)].weights[0])


def _child(
    parent: QTreeWidgetItem, group: WeightGroup, groups: list[WeightGroup]
) -> QTreeWidgetItem:
    """The row knows its group by its index in `groups`."""
    item = QTreeWidgetItem(parent, [group.name, readable_size(group.bytes)])
    item.setTextAlignment(1, _RIGHT)
    item.setData(0, _GROUP, len(groups))
    groups.append(group)
    return item


def _depth_of(item: QTreeWidgetItem) -> int:
    parent = item.parent()
    return _depth_of(parent) + 1 if parent else 0
