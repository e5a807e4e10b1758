"""A strip beside the scroll bar that shows where the changes and the marked lines are."""

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QRect
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from passbench.ui.panels.ir.code_area import CodeArea
from passbench.ui.widgets.theme import current_theme

_WIDTH, _THINNEST = 12, 2


class ChangeMap(QWidget):
    """Old lines are on its left and new ones on its right. A click scrolls there."""

    def __init__(self, area: CodeArea) -> None:
        super().__init__()
        self._area = area
        self.setFixedWidth(_WIDTH)
        self.setAccessibleName("Map of the changes")
        area.refreshed.connect(self.update)

    def y_of(self, row: float) -> float:
        """A text that is shorter than the pane has its marks beside its rows."""
        return row * min(self._room() / max(len(self._area.rows), 1), self._area.grid.height)

    def paintEvent(self, event: QPaintEvent) -> None:
        rows, marks, theme, half = self._area.rows, self._area.marks, current_theme(), _WIDTH // 2
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), self.palette().window())
            for found, left, width, colour in (
                (rows.changed_rows(old=True), 1, half - 1, theme.removed),
                (rows.changed_rows(old=False), half, half - 1, theme.added),
                (rows.rows_of_lines(list(marks.lines)), 0, _WIDTH, theme.traced),
                (rows.rows_of_lines(list(marks.places)), 0, _WIDTH, theme.named),
            ):
                self._paint_rows(painter, found, left, width, colour)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        bar = self._area.verticalScrollBar()
        bar.setValue(round(event.position().y() / self.y_of(1)) - bar.pageStep() // 3)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def _room(self) -> int:
        return self._area.viewport().height()

    def _paint_rows(
        self, painter: QPainter, rows: NDArray[np.intp], left: int, width: int, colour: QColor
    ) -> None:
        scale = self.y_of(1)
        for top in np.unique((rows * scale).astype(int)).tolist():
            painter.fillRect(QRect(left, top, width, max(_THINNEST, int(np.ceil(scale)))), colour)
