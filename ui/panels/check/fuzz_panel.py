"""A campaign of the fuzzer as it goes: its counts, and the faults that it has found."""

from PySide6.QtWidgets import QComboBox, QHeaderView, QPushButton, QSpinBox, QWidget

from passbench.app.session.fuzzing import Fuzzing
from passbench.engine.fuzzing.findings import Tally, title_of
from passbench.engine.fuzzing.formats import FORMATS
from passbench.engine.fuzzing.judging import Kind
from passbench.ui.widgets.commands import Commands
from passbench.ui.widgets.construction import column, having, row
from passbench.ui.widgets.labels import ElidedLabel, plain_label, tooltip
from passbench.ui.widgets.tables import Table

_INVITATION = (
    "The fuzzer builds generated models with this tab's pipeline, and checks them against their "
    "framework. Each fault is reduced to a small model, which opens as a tab."
)
_TITLES = ("Outcome", "Ops", "What happened", "Format", "Seed", "Cases")
_SUMMARY = _TITLES.index("What happened")


class FuzzPanel(QWidget):
    def __init__(self, state: Fuzzing, commands: Commands) -> None:
        super().__init__()
        self._state = state
        self.format = having(QComboBox(), accessibleName="Format of the models")
        self.format.addItem("All formats", "")
        for format in (each for each in FORMATS.values() if each.is_installed):
            self.format.addItem(format.title, format.name)
        self.seed = having(QSpinBox(maximum=999_999_999), accessibleName="First seed")
        self.count = having(QSpinBox(maximum=9_999_999), accessibleName="Number of cases")
        self.count.setSpecialValueText("Until stopped")
        self.count.setSingleStep(32)
        self.counts = plain_label()
        self.status = ElidedLabel()
        self.faults = Table("Faults", _TITLES, range(4, 6), _INVITATION)
        header = self.faults.header()
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(_SUMMARY, QHeaderView.ResizeMode.Stretch)
        self.open = QPushButton("Open Fault")
        choices = (
            self.format,
            plain_label("First seed"),
            self.seed,
            plain_label("Cases"),
            self.count,
        )
        buttons = commands.buttons("start_fuzzing", "stop_fuzzing")
        layout = column(self, 4, (6, 4, 6, 4))
        layout.addLayout(row(*choices, *buttons, None, self.open))
        layout.addWidget(self.counts)
        layout.addWidget(self.faults, 1)
        layout.addWidget(self.status)
        self.format.activated.connect(lambda: state.format.set(self.format.currentData()))
        self.seed.valueChanged.connect(lambda seed: state.seed.set(seed))
        self.count.valueChanged.connect(lambda count: state.count.set(count))
        self.faults.itemActivated.connect(self._open)
        self.open.clicked.connect(self._open)
        state.status.watch(self._show_status)
        state.tally.watch(self._show)

    def _show_status(self, text: str) -> None:
        self.status.setText(text)
        self.status.setVisible(bool(text))

    def _show(self, tally: Tally) -> None:
        self.counts.setText(str(tally))
        self.counts.setVisible(bool(tally.tried))
        self.faults.hint = "No fault has been found." if tally.tried else _INVITATION
        chosen = max(self.faults.current_row, 0)
        self.faults.clear()
        for fault in tally.faults:
            origin = (FORMATS[fault.format].title, str(fault.seed), str(fault.count))
            item = self.faults.add_row(title_of(fault.kind), fault.title, fault.summary, *origin)
            item.setToolTip(_SUMMARY, tooltip(fault.summary))
            is_grave = fault.kind in (Kind.WRONG, Kind.CRASHED)
            self.faults.set_tone(item, 0, "error" if is_grave else "warning")
        self.faults.choose_row(chosen)
        self.faults.viewport().update()
        self.open.setEnabled(bool(tally.faults))

    def _open(self) -> None:
        self._state.chosen.emit(self._state.tally.value.faults[self.faults.current_row])
