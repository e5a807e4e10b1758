"""The load and the memory of the CPU and the GPU during each run's turns."""

from collections.abc import Sequence
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QBoxLayout, QWidget

from passbench.app.session.runs import ShownRun
from passbench.engine.machines.readings import GpuLoad
from passbench.ui.widgets.construction import column
from passbench.ui.widgets.labels import ElidedLabel, tooltip
from passbench.ui.widgets.plots import Plot
from passbench.ui.widgets.theme import SERIES

_STYLES = (Qt.PenStyle.SolidLine, Qt.PenStyle.DashLine)


class LoadPlot(QWidget):
    """`curves` has, for each run: CPU load, GPU load, CPU memory and GPU memory."""

    def __init__(self) -> None:
        super().__init__()
        self.curves: list[list[Any]] = []
        self._runs: Sequence[ShownRun] = ()
        self.load = Plot("Load", "Load (%)")
        self.memory = Plot("Memory", "RAM (MB)")
        self.load.setToolTip("100% is one CPU core, or the whole GPU")
        self.gpu = ElidedLabel()
        self.gpu.setAutoFillBackground(True)
        self.gpu.setBackgroundRole(self.palette().ColorRole.Base)
        self.gpu.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._plots = QBoxLayout(QBoxLayout.Direction.TopToBottom)
        for plot in (self.load, self.memory):
            plot.getAxis("left").setWidth(56)
            self._plots.addWidget(plot, 1)
        layout = column(self, 0)
        layout.addLayout(self._plots, 1)
        layout.addWidget(self.gpu)
        self.set_low(False)
        self.set_runs(())

    def set_low(self, is_low: bool) -> None:
        """With little height, the two plots stand side by side."""
        direction = QBoxLayout.Direction
        self._plots.setDirection(direction.LeftToRight if is_low else direction.TopToBottom)
        self.load.getAxis("bottom").setStyle(showValues=is_low)

    def set_runs(self, runs: Sequence[ShownRun]) -> None:
        self._runs, plots = runs, (self.load, self.memory)
        for plot in plots:
            plot.clear()
            plot.setRange(xRange=(0, 10), yRange=(0, 100), padding=0)
        self.curves = [
            [
                plot.plot(pen=pg.mkPen(SERIES[run.colour], style=s))
                for plot in plots
                for s in _STYLES
            ]
            for run in runs
        ]
        self.gpu.clear()

    def refresh(self) -> None:
        for run, (cpu, gpu, memory, gpu_memory) in zip(self._runs, self.curves, strict=True):
            samples = run.series.samples
            times = [each.start for each in samples]
            cpu.setData(times, [each.cpu for each in samples])
            memory.setData(times, [each.memory / 1e6 for each in samples])
            if loads := [(s.start, s.gpu) for s in samples if isinstance(s.gpu, GpuLoad)]:
                times = [start for start, _ in loads]
                gpu.setData(times, [load.percent for _, load in loads])
                gpu_memory.setData(times, [load.bytes / 1e6 for _, load in loads])
        for plot in (self.load, self.memory):
            drawn = [item for item in plot.listDataItems() if item.yData is not None]
            if drawn:
                across = (min(i.xData[0] for i in drawn), max(1, *(i.xData[-1] for i in drawn)))
                top = 1.15 * max(item.yData.max() for item in drawn)
                plot.setRange(xRange=across, yRange=(0, top), padding=0)
        self._describe_gpu()

    def _describe_gpu(self) -> None:
        latest = [run.series.samples[-1].gpu for run in self._runs if run.series.samples]
        reasons = dict.fromkeys(each for each in latest if isinstance(each, str))
        plotted = any(isinstance(each, GpuLoad) for each in latest)
        self.gpu.setText("CPU solid, GPU dashed" if plotted else "GPU load: not available")
        self.gpu.setToolTip("" if plotted else tooltip(*reasons))
