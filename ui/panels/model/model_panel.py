"""The model's source nodes, as a table and as a graph, with the chosen one's details."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QItemSelectionModel, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QTreeView, QWidget

from passbench.app.session.nodes import Nodes
from passbench.engine.model.graph import Node, SourceGraph
from passbench.ui.panels.model.graph_panel import GraphPanel
from passbench.ui.panels.model.node_details import NodeDetails
from passbench.ui.panels.model.node_properties import NodeProperties
from passbench.ui.widgets.construction import above, beside, column, having, row
from passbench.ui.widgets.item_models import ROOT, Index, Role
from passbench.ui.widgets.labels import ElidedLabel, counted, short_type, tooltip
from passbench.ui.widgets.search_field import SearchField
from passbench.ui.widgets.tables import Cells

_TITLES = ("Node", "Op", "Result", "Source")
_LEAST_WIDTH = 90


def _cells_of(node: Node) -> tuple[str, ...]:
    return node.name, node.op, short_type(node.type), node.place


class _NodeTable(QAbstractTableModel):
    """`rows` are the positions of the nodes that the search leaves."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.nodes: Sequence[Node] = ()
        self.rows: list[int] = []

    def show(self, nodes: Sequence[Node], words: list[str]) -> None:
        self.beginResetModel()
        texts = enumerate(" ".join(_cells_of(node)).casefold() for node in nodes)
        self.nodes, self.rows = nodes, [n for n, text in texts if all(w in text for w in words)]
        self.endResetModel()

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: Index = ROOT) -> int:
        return len(_TITLES)

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        node = self.nodes[self.rows[index.row()]]
        if role == Role.DisplayRole:
            return _cells_of(node)[index.column()]
        if role == Role.ToolTipRole:
            return tooltip(node.name, node.op, node.type, node.file and f"{node.file}:{node.line}")
        return None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        return _TITLES[section] if role == Role.DisplayRole else None


class _NodeView(QTreeView):
    """Its columns fit all nodes, so that they stand still while the user searches."""

    def __init__(self) -> None:
        super().__init__()
        self._wanted: dict[int, int] = {}

    def fit_to(self, rows: Sequence[Sequence[str]]) -> None:
        self._wanted = {}
        for section, title in enumerate(_TITLES):
            longest = max((cells[section] for cells in rows), key=len, default="")
            self.setColumnHidden(section, not longest)
            if longest:
                widths = map(self.fontMetrics().horizontalAdvance, (longest, title))
                self._wanted[section] = max(widths) + 16
        self._share_the_width()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._share_the_width()

    def _share_the_width(self) -> None:
        """Where there is too little, the widest columns give way."""
        room, waiting = self.viewport().width(), len(self._wanted)
        for section in sorted(self._wanted, key=self._wanted.__getitem__):
            width = min(self._wanted[section], max(room // waiting, _LEAST_WIDTH))
            self.setColumnWidth(section, width)
            room, waiting = room - width, waiting - 1


class ModelPanel(QWidget):
    def __init__(self, nodes: Nodes) -> None:
        super().__init__()
        self._source = nodes
        self.status, self._nodes = ElidedLabel(), _NodeTable(self)
        self.graph_panel = GraphPanel(nodes)
        self.graph = self.graph_panel.view
        self.table = having(_NodeView(), accessibleName="Nodes", rootIsDecorated=False)
        having(self.table, uniformRowHeights=True, textElideMode=Qt.TextElideMode.ElideMiddle)
        self.search = SearchField("Search nodes", self.table)
        self.table.setModel(self._nodes)
        self.table.setItemDelegate(Cells(self))
        self.details = NodeDetails(nodes)
        self.properties = NodeProperties(nodes)
        left = QWidget()
        stack = column(left, 4)
        stack.addLayout(row(self.search, self.status))
        stack.addWidget(self.table)
        middle = above((self.graph_panel, 3), (self.details, 2))
        parts = beside((left, 9), (middle, 9), (self.properties, 5))
        column(self, 0, (6, 4, 6, 4)).addWidget(parts)
        self.search.textChanged.connect(self._filter)
        self.table.selectionModel().currentRowChanged.connect(self._on_row)
        self.graph.nodes_clicked.connect(lambda positions: self._choose(*positions))
        nodes.graph.watch(self._show_graph)
        nodes.selected.watch(self._select)

    def _show_graph(self, graph: SourceGraph | None) -> None:
        if graph is None:
            self.status.setText("Reading…")
            return
        self.graph_panel.show_graph(graph)
        self._nodes.nodes = graph.nodes
        self._filter()
        self.table.fit_to([_cells_of(node) for node in graph.nodes])

    def _select(self, names: Sequence[str]) -> None:
        wanted = set(names)
        positions = [n for n, node in enumerate(self._nodes.nodes) if node.name in wanted]
        self.graph.select(set(positions))
        selection, rows = self.table.selectionModel(), self._nodes.rows
        flags = QItemSelectionModel.SelectionFlag.Select | QItemSelectionModel.SelectionFlag.Rows
        selection.clearSelection()
        for position in reversed([n for n in positions if n in rows]):
            selection.select(index := self._nodes.index(rows.index(position), 0), flags)
            self.table.scrollTo(index)

    def _on_row(self, index: Index) -> None:
        if index.isValid():
            self._choose(self._nodes.rows[index.row()])

    def _choose(self, *positions: int) -> None:
        self._source.choose(*(self._nodes.nodes[position].name for position in positions))

    def _filter(self) -> None:
        nodes = self._nodes
        nodes.show(nodes.nodes, self.search.words())
        some = f"{len(nodes.rows):,} of " if len(nodes.rows) < len(nodes.nodes) else ""
        self.status.setText(some + counted(len(nodes.nodes), "node"))
        self._select(self._source.selected.value)
