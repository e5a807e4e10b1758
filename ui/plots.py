"""What all plots have in common."""

from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QBuffer
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import QWidget


def themed_plot(palette: QPalette, name: str, left: str, bottom: str = "") -> Any:
    plot = pg.PlotWidget(background=palette.base().color(), enableMenu=False)
    plot.setAccessibleName(name)
    plot.showGrid(y=True, alpha=0.15)
    plot.hideButtons()
    plot.getPlotItem().layout.setContentsMargins(4, 8, 8, 2)
    for side, label in (("left", left), ("bottom", bottom)):
        axis = plot.getAxis(side)
        axis.setTextPen(palette.text().color())
        axis.enableAutoSIPrefix(False)
        axis.setLabel(label or None, color=palette.text().color().name())
    return plot


def png_of(widget: QWidget) -> bytes:
    buffer = QBuffer()
    widget.grab().save(buffer, "PNG")
    return bytes(buffer.data().data())
