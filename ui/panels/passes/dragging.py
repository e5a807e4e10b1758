"""Starts the drag of a pass."""

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QDrag
from PySide6.QtWidgets import QAbstractItemView

from passbench.ui.widgets.labels import counted, plain_label


def start_drag(view: QAbstractItemView, action: Qt.DropAction) -> None:
    """Drag the selected rows as a small tag. Qt's picture of them would hide the drop line."""
    rows = view.selectionModel().selectedRows()
    rows = [row for row in rows if row.flags() & Qt.ItemFlag.ItemIsDragEnabled]
    if not rows:
        return
    tag = plain_label(rows[0].data() if len(rows) == 1 else counted(len(rows), "step"))
    tag.setStyleSheet("background: palette(highlight); color: palette(highlighted-text)")
    tag.setMargin(3)
    tag.adjustSize()
    drag = QDrag(view)
    drag.setMimeData(view.model().mimeData(rows))
    drag.setPixmap(tag.grab())
    drag.setHotSpot(QPoint(-16, -14))
    drag.exec(action)
