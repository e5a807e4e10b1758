"""The pane of IR, which shows a step, a kernel's stage or two pipelines, and its commands."""

from PySide6.QtCore import QObject

from passbench.app.controllers.context import Context
from passbench.app.session.observers import Value, follow
from passbench.app.session.selection import Pane
from passbench.app.session.step_ir import MarkedLines
from passbench.engine.trace.results import State, StepResult
from passbench.ui.panels.ir.ir_panel import IrPanel
from passbench.ui.widgets.menus import ChoiceMenu
from passbench.ui.widgets.panel import Panel


class IrPanes(QObject):
    def __init__(self, tab: Context) -> None:
        super().__init__(tab.page)
        self._session, self._fold = tab.session, Value(True)
        self.panes = {
            Pane.STEP: Panel(self._make_step_pane),
            Pane.KERNEL: Panel(self._make_kernel_pane),
            Pane.COMPARISON: Panel(self._make_comparison_pane),
        }
        for pane in self.panes.values():
            tab.page.code.addWidget(pane)
        which = ChoiceMenu("&Which IR", self._of(Pane.STEP).mode)
        choice = tab.session.selection.pane
        choice.watch(lambda pane: tab.page.code.setCurrentWidget(self.panes[pane]))
        choice.watch(lambda pane: which.setEnabled(pane is Pane.STEP))
        tab.page.commands.place("read IR", which)
        tab.page.commands.add_switch("fold", "read IR", "Fold Lines", self._fold)

        add = tab.page.commands.add
        add("previous_step", "walk", "&Previous Step", lambda: self._walk(-1), "Alt+Up")
        add("next_step", "walk", "&Next Step", lambda: self._walk(1), "Alt+Down")
        add("previous_change", "read IR", "Previous Change", lambda: self._go(-1), "Shift+F7")
        add("next_change", "read IR", "Next &Change", lambda: self._go(1), "F7")
        add("previous_mark", "read IR", "Previous Marked Line", self._mark_above, "Shift+F8")
        add("next_mark", "read IR", "Next &Marked Line", self._mark_below, "F8")
        add("pin", "read IR", "P&in This Step's IR", lambda: self._shown.pin_ir(), "Ctrl+P")
        add("find", "find", "&Find in IR", lambda: self._shown.focus_search(), "Ctrl+F")
        add("find_next", "find", "Find Next", lambda: self._shown.find_again(), "F3")
        add("find_previous", "find", "Find Previous", self._find_previous, "Shift+F3")
        add("jump", "jump", "&Go to Function or Kernel", self._jump, "Ctrl+G")

    def _of(self, pane: Pane) -> IrPanel:
        return self.panes[pane].view

    @property
    def _shown(self) -> IrPanel:
        return self._of(self._session.selection.pane.value)

    def _walk(self, direction: int) -> None:
        self._shown.step_requested.emit(direction)

    def _go(self, direction: int) -> None:
        self._shown.view.go_to_change(direction)

    def _mark_above(self) -> None:
        self._shown.view.after.go_to_marked_line(-1)

    def _mark_below(self) -> None:
        self._shown.view.after.go_to_marked_line(1)

    def _find_previous(self) -> None:
        self._shown.find_again(backward=True)

    def _jump(self) -> None:
        self._shown.jump.showPopup()

    def _new_pane(self) -> IrPanel:
        panel = IrPanel()
        self._fold.watch(panel.fold.setChecked)
        panel.fold.toggled.connect(lambda on: self._fold.set(on))
        return panel

    def _make_step_pane(self) -> IrPanel:
        panel, build = self._new_pane(), self._session.build
        ir, selection = self._session.ir, self._session.selection

        def show() -> None:
            step = selection.step
            idle = "This step has not run." if step else "Select a step to see its IR."
            results = list(build.results.get(selection.current, ()))
            panel.set_outdated(selection.current in build.stale)
            panel.show_step(
                step.name if step else "", results, "Compiling…" if build.busy else idle
            )

        def mark(marks: MarkedLines) -> None:
            panel.view.after.mark_lines(marks.lines, marks.shown)
            panel.summary.setText(marks.summary)

        panel.result_chosen.connect(lambda result: ir.result.set(result))
        panel.shown.connect(lambda result: ir.note_loaded(result))
        panel.search.textChanged.connect(lambda text: ir.search.set(text))
        panel.view.after.line_clicked.connect(lambda line: ir.line_clicked.emit(line))
        panel.step_requested.connect(lambda direction: selection.walk_wanted.emit(direction))
        ir.line_wanted.connect(panel.go_to_line)
        ir.match_wanted.connect(panel.go_to_match)
        ir.search_wanted.connect(panel.focus_search)
        ir.marks_wanted.connect(mark)
        build.progressed.connect(lambda steps: show() if selection.current in steps else None)
        follow(show, selection.changed, build.started, build.finished)
        return panel

    def _make_kernel_pane(self) -> IrPanel:
        panel, kernels = self._new_pane(), self._session.kernels

        def show() -> None:
            if not (stage := kernels.stage):
                panel.show_step(kernels.chosen.value, (), kernels.message)
                return
            index = kernels.stage_index
            before = kernels.stages[index - 1].text if index and not stage.listing else None
            panel.show_step(
                stage.title, [StepResult(stage.title, State.CHANGED, before, stage.text)]
            )

        panel.step_requested.connect(lambda by: kernels.choose_stage(kernels.stage_index + by))
        follow(show, kernels.stage_chosen)
        return panel

    def _make_comparison_pane(self) -> IrPanel:
        panel, comparison = self._new_pane(), self._session.comparison

        def show() -> None:
            if comparison.sides and (place := comparison.place):
                titles = (comparison.sides.other, "This pipeline")
                panel.show_pair(place.theirs, place.ours, titles)
            else:
                panel.show_step("", (), "Comparing again…")

        follow(show, comparison.changed, comparison.place_chosen)
        return panel
