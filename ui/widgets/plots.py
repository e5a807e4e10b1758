"""What all plots have in common."""

import html

import pyqtgraph as pg
from PySide6.QtCore import QBuffer, Qt
from PySide6.QtGui import QColor, QImage, QResizeEvent, QTextDocumentFragment

from passbench.ui.widgets.axes import Axis
from passbench.ui.widgets.construction import leave_drops_to_the_window
from passbench.ui.widgets.theme import current_theme

# For guides and lesser points. It shows on both themes.
GREY = QColor("#858e98")


class Plot(pg.PlotWidget):  # type: ignore[misc]
    def __init__(self, name: str, left: str, bottom: str = "") -> None:
        self._labels: dict[str, str] = {}
        super().__init__(
            enableMenu=False, axisItems={"left": Axis("left"), "bottom": Axis("bottom")}
        )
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
        for side in self._labels:
            axis = self.getAxis(side)
            axis.setTextPen(text)
            axis.enableAutoSIPrefix(False)
            axis.setLabel(self._fitting_label(side) or None, color=text.name())
        if legend := self.getPlotItem().legend:
            legend.setLabelTextColor(text)
            for _, name in legend.items:
                name.setText(name.text, color=text)

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        for side in self._labels:
            axis = self.getAxis(side)
            if (label := self._fitting_label(side)) and label != axis.labelText:
                axis.setLabel(label, color=current_theme().text.name())

    def _fitting_label(self, side: str) -> str:
        """One that is too long for the plot loses its unit, or else its end."""
        metrics = self.fontMetrics()
        room = self.height() if side == "left" else self.width()
        # A label is centred on its axis, which the other axis has pushed to one side.
        room -= 3 * metrics.height() if side == "bottom" or self._labels["bottom"] else 8
        label = self._labels[side]
        plain = QTextDocumentFragment.fromHtml(label).toPlainText()
        if metrics.horizontalAdvance(plain) <= room:
            return label
        name = plain.partition(" (")[0]
        return html.escape(metrics.elidedText(name, Qt.TextElideMode.ElideRight, max(room, 40)))


def png_of(image: QImage) -> bytes:
    buffer = QBuffer()
    image.save(buffer, "PNG")  # type: ignore[call-overload]
    return bytes(buffer.data().data())
