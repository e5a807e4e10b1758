"""A campaign of the fuzzer as it goes: its counts, and the faults that it has found."""

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QComboBox, QHeaderView, QPushButton, QSpinBox, QWidget

from passbench.app.session.fuzzing import Fuzzing
from passbench.engine.fuzzing.findings import Finding, Tally, title_of
from passbench.engine.fuzzing.formats import FORMATS
from passbench.engine.fuzzing.judging import Kind
from passbench.ui.widgets.commands import Commands
from passbench.ui.widgets.construction import column, having, row
from passbench.ui.widgets.labels import (
    ElidedLabel,
    plain_label,
    selectable_label,
    shortened,
    tooltip,
)
from passbench.ui.widgets.outdated_note import OutdatedNote
from passbench.ui.widgets.tables import Table
from passbench.ui.widgets.theme import scaled_font

_INVITATION = (
    "The fuzzer builds generated models with this tab's pipeline, and checks them against their "
    "framework.\nEach fault is reduced to a small model, which opens as a tab."
)
_TITLES = ("Outcome", "Ops", "What happened", "Format", "Seed", "Cases")
_OPS = _TITLES.index("Ops")
_SUMMARY = _TITLES.index("What happened")
_GAP = 12
_LONGEST_MESSAGE = 400


class FuzzPanel(QWidget):
    """The gravest faults come first. The chosen one's message stands below the list."""

    def __init__(self, state: Fuzzing, commands: Commands) -> None:
        super().__init__()
        self._state = state
        self._listed: list[Finding] = []
        self.format = having(QComboBox(), accessibleName="Format of the models")
        self.format.addItem("All formats", "")
        for format in (each for each in FORMATS.values() if each.is_installed):
            self.format.addItem(format.title, format.name)
        self.seed = having(QSpinBox(maximum=999_999_999), accessibleName="First seed")
        self.count = having(QSpinBox(maximum=9_999_999), accessibleName="Number of cases")
        self.count.setSpecialValueText("Until stopped")
        self.count.setSingleStep(32)
        self.counts = having(plain_label(), font=scaled_font(1, bold=True))
        self.status = ElidedLabel()
        self.outdated = OutdatedNote("The pipeline has changed since the fuzzer was started.")
        self.faults = Table("Faults", _TITLES, range(4, 6), _INVITATION)
        header = self.faults.header()
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(_OPS, QHeaderView.ResizeMode.Interactive)
        header.setSectionResizeMode(_SUMMARY, QHeaderView.ResizeMode.Stretch)
        self.details = selectable_label()
        self.open = QPushButton("Open Fault")
        self._lay_out(commands)
        self.format.activated.connect(lambda: state.format.set(self.format.currentData()))
        self.seed.valueChanged.connect(lambda seed: state.seed.set(seed))
        self.count.valueChanged.connect(lambda count: state.count.set(count))
        self.faults.currentItemChanged.connect(self._show_chosen)
        self.faults.itemActivated.connect(self._open)
        self.open.clicked.connect(self._open)
        state.is_running.watch(self._lock_choices)
        state.is_outdated.watch(self.outdated.setVisible)
        state.status.watch(self._show_status)
        state.tally.watch(self._show)
        self._show_chosen()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.faults.setColumnWidth(_OPS, self.width() // 4)

    def _lay_out(self, commands: Commands) -> None:
        bar = row(self.format)
        for group in (
            (plain_label("First seed"), self.seed),
            (plain_label("Cases"), self.count),
            commands.buttons("start_fuzzing", "stop_fuzzing"),
        ):
            bar.addSpacing(_GAP)
            bar.addLayout(row(*group))
        bar.addStretch()
        bar.addWidget(self.open)
        news = row(self.counts, self.status)
        news.setSpacing(_GAP)
        news.setStretch(1, 1)
        layout = column(self, 4, (6, 4, 6, 4))
        layout.addLayout(bar)
        layout.addLayout(news)
        layout.addWidget(self.outdated)
        layout.addWidget(self.faults, 1)
        layout.addWidget(self.details)

    @property
    def _chosen(self) -> Finding | None:
        index = self.faults.current_row
        return self._listed[index] if 0 <= index < len(self._listed) else None

    def _lock_choices(self, is_running: bool) -> None:
        for choice in (self.format, self.seed, self.count):
            choice.setEnabled(not is_running)
        self._show(self._state.tally.value)

    def _show_status(self, text: str) -> None:
        self.status.setText(text)
        self.status.setToolTip(tooltip(text))
        self.status.setVisible(bool(text))

    def _show(self, tally: Tally) -> None:
        self.counts.setText(str(tally))
        self.counts.setVisible(bool(tally.tried))
        has_started = tally.tried or self._state.is_running.value
        self.faults.hint = _hint_on(tally) if has_started else _INVITATION
        self.faults.viewport().update()
        faults = sorted(tally.faults, key=lambda fault: -list(Kind).index(fault.kind))
        if faults != self._listed:
            self._list(faults)

    def _list(self, faults: list[Finding]) -> None:
        """The user may be reading, so the chosen fault and the scroll position stay."""
        chosen = self._chosen
        top = self.faults.verticalScrollBar().value()
        self.faults.clear()
        self._listed = faults
        for fault in faults:
            origin = (FORMATS[fault.format].title, str(fault.seed), f"{fault.count:,}")
            summary = " ".join(fault.summary.split())
            item = self.faults.add_row(title_of(fault.kind), fault.title, summary, *origin)
            item.setToolTip(_OPS, tooltip(*fault.ops))
            is_grave = fault.kind in (Kind.WRONG, Kind.CRASHED)
            self.faults.set_tone(item, 0, "error" if is_grave else "warning")
        same = (n for n, fault in enumerate(faults) if chosen and fault.model == chosen.model)
        self.faults.choose_row(next(same, 0))
        self.faults.doItemsLayout()
        self.faults.verticalScrollBar().setValue(top)
        self._show_chosen()

    def _show_chosen(self) -> None:
        fault = self._chosen
        self.details.setText(shortened(fault.summary, _LONGEST_MESSAGE) if fault else "")
        self.details.setVisible(fault is not None)
        self.open.setEnabled(fault is not None)

    def _open(self) -> None:
        if fault := self._chosen:
            self._state.chosen.emit(fault)


def _hint_on(tally: Tally) -> str:
    if tally.tried > tally.counts[Kind.RIGHT]:
        return "A fault is listed once it has been reduced."
    return "No fault has been found."
