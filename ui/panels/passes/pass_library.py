"""The compiler's registered passes, to search and to drag into the pipeline."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QAbstractListModel, QMimeData, QModelIndex, QSize, Qt, Signal
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QAbstractItemView,
    QListView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QWidget,
)

from passbench.engine.passes.info import Catalog, PassInfo
from passbench.ui.panels.passes.dragging import start_drag
from passbench.ui.panels.passes.pass_model import PASS_MIME
from passbench.ui.widgets.construction import column, having
from passbench.ui.widgets.item_models import ROOT, Index, Role
from passbench.ui.widgets.labels import tooltip
from passbench.ui.widgets.search_field import SearchField, best_matches
from passbench.ui.widgets.tables import paint_hint
from passbench.ui.widgets.theme import current_theme

DESCRIPTION = Role.AccessibleDescriptionRole


class _Passes(QAbstractListModel):
    def __init__(self) -> None:
        super().__init__()
        self._passes: list[PassInfo] = []

    def set_passes(self, passes: list[PassInfo]) -> None:
        self.beginResetModel()
        self._passes = passes
        self.endResetModel()

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self._passes)

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        info = self._passes[index.row()]
        if role == Role.ToolTipRole:
            return tooltip(info.name, info.description)
        return {Role.DisplayRole: info.name, DESCRIPTION: info.description}.get(Role(role))

    def flags(self, index: Index) -> Qt.ItemFlag:
        return super().flags(index) | Qt.ItemFlag.ItemIsDragEnabled

    def mimeTypes(self) -> list[str]:
        return [PASS_MIME]

    def mimeData(self, indexes: Sequence[QModelIndex]) -> QMimeData:
        data = QMimeData()
        data.setData(PASS_MIME, self._passes[indexes[0].row()].name.encode())
        return data


class _TwoLines(QStyledItemDelegate):
    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(0, 2 * option.fontMetrics.height() + 6)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        palette, metrics = option.palette, option.fontMetrics
        colours = palette.text().color(), current_theme().muted
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(option.rect, palette.highlight())
            colours = (palette.highlightedText().color(),) * 2
        area = option.rect.adjusted(6, 3, -6, -3)
        for text, colour in zip((index.data(), index.data(DESCRIPTION)), colours, strict=True):
            painter.setPen(colour)
            painter.drawText(
                area, metrics.elidedText(text, Qt.TextElideMode.ElideRight, area.width())
            )
            area.adjust(0, metrics.height(), 0, 0)


class _List(QListView):
    def startDrag(self, actions: Qt.DropAction) -> None:
        start_drag(self, Qt.DropAction.CopyAction)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        paint_hint(self, "No pass has these words.")


class PassLibrary(QWidget):
    insert_requested = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self._catalog: Catalog = {}
        self._passes = _Passes()
        self.list = having(_List(), uniformItemSizes=True, accessibleName="Pass library")
        self.search = SearchField("Search passes", self.list)
        self.list.setModel(self._passes)
        self.list.setItemDelegate(_TwoLines(self))
        self.list.setDragDropMode(QAbstractItemView.DragDropMode.DragOnly)
        layout = column(self, 4, (4, 4, 4, 4))
        layout.addWidget(self.search)
        layout.addWidget(self.list)
        self.search.textChanged.connect(self._filter)
        self.list.activated.connect(self._insert)
        self.search.returnPressed.connect(self._insert)

    def take_focus(self) -> None:
        self.search.take_focus()

    def _insert(self) -> None:
        if name := self.list.currentIndex().data():
            self.insert_requested.emit(name)

    def set_catalog(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self.search.setPlaceholderText(f"Search {len(catalog)} passes, then drag one in")
        self._filter()

    def _filter(self) -> None:
        words = self.search.words()
        self._passes.set_passes(best_matches(self._catalog.values(), words))
        if words:
            self.list.setCurrentIndex(self._passes.index(0))
