"""The IR after the selected step, alone or against an earlier state."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import QStringListModel, Qt, Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QHBoxLayout,
    QLineEdit,
    QListView,
    QToolButton,
    QWidget,
)

from passbench.engine.ir.comparison import Comparison, load_comparison
from passbench.engine.ir.text import Position, Symbol
from passbench.engine.trace.results import State, StepResult
from passbench.ui.panels.ir.diff_view import DiffView
from passbench.ui.widgets.construction import column, having
from passbench.ui.widgets.job_slot import JobSlot
from passbench.ui.widgets.labels import ElidedLabel, counted

ONE_STEP, AGAINST_PREVIOUS, AGAINST_PINNED = range(3)
_JUMP_PROMPT = "Go to function or kernel"


class IrPanel(QWidget):
    """`shown` has the result whose IR is on the right, or None if that is the IR before it."""

    step_requested = Signal(int)
    result_chosen = Signal(object)
    shown = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._name = self._prefix = ""
        self._results: Sequence[StepResult] = ()
        self._mode, self._round_index = AGAINST_PREVIOUS, 0
        self._pinned: tuple[str, Path] | None = None
        self._files: tuple[Path | None, Path] | None = None
        self._line: int | None = None
        self._to_match = False
        self._pair: tuple[str, str] | None = None
        self._symbols: list[Symbol] = []
        self.loader = JobSlot(self)
        self.view = DiffView()
        self.mode = having(QComboBox(), accessibleName="What to show")
        self.mode.addItems(["This step only", "Diff with previous", "Diff with pinned"])
        self.mode.setCurrentIndex(self._mode)
        self.pin = having(QToolButton(), text="Pin", toolTip="Compare other steps with this IR")
        self.rounds = having(QComboBox(), accessibleName="Round of the loop", visible=False)
        self.fold = having(QCheckBox("Fold"), checked=True, toolTip="Fold runs of unchanged lines")
        self.jump = _jump_box()
        self.search = QLineEdit(placeholderText="Find in IR", clearButtonEnabled=True)
        having(self.search, maximumWidth=220, accessibleName="Find in IR")
        self.summary = ElidedLabel()
        self._arrows = [
            _arrow(Qt.ArrowType.UpArrow, "Previous change", lambda: self.view.go_to_change(-1)),
            _arrow(Qt.ArrowType.DownArrow, "Next change", lambda: self.view.go_to_change(1)),
        ]
        self._lay_out()
        self._connect()
        self.show_step("", (), "Select a step to see its IR.")

    def show_step(self, name: str, results: Sequence[StepResult], message: str = "") -> None:
        """`results` has one item for each round of a loop. With none, `message` shows."""
        if name != self._name or not self._results or self._round_index >= len(results):
            notable = (i for i, r in enumerate(results) if r.state in (State.CHANGED, State.FAILED))
            self._round_index = next(notable, 0)
        self._name, self._results, self._message = name, results, message
        self.rounds.clear()
        self.rounds.addItems([f"Round {result.round}: {result.state}" for result in results])
        self.rounds.setCurrentIndex(self._round_index)
        self.rounds.setVisible(len(results) > 1)
        self._refresh()

    def show_pair(self, before: Path | None, after: Path | None, titles: tuple[str, str]) -> None:
        """Two builds' IR. One that a build lacks is left out."""
        self._pair = titles if before and after else (titles[0], titles[bool(after)])
        result = StepResult("", State.CHANGED, before if after else None, after or before)
        self.show_step("", [result])

    def pin_ir(self) -> None:
        """Compare other steps with the one on show."""
        if (result := self._result) and result.after:
            self._pinned = self._name, result.after
            self.mode.setCurrentIndex(AGAINST_PINNED)
            self._refresh()

    def set_outdated(self, outdated: bool) -> None:
        """Whether the next step to be shown is from before an edit, with its new IR on the way."""
        self._prefix = "Updating… " if outdated else ""

    def go_to_line(self, round: int, line: int | None) -> None:
        """Mark a line, counted from 1, of the IR that went into the step."""
        self._line = line
        self._choose_round(round - 1 if 0 < round <= len(self._results) else 0)

    def go_to_match(self, round: int) -> None:
        """Select the first match of the search, as soon as that round's IR is there."""
        self._to_match = True
        self.go_to_line(round, None)

    def focus_search(self) -> None:
        self.search.setFocus()
        self.search.selectAll()

    def find_again(self, backward: bool = False) -> None:
        self._report_matches(self.view.find_text(self.search.text(), backward=backward))

    def _lay_out(self) -> None:
        bar = QHBoxLayout()
        bar.setContentsMargins(6, 4, 6, 2)
        for widget in (self.mode, self.pin, self.rounds, self.fold, *self._arrows):
            bar.addWidget(widget)
        bar.addWidget(self.summary, 1)
        bar.addWidget(self.jump)
        bar.addWidget(self.search)
        layout = column(self, 2)
        layout.addLayout(bar)
        layout.addWidget(self.view, 1)

    def _connect(self) -> None:
        self.loader.done.connect(self._show)
        self.loader.failed.connect(lambda message: self._show_message(self._name, message))
        self.mode.currentIndexChanged.connect(self._choose_mode)
        self.rounds.activated.connect(self._choose_round)
        self.pin.clicked.connect(self.pin_ir)
        self.fold.toggled.connect(self._refold)
        self.jump.activated.connect(self._jump)
        self.search.textChanged.connect(
            lambda text: self._report_matches(self.view.find_text(text, again=False))
        )
        shift = Qt.KeyboardModifier.ShiftModifier
        self.search.returnPressed.connect(
            lambda: self.find_again(bool(QGuiApplication.keyboardModifiers() & shift))
        )
        self.view.step_requested.connect(self.step_requested)

    @property
    def _result(self) -> StepResult | None:
        return self._results[self._round_index] if self._results else None

    def _choose_mode(self, mode: int) -> None:
        self._mode = mode
        self._refresh()

    def _choose_round(self, index: int) -> None:
        self._round_index = index
        self.rounds.setCurrentIndex(index)
        self._refresh()

    def _refresh(self) -> None:
        result = self._result
        self.result_chosen.emit(result)
        self.pin.setEnabled(bool(result and result.after))
        if not result or not result.after:
            self._show_message(self._name, result.error if result else self._message)
            return
        if self._mode == AGAINST_PINNED and not self._pinned:
            self._pinned = self._name, result.after
        before, after = None, result.after
        titles = ("Before", self._prefix + _title(self._name, result))
        if self._line and result.before and result.before != after:
            after, titles = result.before, ("", f"Before {self._name}")
        elif self._mode == AGAINST_PINNED and self._pinned:
            before, titles = self._pinned[1], (f"Pinned: after {self._pinned[0]}", titles[1])
        elif self._mode == AGAINST_PREVIOUS and result.state is State.CHANGED:
            before = result.before
        self._titles = self._pair or titles
        if (before, after) != self._files:
            self._files = before, after
            self.summary.setText("Loading…")
            self.loader.start(lambda control: load_comparison(before, after, control))
        elif not self.loader.busy:
            self._show_details()

    def _show_message(self, title: str, message: str) -> None:
        self.loader.abandon()
        self._files = self._line = None
        self.view.show_message(title, message)
        self._show_controls([], False)
        self.summary.clear()

    def _show(self, comparison: Comparison) -> None:
        self.view.show_comparison(comparison, self.fold.isChecked())
        self._show_controls(comparison.symbols, comparison.diff is not None)
        self._show_details()

    def _refold(self) -> None:
        if self.view.comparison:
            self._show(self.view.comparison)

    def _show_details(self) -> None:
        self.view.before_title.setText(self._titles[0])
        self.view.after_title.setText(self._titles[1])
        if self._line:
            self.view.after.go_to_line(self._line - 1)
            self._line = None
        self._report_matches(None)
        if self._to_match:
            self._to_match = False
            self.view.after.select(Position(0, 0), Position(0, 0))
            self.find_again()
        result = self._result
        shows_result = result and self._files and self._files[1] == result.after
        self.shown.emit(result if shows_result else None)

    def _show_controls(self, symbols: list[Symbol], is_diff: bool) -> None:
        self._symbols = symbols
        names = [f"{symbol.kind} {symbol.name}" for symbol in symbols]
        self.jump.setModel(QStringListModel(names, self.jump))
        self.jump.setCurrentIndex(-1)
        self.jump.setEnabled(bool(symbols))
        for widget in (self.fold, *self._arrows):
            widget.setEnabled(is_diff)

    def _report_matches(self, matches: int | None) -> None:
        comparison = self.view.comparison
        if comparison and matches is not None and self.search.text():
            self.summary.setText(counted(matches, "match", "matches"))
        elif comparison and comparison.diff:
            self.summary.setText(counted(self.view.change_count(), "change"))
        elif comparison:
            self.summary.setText(counted(len(comparison.after), "line"))

    def _jump(self, index: int) -> None:
        self.view.after.go_to_line(self._symbols[index].line)
        self.jump.setCurrentIndex(-1)


def _title(name: str, result: StepResult) -> str:
    if name[:1].isupper():
        # No pass, but a form of a kernel, such as its assembly.
        return name
    if result.state is State.CHANGED and result.before == result.after:
        return f"After {name}, which changed only what is not printed, such as weights"
    return {
        State.CHANGED: f"After {name}",
        State.UNCHANGED: f"After {name}, which changed nothing",
        State.DISABLED: f"At {name}, which is disabled",
        State.FAILED: f"Last good IR, on which {name} failed",
    }[result.state]


def _jump_box() -> QComboBox:
    box = having(
        QComboBox(), placeholderText=_JUMP_PROMPT, accessibleName=_JUMP_PROMPT, maxVisibleItems=24
    )
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    box.setMinimumContentsLength(16)
    # Otherwise Qt measures each of what may be thousands of rows.
    box.setStyleSheet("combobox-popup: 0")
    box.setView(having(QListView(), uniformItemSizes=True, minimumWidth=560))
    return box


def _arrow(arrow: Qt.ArrowType, name: str, slot: Callable[[], None]) -> QToolButton:
    button = having(
        QToolButton(), arrowType=arrow, toolTip=name, accessibleName=name, autoRaise=True
    )
    button.clicked.connect(slot)
    return button
