"""The view of the pass list, which says what is wrong with a drop while the pass is dragged."""

from PySide6.QtCore import QEvent, QLine, QPoint, Qt, Signal
from PySide6.QtGui import (
    QDragEnterEvent,
    QDragLeaveEvent,
    QDragMoveEvent,
    QDropEvent,
    QHelpEvent,
    QPainter,
    QPaintEvent,
    QPen,
)
from PySide6.QtWidgets import QAbstractItemView, QStyleOptionViewItem, QToolTip, QTreeView

from passbench.engine.pipeline.steps import start_of
from passbench.ui.panels.passes.dragging import start_drag
from passbench.ui.panels.passes.pass_model import PassModel
from passbench.ui.widgets.tables import paint_hint
from passbench.ui.widgets.theme import current_theme


class PassTree(QTreeView):
    """It places drops itself. Qt takes the gap under a header for the one after the whole group."""

    takes_drops = True
    warning_changed = Signal(str, bool)

    def __init__(self, model: PassModel) -> None:
        super().__init__()
        self.setModel(model)
        self.setDropIndicatorShown(False)
        self._model = model
        self._place = ""
        self._refused = False
        self._pointer: QPoint | None = None

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        paint_hint(self, "The steps come once the compiler has shown its pipeline.")
        if self._pointer is not None:
            theme = current_theme()
            with QPainter(self.viewport()) as painter:
                painter.setPen(QPen(theme.error if self._refused else theme.accent, 2))
                painter.drawLine(self._gap_at(self._pointer)[1])

    def viewportEvent(self, event: QEvent) -> bool:
        if not isinstance(event, QHelpEvent):
            return super().viewportEvent(event)
        index = self.indexAt(event.pos())
        text = self._model.tooltip_at(index)
        QToolTip.showText(event.globalPos(), text, self.viewport(), self.visualRect(index))
        return True

    def restyle(self) -> None:
        self._model.restyle()

    def initViewItemOption(self, option: QStyleOptionViewItem) -> None:
        super().initViewItemOption(option)
        current_theme().outline_boxes(option.palette)

    def startDrag(self, actions: Qt.DropAction) -> None:
        start_drag(self, Qt.DropAction.MoveAction)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        # Qt judges the whole drag by the row that it enters on. Other files go on to the window.
        if self._model.can_take(event.mimeData()):
            self.setState(QAbstractItemView.State.DraggingState)
            event.accept()
        else:
            event.ignore()

    def dragMoveEvent(self, event: QDragMoveEvent) -> None:
        # For its scrolling at the edges.
        super().dragMoveEvent(event)
        data = event.mimeData()
        # A drop that will be refused is taken too, or there would be no event to explain it in.
        event.setAccepted(self._model.can_take(data))
        if not event.isAccepted():
            return
        self._pointer = event.position().toPoint()
        if (place := self._gap_at(self._pointer)[0]) != self._place:
            objection = self._model.objection(data, place)
            self._place, self._refused = place, bool(objection)
            warning = objection or self._model.warning_for(data, place)
            self.warning_changed.emit(warning, self._refused)
        self.viewport().update()

    def dragLeaveEvent(self, event: QDragLeaveEvent) -> None:
        super().dragLeaveEvent(event)
        self._end_drag()

    def dropEvent(self, event: QDropEvent) -> None:
        event.setAccepted(self._model.can_take(event.mimeData()))
        if event.isAccepted():
            self._model.drop(event.mimeData(), self._gap_at(event.position().toPoint())[0])
        self.stopAutoScroll()
        self.setState(QAbstractItemView.State.NoState)
        self._end_drag()

    def _gap_at(self, point: QPoint) -> tuple[str, QLine]:
        """The place in the pipeline for a drop here, and the line that shows it."""
        index = self.indexAt(QPoint(0, point.y()))
        if not (row := self._model.row_at(index)):
            return self._model.last_place, QLine()
        box = self.visualRect(index)
        depth = (point.y() - box.top()) / box.height()
        left, y = box.left(), box.bottom() + 1
        if depth < (0.25 if row.holds_steps else 0.5):
            place, y = self._model.place_before(row), box.top()
        elif row.holds_steps and (row.step is None or self.isExpanded(index) or depth < 0.75):
            place, left = start_of(row.id), left + self.indentation()
        else:
            place = row.id
        return place, QLine(left, y, self.viewport().width(), y)

    def _end_drag(self) -> None:
        self._place, self._pointer = "", None
        self.warning_changed.emit("", False)
        self.viewport().update()
