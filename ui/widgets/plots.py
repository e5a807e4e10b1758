"""What all plots have in common."""

import pyqtgraph as pg
from PySide6.QtCore import QBuffer
from PySide6.QtGui import QColor, QImage

from passbench.ui.widgets.construction import leave_drops_to_the_window
from passbench.ui.widgets.theme import current_theme

# For guides and lesser points. It shows on both themes.
GREY = QColor("#858e98")


class Plot(pg.PlotWidget):  # type: ignore[misc]
    def __init__(self, name: str, left: str, bottom: str = "") -> None:
        super().__init__(enableMenu=False)
        self._labels = {"left": left, "bottom": bottom}
        self.setAccessibleName(name)
        self.showGrid(y=True, alpha=0.15)
        self.hideButtons()
        leave_drops_to_the_window(self)
        # Labels of the minor ticks would run into each other on a low plot.
        self.getAxis("left").setTickDensity(0.6)
        self.getAxis("left").setStyle(maxTextLevel=0)
        self.getPlotItem().layout.setContentsMargins(4, 8, 8, 2)
        self.restyle()

    def restyle(self) -> None:
        text = current_theme().text
        self.setBackground(current_theme().base)
        for side, label in self._labels.items():
            axis = self.getAxis(side)
            axis.setTextPen(text)
            axis.enableAutoSIPrefix(False)
            axis.setLabel(label or None, color=text.name())
        if legend := self.getPlotItem().legend:
            legend.setLabelTextColor(text)
            for _, name in legend.items:
                name.setText(name.text, color=text)


def png_of(image: QImage) -> bytes:
    buffer = QBuffer()
    image.save(buffer, "PNG")  # type: ignore[call-overload]
    return bytes(buffer.data().data())
