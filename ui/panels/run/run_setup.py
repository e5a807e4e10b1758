"""What to run, where, and against what."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QStandardItemModel
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QPushButton, QSpinBox, QWidget

from passbench.app.session.observers import follow
from passbench.app.session.run_choices import LAST, SOURCE, STOCK, RunChoices
from passbench.engine.model.model import Entry
from passbench.engine.runs.real_inputs import TEXT
from passbench.engine.targets.devices import MOST_THREADS, Device, Survey
from passbench.engine.targets.registry import TARGETS
from passbench.ui.widgets.construction import having
from passbench.ui.widgets.labels import plain_label, tooltip, without_mnemonic
from passbench.ui.widgets.menus import action, menu, switch

_TOOLTIP = Qt.ItemDataRole.ToolTipRole


class RunSetup(QWidget):
    def __init__(self, choices: RunChoices) -> None:
        super().__init__()
        self._choices, self._listed = choices, Survey()
        self.device = having(QComboBox(), accessibleName="Device", minimumContentsLength=14)
        self.device.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.entry = having(QComboBox(), accessibleName="Entry function", toolTip="Function")
        self.entry.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.inputs = having(QPushButton(), accessibleName="Inputs")
        self.generate, self.choose = action(self, "&Generated"), action(self, "From &Files…")
        self.generate.triggered.connect(lambda: choices.choose_files(()))
        self.type_text = action(self, "Type a &Text…")
        self.type_text.setVisible(bool(choices.model and choices.model.contents.takes == TEXT))
        self.inputs_menu = menu(self, "&Inputs", self.generate, self.choose, self.type_text)
        self.inputs.setMenu(self.inputs_menu)
        self.threads = QSpinBox(minimum=1, maximum=MOST_THREADS)
        self.threads.setAccessibleName("CPU threads")
        self.seconds = QSpinBox(maximum=86_400, suffix=" s")
        having(self.seconds, accessibleName="How long to measure", specialValueText="no end")
        self.compare = having(QPushButton(), toolTip="What takes turns with this build")
        self.baselines_menu = menu(self, "&Baselines")
        self.compare.setMenu(self.baselines_menu)
        self.baselines: dict[str | Device, QAction] = {}
        for baseline, title in ((SOURCE, ""), (LAST, "The Last Pipeline"), (STOCK, "Stock IREE")):
            self._add_baseline(baseline, title)
        self.baselines_menu.addSeparator()
        self._lay_out()
        self._connect(choices)

    def _connect(self, choices: RunChoices) -> None:
        choices.entries.watch(self._show_entries)
        choices.entry.watch(self.entry.setCurrentText)
        self.entry.currentTextChanged.connect(lambda name: choices.choose_entry(name))
        self.device.activated.connect(lambda n: choices.choose_device(choices.survey.devices[n]))
        for value, box in ((choices.threads, self.threads), (choices.seconds, self.seconds)):
            value.watch(box.setValue)
            box.valueChanged.connect(lambda number, value=value: value.set(number))
        follow(self._show_devices, choices.devices_changed)
        follow(self._show_files, choices.inputs_changed)
        values = (choices.ticked, choices.framework, choices.has_last)
        follow(self._show_baselines, choices.devices_changed, *(each.changed for each in values))

    def _show_entries(self, entries: Sequence[Entry]) -> None:
        self.entry.blockSignals(True)
        self.entry.clear()
        for index, entry in enumerate(entries):
            self.entry.addItem(entry.name)
            signature = tooltip(*(f"{tensor.name}: {tensor}" for tensor in entry.inputs))
            self.entry.setItemData(index, signature, _TOOLTIP)
        self.entry.setCurrentText(self._choices.entry.value)
        self.entry.blockSignals(False)
        self.entry.setVisible(len(entries) > 1)

    def _list_devices(self, survey: Survey) -> None:
        self._listed, model = survey, self.device.model()
        assert isinstance(model, QStandardItemModel)
        self.device.clear()
        for device in [each for each in self.baselines if isinstance(each, Device)]:
            self.baselines_menu.removeAction(self.baselines.pop(device))
        for device in survey.devices:
            self._add_baseline(device, device.title)
            self.device.addItem(device.title)
            self.device.setItemData(self.device.count() - 1, tooltip(device.uri), _TOOLTIP)
        for target, reason in survey.missing:
            self.device.addItem(f"No {TARGETS[target].title} device")
            item = model.item(self.device.count() - 1)
            item.setEnabled(False)
            item.setToolTip(tooltip(reason))
        self.device.view().setMinimumWidth(self.device.view().sizeHintForColumn(0) + 16)

    def _show_devices(self) -> None:
        choices, survey = self._choices, self._choices.survey
        if survey != self._listed:
            self._list_devices(survey)
        rows: list[Device | str] = [*survey.devices, *(target for target, _ in survey.missing)]
        current = choices.device or choices.target
        self.device.setCurrentIndex(rows.index(current) if current in rows else -1)
        self.device.setToolTip(self.device.currentData(_TOOLTIP) or "")

    def _show_files(self) -> None:
        names = ", ".join(path.name for path in self._choices.files) or "Generated inputs"
        names = self.fontMetrics().elidedText(names, Qt.TextElideMode.ElideMiddle, 140)
        self.inputs.setText(without_mnemonic(names))

    def _add_baseline(self, baseline: str | Device, title: str) -> None:
        self.baselines[baseline] = entry = switch(self, without_mnemonic(title))
        self.baselines_menu.addAction(entry)
        entry.toggled.connect(lambda ticked: self._choices.tick(baseline, ticked))

    def _show_baselines(self) -> None:
        choices = self._choices
        self.baselines[SOURCE].setText(choices.framework.value or "The Source Framework")
        for baseline, entry in self.baselines.items():
            entry.setChecked(baseline in choices.ticked.value)
            entry.setEnabled(choices.can_compare_with(baseline))
        count = len(choices.baselines)
        self.compare.setText(f"Baselines ({count})" if count else "Baselines")

    def _lay_out(self) -> None:
        bar = QHBoxLayout(self)
        bar.setContentsMargins(0, 0, 0, 0)
        for widget in (self.device, self.entry, self.inputs, self.compare):
            bar.addWidget(widget)
        for label, box in (("Threads", self.threads), ("For", self.seconds)):
            bar.addSpacing(4)
            bar.addWidget(plain_label(label))
            bar.addWidget(box)
