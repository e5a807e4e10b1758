"""The IR after the selected step, alone or against an earlier state."""

from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction, QGuiApplication, QResizeEvent
from PySide6.QtWidgets import QWidget

from passbench.app.session.layer_limit import LayerLimit
from passbench.app.session.reading import Reading
from passbench.engine.errors import InputError
from passbench.engine.ir.comparison import IrComparison, load_comparison
from passbench.engine.ir.text import IrSource, Position
from passbench.engine.kernels.assembly import CodeNotes
from passbench.engine.logs.steps import LoggedStep
from passbench.engine.trace.results import State, StepResult, TracedStep
from passbench.ui.panels.ir.diff_view import DiffView
from passbench.ui.panels.ir.hover import Hover
from passbench.ui.panels.ir.ir_bar import IrBar
from passbench.ui.panels.ir.notes_strip import NotesStrip
from passbench.ui.widgets.construction import column
from passbench.ui.widgets.job_slot import JobSlot
from passbench.ui.widgets.labels import counted, short_pass_name, tooltip

ONE_STEP, AGAINST_PREVIOUS, AGAINST_PINNED = range(3)
_BEFORE = "Before"
# In a pane that is narrower, the bar has no room for a title.
_WIDTH_FOR_A_TITLE = 860


class IrPanel(QWidget):
    """`shown` has the result whose IR is on the right, or None if that is the IR before it."""

    step_requested = Signal(int)
    result_chosen = Signal(object)
    shown = Signal(object)
    needle_changed = Signal(object)

    def __init__(self, reading: Reading | None = None) -> None:
        super().__init__()
        self._name = self._prefix = ""
        self._results: Sequence[TracedStep] = ()
        self._mode, self._round_index = AGAINST_PREVIOUS, 0
        self._pinned: tuple[str, IrSource] | None = None
        self._files: tuple[IrSource | None, IrSource] | None = None
        # Lines to go to once the IR is there: one before the step, and one after it.
        self._line: int | None = None
        self._line_after: int | None = None
        self._to_match = False
        self._pair: tuple[str, str] | None = None
        self._code_notes: CodeNotes | None = None
        self._limit: LayerLimit | None = None
        # For the two sides: those of what is being loaded, and those of what is on screen.
        self._titles = self._shown_titles = ("", "")
        reading = reading or Reading()
        self.loader, self.hover = JobSlot(self), Hover(self)
        self.view, self.bar = DiffView(reading), IrBar(reading)
        self.mode, self.rounds, self.pin = self.bar.mode, self.bar.rounds, self.bar.pin
        self.summary, self.jump, self.search = self.bar.summary, self.bar.jump, self.bar.search
        self.mode.setCurrentIndex(self._mode)
        layout = column(self, 0)
        layout.addWidget(self.bar)
        layout.addWidget(self.view, 1)
        self.notes = NotesStrip(self.view.after)
        layout.addWidget(self.notes)
        self.setFocusProxy(self.view.after)
        self._connect()
        self.show_step("", (), "Select a step to see its IR.")

    def show_step(self, name: str, results: Sequence[TracedStep], message: str = "") -> None:
        """`results` has one item for each round of a loop. With none, `message` shows."""
        if name != self._name or not self._results or self._round_index >= len(results):
            notable = (i for i, r in enumerate(results) if r.state in (State.CHANGED, State.FAILED))
            self._round_index = next(notable, 0)
        self._name, self._results, self._message = name, results, message
        self._pair = self._code_notes = None
        self.rounds.clear()
        self.rounds.addItems([f"Round {result.round}: {result.state}" for result in results])
        self.rounds.setCurrentIndex(self._round_index)
        self.rounds.setVisible(len(results) > 1)
        self._refresh()

    def show_pair(
        self,
        before: IrSource | None,
        after: IrSource | None,
        titles: tuple[str, str],
        notes: CodeNotes | None = None,
    ) -> None:
        """Two traces' IR or code. One that a trace lacks is left out. `notes` are on `after`."""
        pair = LoggedStep(
            "", "", State.CHANGED, before if after else None, after or before, b"", {}
        )
        self._name, self._results, self._round_index = "", [pair], 0
        self._pair = titles if before and after else (titles[0], titles[bool(after)])
        self._code_notes = notes
        self.rounds.hide()
        self._refresh()

    def offer_limit(self, limit: LayerLimit, of_nodes: QAction, of_dispatch: QAction) -> None:
        """Its diffs follow the limit from now on. The commands are those that set it."""
        self._limit = limit
        self.bar.layer.offer(of_nodes, of_dispatch)
        self.view.after.addActions([of_nodes, of_dispatch])
        limit.layer.watch(self.bar.layer.show_layer)
        limit.changed.connect(self._load_again)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._show_titles()

    def pin_ir(self) -> None:
        """Compare other steps with the one on show."""
        if (result := self._result) and result.after:
            self._pinned = self._name, result.after
            self.mode.setCurrentIndex(AGAINST_PINNED)
            self._refresh()

    def set_prefix(self, prefix: str) -> None:
        """For the title of the next step to be shown, if that is from before an edit."""
        self._prefix = prefix

    def go_to_line(self, round: int, line: int | None) -> None:
        """Mark a line, counted from 1, of the IR that went into the step."""
        self._line = line
        self._choose_round(round - 1 if 0 < round <= len(self._results) else 0)

    def go_to_op(self, round: int, line: int | None) -> None:
        """Mark a line, counted from 0, of the IR that the step gave."""
        self._line_after = line
        self.go_to_line(round, None)

    def go_to_match(self, round: int) -> None:
        """Select the first match of the search, as soon as that round's IR is there."""
        self._to_match = True
        self.go_to_line(round, None)

    def focus_search(self) -> None:
        self.search.setFocus()
        self.search.selectAll()

    def find_again(self, backward: bool = False, *, again: bool = True) -> None:
        try:
            self._report_matches(
                self.view.find_text(self.bar.needle, backward=backward, again=again)
            )
        except InputError as error:
            self.summary.setText(str(error))

    def _connect(self) -> None:
        self.loader.done.connect(self._show)
        self.loader.failed.connect(lambda message: self._show_message(self._name, message))
        self.mode.currentIndexChanged.connect(self._choose_mode)
        self.rounds.activated.connect(self._choose_round)
        self.pin.clicked.connect(self.pin_ir)
        self.view.rearranged.connect(self._show_details)
        self.bar.previous.clicked.connect(lambda: self.view.go_to_change(-1))
        self.bar.next.clicked.connect(lambda: self.view.go_to_change(1))
        self.hover.watch(self.view.before)
        self.hover.watch(self.view.after)
        self.jump.activated.connect(self._jump)
        self.search.textChanged.connect(self._on_needle)
        self.bar.is_regex.changed.connect(self._on_needle)
        shift = Qt.KeyboardModifier.ShiftModifier
        self.search.returnPressed.connect(
            lambda: self.find_again(bool(QGuiApplication.keyboardModifiers() & shift))
        )
        self.view.step_requested.connect(self.step_requested)

    @property
    def _result(self) -> TracedStep | None:
        return self._results[self._round_index] if self._results else None

    def _on_needle(self) -> None:
        self.find_again(again=False)
        self.needle_changed.emit(self.bar.needle)

    def _choose_mode(self, mode: int) -> None:
        self._mode = mode
        self._refresh()

    def _choose_round(self, index: int) -> None:
        self._round_index = index
        self.rounds.setCurrentIndex(index)
        self._refresh()

    def _load_again(self) -> None:
        self._files = None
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
        titles = (_BEFORE, self._prefix + _title(self._name, result))
        if self._line and result.before and result.before != after:
            after, titles = result.before, ("", f"Before {self._name}")
        elif self._mode == AGAINST_PINNED and self._pinned:
            before, titles = self._pinned[1], (f"Pinned: after {self._pinned[0]}", titles[1])
        elif self._mode == AGAINST_PREVIOUS and _has_changed(result):
            before = result.before
        self._titles = (self._pair[0], self._prefix + self._pair[1]) if self._pair else titles
        if (before, after) != self._files:
            self._files = before, after
            self.summary.setText("Loading…")
            load = self._limit.loader() if self._limit else load_comparison
            self.loader.start(lambda control: load(before, after, control))
        elif not self.loader.busy:
            self._show_details()

    def _show_message(self, title: str, message: str) -> None:
        self.loader.abandon()
        self._files = self._line = None
        self.view.show_message(title, message)
        self._shown_titles = ("", title)
        self._show_titles()
        self.notes.show_notes(None)
        self.bar.show_controls([], False)
        self.summary.clear()

    def _show(self, comparison: IrComparison) -> None:
        assert self._files
        self.view.show_comparison(comparison)
        self.hover.set_sources(*self._files)
        self.bar.show_controls(comparison.symbols, comparison.diff is not None)
        self._show_details()

    def _show_titles(self) -> None:
        """They take a row of their own only if the bar is too narrow, or both sides need one."""
        before, after = self._shown_titles
        comparison = self.view.comparison
        names_both = before != _BEFORE and bool(comparison and comparison.diff)
        if names_both and not self.view.is_side_by_side:
            after = f"− {before}    + {after}"
        self.view.before_title.setText(before)
        self.view.after_title.setText(after)
        in_bar = not names_both and self.width() >= _WIDTH_FOR_A_TITLE
        self.view.show_titles(not in_bar)
        self.bar.title.setVisible(in_bar)
        phase = self._result.step.partition("/")[0] if self._result else ""
        self.bar.title.setText(after.replace(self._name, short_pass_name(self._name, phase)))
        self.bar.title.setToolTip(tooltip(after))

    def _show_details(self) -> None:
        self._shown_titles = self._titles
        self._show_titles()
        if self._line_after is not None:
            self.view.after.go_to_line(self._line_after)
            self._line_after = None
        if self._line:
            self.view.after.go_to_line(self._line - 1)
            self._line = None
        self._report_matches(None)
        self.notes.show_notes(self._code_notes)
        if self._to_match:
            self._to_match = False
            self.view.after.select(Position(0, 0), Position(0, 0))
            self.find_again()
        result = self._result
        shows_result = result and self._files and self._files[1] == result.after
        self.shown.emit(result if shows_result else None)

    def _report_matches(self, matches: int | None) -> None:
        comparison = self.view.comparison
        if comparison and matches is not None and self.search.text():
            self.summary.setText(counted(matches, "match", "matches"))
        elif comparison:
            self.summary.setText(self._summary_of(comparison))

    def _summary_of(self, comparison: IrComparison) -> str:
        outside = comparison.outside
        lines = len(comparison.after) if outside is None else int((~outside).sum())
        changes = counted(self.view.change_count(), "change")
        summary = changes if comparison.diff else counted(lines, "line")
        lacks_limit = self._limit and self._limit.layer.value and outside is None
        return f"All layers: {summary}" if lacks_limit else summary

    def _jump(self, index: int) -> None:
        if self.view.comparison:
            self.view.after.go_to_line(self.view.comparison.symbols[index].line)
        self.jump.setCurrentIndex(-1)


def _has_changed(result: TracedStep) -> bool:
    """A log also has what a failed pass has left behind."""
    has_debris = result.state is State.FAILED and result.before != result.after
    return result.state is State.CHANGED or has_debris


def _title(name: str, result: TracedStep) -> str:
    if name[:1].isupper() and not isinstance(result, LoggedStep):
        # No pass, but a form of a kernel, such as its assembly.
        return name
    if result.state is State.FAILED and result.before != result.after:
        return f"What {name} left when it failed"
    if result.state is State.CHANGED and result.before == result.after:
        return f"After {name}, which changed only what is not printed, such as weights"
    if isinstance(result, StepResult) and result.anchors == ():
        return f"At {name}, which found no op to run on"
    return {
        State.CHANGED: f"After {name}",
        State.UNCHANGED: f"After {name}: no change",
        State.DISABLED: f"At {name}: disabled",
        State.FAILED: f"Before {name} failed",
    }[result.state]
