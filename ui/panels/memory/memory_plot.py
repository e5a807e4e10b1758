"""The bytes in use along a call's dispatches."""

from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent

from passbench.engine.memory.plan import Buffer, CallPlan
from passbench.engine.memory.summaries import layers_of, peak_of, title_of
from passbench.engine.storage.byte_sizes import readable_size, unit_for
from passbench.ui.widgets.labels import tooltip
from passbench.ui.widgets.plots import GREY, Plot
from passbench.ui.widgets.theme import SERIES, current_theme, tinted

_LABEL_LINES = 1.9
_LEGEND = (
    f'Position &nbsp; <span style="color: {SERIES[0]}">■</span> live &nbsp; '
    f'<span style="color: {GREY.name()}">▬</span> allocated'
)
_KEY_STEPS = {Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1}


class MemoryPlot(Plot):
    """Each command is one unit wide, and centred on its index."""

    command_chosen = Signal(int)

    def __init__(self) -> None:
        # The base class styles it at once.
        self._peak_label = pg.TextItem()
        super().__init__("Memory along the dispatches", "MB", _LEGEND)
        self.setMouseEnabled(x=True, y=False)
        self.getAxis("bottom").setStyle(maxTextLevel=0)
        self.getAxis("bottom").tickStrings = _whole_numbers
        self._call: CallPlan | None = None
        self._index: int | None = None
        self._unit = 1
        blue = QColor(SERIES[0])
        self.live = pg.PlotCurveItem(pen=pg.mkPen(blue), brush=tinted(blue, 90), fillLevel=0)
        self.allocated = pg.PlotCurveItem(pen=pg.mkPen(GREY, width=2))
        self._lifetime = pg.BarGraphItem(
            x0=[], x1=[], height=[], brush=tinted(QColor(SERIES[1]), 190)
        )
        self._cursor = pg.InfiniteLine(pen=pg.mkPen(SERIES[1], width=2))
        self._peak = pg.ScatterPlotItem(symbol="t", size=10, pen=None, brush=SERIES[5])
        curves = (self.live, self.allocated, self._lifetime)
        for item in (*curves, self._cursor, self._peak, self._peak_label):
            self.addItem(item)
        self.getViewBox().sigResized.connect(lambda _: self._fit_height())
        self.scene().sigMouseClicked.connect(self._on_click)
        self.scene().sigMouseMoved.connect(self._show_tip)

    def restyle(self) -> None:
        super().restyle()
        self._peak_label.setColor(current_theme().text)
        self._peak_label.fill = pg.mkBrush(current_theme().base)

    def show_call(self, call: CallPlan) -> None:
        self._call = call
        self._unit, self._labels["left"] = unit_for(call.peak_bytes)
        self.restyle()
        count = len(call.commands)
        edges = [index - 0.5 + side for index in range(count) for side in (0, 1)]
        twice = [each for each in call.commands for _ in range(2)]
        self.live.setData(edges, [each.live_bytes / self._unit for each in twice])
        self.allocated.setData(edges, [each.allocated_bytes / self._unit for each in twice])
        top = call.peak_bytes / self._unit
        self._peak.setVisible(call.peak is not None)
        self._peak_label.setVisible(call.peak is not None)
        if call.peak is not None:
            self._peak.setData([call.peak], [top])
            self._peak_label.setText(f"Peak: {peak_of(call)}")
            # It reaches to each side in proportion to the room there, so no edge cuts it.
            self._peak_label.setAnchor(((call.peak + 0.5) / count, 1.15))
            self._peak_label.setPos(call.peak, top)
        right = max(count, 1) - 0.5
        self.setLimits(xMin=-0.5, xMax=right)
        self.setXRange(-0.5, right, padding=0)
        self._fit_height()

    def _fit_height(self) -> None:
        """The room above the peak holds its label."""
        peak = self._call.peak_bytes / self._unit if self._call else 0
        height = max(self.getViewBox().height(), 1)
        room = min(_LABEL_LINES * self.fontMetrics().height() / height, 0.5)
        self.setYRange(0, peak / (1 - room) or 1, padding=0)

    def show_index(self, index: int | None) -> None:
        self._index = index
        self._cursor.setVisible(index is not None)
        self._cursor.setPos(index or 0)

    def show_lifetime(self, buffer: Buffer | None) -> None:
        self._lifetime.setVisible(buffer is not None)
        if buffer:
            height = (buffer.bytes or 0) / self._unit
            self._lifetime.setOpts(x0=[buffer.first - 0.5], x1=[buffer.last + 0.5], height=[height])

    def keyPressEvent(self, event: QKeyEvent) -> None:
        step = _KEY_STEPS.get(Qt.Key(event.key()))
        if step and self._call and self._index is not None:
            self.command_chosen.emit(min(max(self._index + step, 0), len(self._call.commands) - 1))
        else:
            super().keyPressEvent(event)

    def _index_at(self, position: Any) -> int | None:
        index: int = round(self.getViewBox().mapSceneToView(position).x())
        return index if self._call and 0 <= index < len(self._call.commands) else None

    def _on_click(self, event: Any) -> None:
        index = self._index_at(event.scenePos())
        if event.button() == Qt.MouseButton.LeftButton and index is not None:
            self.command_chosen.emit(index)

    def _show_tip(self, position: Any) -> None:
        index = self._index_at(position)
        if index is None or not self._call:
            self.setToolTip("")
            return
        command = self._call.commands[index]
        live = readable_size(command.live_bytes)
        figures = f"{live} live, in {readable_size(command.allocated_bytes)} allocated"
        self.setToolTip(tooltip(f"{index}: {title_of(command)}", layers_of(command.nodes), figures))


def _whole_numbers(values: list[float], *_: object) -> list[str]:
    return [f"{value:.0f}" if value == round(value) else "" for value in values]
