"""What the tables have in common."""

from collections.abc import Sequence

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPalette
from PySide6.QtWidgets import (
    QAbstractItemView,
    QHeaderView,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTreeWidget,
    QTreeWidgetItem,
)

from passbench.ui.widgets.construction import having
from passbench.ui.widgets.labels import tooltip
from passbench.ui.widgets.theme import Tone, current_theme

_TONE = Qt.ItemDataRole.UserRole + 1


class Cells(QStyledItemDelegate):
    def sizeHint(
        self, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> QSize:
        return super().sizeHint(option, index) + QSize(8, 3)

    def initStyleOption(
        self, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> None:
        super().initStyleOption(option, index)
        if tone := index.data(_TONE):
            option.palette.setColor(QPalette.ColorRole.Text, getattr(current_theme(), tone))


class Table(QTreeWidget):
    """The first column stretches. The columns in `numbers` are set to the right.

    `hint` shows while there is no row.
    """

    def __init__(
        self, name: str, titles: Sequence[str], numbers: range | None = None, hint: str = ""
    ) -> None:
        super().__init__()
        having(self, accessibleName=name, rootIsDecorated=False, uniformRowHeights=True)
        self.hint = hint
        self._numbers = range(1, len(titles)) if numbers is None else numbers
        self.setItemDelegate(Cells(self))
        self.setHeaderLabels(list(titles))
        header = self.header()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        header.setMinimumSectionSize(56)
        self._align(self.headerItem())

    @property
    def current_row(self) -> int:
        return self.currentIndex().row()

    def add_row(self, *texts: str) -> QTreeWidgetItem:
        self.addTopLevelItem(item := QTreeWidgetItem(list(texts)))
        item.setToolTip(0, tooltip(texts[0]))
        self._align(item)
        return item

    def choose_row(self, row: int) -> None:
        if item := self.topLevelItem(row):
            self.setCurrentItem(item)

    def set_tone(self, item: QTreeWidgetItem, column: int, tone: Tone) -> None:
        """A colour that follows the theme."""
        item.setData(column, _TONE, tone)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        paint_hint(self, self.hint)

    def _align(self, item: QTreeWidgetItem) -> None:
        right = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        for section in self._numbers:
            item.setTextAlignment(section, right)


def paint_hint(view: QAbstractItemView, hint: str) -> None:
    """For the end of a view's paint event: says why it is empty, if it is."""
    if hint and not view.model().rowCount():
        with QPainter(view.viewport()) as painter:
            painter.setPen(current_theme().muted)
            flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
            painter.drawText(view.viewport().rect().adjusted(12, 0, -12, 0), flags, hint)
