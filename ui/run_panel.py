"""What to run and where, with the outputs and the latency."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QComboBox,
    QHBoxLayout,
    QMenu,
    QPushButton,
    QSpinBox,
    QSplitter,
    QWidget,
)

from passbench.engine.model.model import Entry
from passbench.engine.pipeline.targets import TARGETS
from passbench.engine.runs.devices import Device
from passbench.ui.construction import column, having
from passbench.ui.labels import plain_label, tooltip, without_mnemonic
from passbench.ui.latency_plot import LatencyPlot
from passbench.ui.outputs_view import OutputsView


class RunPanel(QWidget):
    target_chosen = Signal(str)
    inputs_requested = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.input_files: tuple[Path, ...] = ()
        self._devices: list[Device] = []
        self.device = having(QComboBox(), accessibleName="Device")
        self.device.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.entry = having(QComboBox(), accessibleName="Entry function")
        self.entry.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self._entry_label = plain_label("Function")
        self.inputs = QPushButton()
        menu = QMenu(self.inputs)
        menu.addAction("Generated", lambda: self.set_input_files(()))
        menu.addAction("From .npy or .npz Files…", self.inputs_requested.emit)
        self.inputs.setMenu(menu)
        self.seconds = QSpinBox(minimum=1, maximum=3600, value=5, suffix=" s")
        self.seconds.setAccessibleName("How long to measure")
        self.outputs, self.latency = OutputsView(), LatencyPlot()
        self._lay_out()
        self.device.activated.connect(lambda n: self.target_chosen.emit(self._devices[n].target))
        self.show_entries(())

    def show_entries(self, entries: Sequence[Entry]) -> None:
        """Start afresh for another model."""
        self.entry.clear()
        for index, entry in enumerate(entries):
            self.entry.addItem(entry.name)
            signature = tooltip(*(f"{tensor.name}: {tensor}" for tensor in entry.inputs))
            self.entry.setItemData(index, signature, Qt.ItemDataRole.ToolTipRole)
        self.entry.setCurrentText("main")
        for widget in (self.entry, self._entry_label):
            widget.setVisible(len(entries) > 1)
        self.set_input_files(())
        self.outputs.show_outputs({})
        self.latency.clear()

    def set_devices(self, devices: list[Device]) -> None:
        self._devices = devices
        self.device.clear()
        self.device.addItems([device.title for device in devices])

    def show_target(self, target: str) -> None:
        """Select a device that runs this target's code, or show that there is none."""
        chosen = self.chosen_device()
        if not chosen or chosen.target != target:
            fitting = (n for n, device in enumerate(self._devices) if device.target == target)
            self.device.setPlaceholderText(f"No {TARGETS[target].title} device")
            self.device.setCurrentIndex(next(fitting, -1))

    def chosen_device(self) -> Device | None:
        return self._devices[index] if (index := self.device.currentIndex()) >= 0 else None

    def set_input_files(self, paths: Sequence[Path]) -> None:
        self.input_files = tuple(paths)
        names = ", ".join(path.name for path in paths) or "Generated"
        names = self.fontMetrics().elidedText(names, Qt.TextElideMode.ElideMiddle, 200)
        self.inputs.setText(without_mnemonic(names))

    def _lay_out(self) -> None:
        bar = QHBoxLayout()
        for label, widget in (
            (plain_label("Device"), self.device),
            (self._entry_label, self.entry),
            (plain_label("Inputs"), self.inputs),
            (plain_label("Measure for"), self.seconds),
        ):
            bar.addWidget(label)
            bar.addWidget(widget)
            bar.addSpacing(6)
        bar.addStretch()
        halves = QSplitter(childrenCollapsible=False, handleWidth=8)
        halves.addWidget(self.latency)
        halves.addWidget(self.outputs)
        halves.setSizes([3 << 16, 2 << 16])
        layout = column(self, 4, (6, 4, 6, 4))
        layout.addLayout(bar)
        layout.addWidget(halves, 1)
