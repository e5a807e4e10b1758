"""What to run, where, and against what."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction, QStandardItemModel
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QPushButton, QSpinBox, QWidget

from passbench.engine.model.model import Entry
from passbench.engine.targets.devices import MOST_THREADS, Device, Survey, default_threads
from passbench.engine.targets.registry import TARGETS
from passbench.ui.widgets.construction import having
from passbench.ui.widgets.labels import plain_label, tooltip, without_mnemonic
from passbench.ui.widgets.menus import action, menu, switch

_TOOLTIP = Qt.ItemDataRole.ToolTipRole


class RunSetup(QWidget):
    device_chosen = Signal(object)
    inputs_changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.input_files: tuple[Path, ...] = ()
        self.survey = Survey()
        self.device = having(QComboBox(), accessibleName="Device", minimumContentsLength=14)
        self.device.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.entry = having(QComboBox(), accessibleName="Entry function", toolTip="Function")
        self.entry.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.inputs = having(QPushButton(), accessibleName="Inputs")
        self.generate, self.choose = action(self, "&Generated"), action(self, "From &Files…")
        self.generate.triggered.connect(lambda: self.set_input_files(()))
        self.inputs_menu = menu(self, "&Inputs", self.generate, self.choose)
        self.inputs.setMenu(self.inputs_menu)
        self.threads = QSpinBox(minimum=1, maximum=MOST_THREADS, value=default_threads())
        self.threads.setAccessibleName("CPU threads")
        self.seconds = QSpinBox(maximum=86_400, value=10, suffix=" s")
        having(self.seconds, accessibleName="How long to measure", specialValueText="no end")
        self.compare = having(QPushButton(), toolTip="What takes turns with this build")
        self.rivals_menu = menu(self, "Take Turns &With")
        self.compare.setMenu(self.rivals_menu)
        self.source, self.last, self.stock = (
            self._rival(text) for text in ("", "The Last Pipeline", "Stock IREE")
        )
        self.source.setChecked(True)
        self.rivals_menu.addSeparator()
        self.other_devices: dict[Device, QAction] = {}
        self._lay_out()
        self.device.activated.connect(lambda: self.device_chosen.emit(self.chosen_device()))
        self.entry.activated.connect(self.inputs_changed)
        self.device.currentIndexChanged.connect(self._offer_devices)
        self.set_input_files(())

    def show_framework(self, title: str) -> None:
        """The source's own, or nothing if it has none."""
        self.source.setText(title or "The Source Framework")
        self.source.setEnabled(bool(title))

    def show_entries(self, entries: Sequence[Entry]) -> None:
        chosen = self.entry.currentText() or "main"
        self.entry.clear()
        for index, entry in enumerate(entries):
            self.entry.addItem(entry.name)
            signature = tooltip(*(f"{tensor.name}: {tensor}" for tensor in entry.inputs))
            self.entry.setItemData(index, signature, _TOOLTIP)
        self.entry.setCurrentText(chosen)
        self.entry.setVisible(len(entries) > 1)

    def set_survey(self, survey: Survey) -> None:
        self.survey, model = survey, self.device.model()
        assert isinstance(model, QStandardItemModel)
        self.device.clear()
        for device in survey.devices:
            self.other_devices[device] = self._rival(device.title)
            self.device.addItem(device.title)
            self.device.setItemData(self.device.count() - 1, tooltip(device.uri), _TOOLTIP)
        for target, reason in survey.missing:
            self.device.addItem(f"No {TARGETS[target].title} device")
            item = model.item(self.device.count() - 1)
            item.setEnabled(False)
            item.setToolTip(tooltip(reason))
        self.device.view().setMinimumWidth(self.device.view().sizeHintForColumn(0) + 16)

    def show_target(self, target: str) -> None:
        """Select a device that runs this target's code, or show that there is none."""
        chosen, survey = self.chosen_device(), self.survey
        if target in (missing := [each for each, _ in survey.missing]):
            self.device.setCurrentIndex(len(survey.devices) + missing.index(target))
        elif survey.devices and (not chosen or chosen.target != target):
            self.device.setCurrentIndex(survey.devices.index(survey.find(target)))

    def chosen_device(self) -> Device | None:
        devices, index = self.survey.devices, self.device.currentIndex()
        return devices[index] if 0 <= index < len(devices) else None

    def set_input_files(self, paths: Sequence[Path]) -> None:
        self.input_files = tuple(paths)
        names = ", ".join(path.name for path in paths) or "Generated inputs"
        names = self.fontMetrics().elidedText(names, Qt.TextElideMode.ElideMiddle, 140)
        self.inputs.setText(without_mnemonic(names))
        self.inputs_changed.emit()

    def _offer_devices(self) -> None:
        self.device.setToolTip(self.device.currentData(_TOOLTIP) or "")
        for device, entry in self.other_devices.items():
            entry.setEnabled(device != self.chosen_device())

    def _rival(self, text: str) -> QAction:
        rival = switch(self, without_mnemonic(text))
        self.rivals_menu.addAction(rival)
        rival.changed.connect(self._count_rivals)
        return rival

    def _count_rivals(self) -> None:
        count = sum(map(is_chosen, self.rivals_menu.actions()))
        self.compare.setText(f"Compare ({count})" if count else "Compare")

    def _lay_out(self) -> None:
        bar = QHBoxLayout(self)
        bar.setContentsMargins(0, 0, 0, 0)
        for widget in (self.device, self.entry, self.inputs, self.compare):
            bar.addWidget(widget)
        for label, box in (("Threads", self.threads), ("For", self.seconds)):
            bar.addSpacing(4)
            bar.addWidget(plain_label(label))
            bar.addWidget(box)


def is_chosen(rival: QAction) -> bool:
    return rival.isChecked() and rival.isEnabled()
