"""The view of the pass list, which warns of a bad order while a pass is still being dragged."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QDragEnterEvent, QDragLeaveEvent, QDragMoveEvent, QDropEvent, QPaintEvent
from PySide6.QtWidgets import QAbstractItemView, QStyleOptionViewItem, QTreeView

from passbench.ui.dragging import start_drag
from passbench.ui.pass_model import PassModel
from passbench.ui.tables import paint_hint
from passbench.ui.theme import current_theme

_Indicator = QAbstractItemView.DropIndicatorPosition


class PassTree(QTreeView):
    warning_changed = Signal(str)

    def __init__(self, model: PassModel) -> None:
        super().__init__()
        self.setModel(model)
        self._model = model
        self._place: str | None = None

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        paint_hint(self, "The steps come once the compiler has shown its pipeline.")

    def initViewItemOption(self, option: QStyleOptionViewItem) -> None:
        super().initViewItemOption(option)
        current_theme().outline_boxes(option.palette)

    def startDrag(self, actions: Qt.DropAction) -> None:
        start_drag(self, Qt.DropAction.MoveAction)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        # Qt judges the whole drag by the row that it enters on. Files go on to the window.
        if any(event.mimeData().hasFormat(format) for format in self._model.mimeTypes()):
            self.setState(QAbstractItemView.State.DraggingState)
            event.accept()
        else:
            event.ignore()

    def dragMoveEvent(self, event: QDragMoveEvent) -> None:
        super().dragMoveEvent(event)
        index, position = self.indexAt(event.position().toPoint()), self.dropIndicatorPosition()
        row, parent = index.row() + (position == _Indicator.BelowItem), index.parent()
        if position == _Indicator.OnItem:
            row, parent = -1, index
        place = self._model.place_at(row, parent) if event.isAccepted() else None
        if place != self._place:
            self._place = place
            self.warning_changed.emit(
                self._model.warning_for(event.mimeData(), place) if place else ""
            )

    def dragLeaveEvent(self, event: QDragLeaveEvent) -> None:
        super().dragLeaveEvent(event)
        self._end_drag()

    def dropEvent(self, event: QDropEvent) -> None:
        super().dropEvent(event)
        self._end_drag()

    def _end_drag(self) -> None:
        self._place = None
        self.warning_changed.emit("")
