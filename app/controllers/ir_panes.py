"""The pane of IR, which shows a step, a kernel's stage or two pipelines, and its commands."""

from functools import partial
from pathlib import Path

from passbench.app.controllers.context import Context, Controller
from passbench.app.controllers.only_layer import offer_limit
from passbench.app.controllers.reader_commands import ReaderCommands
from passbench.app.controllers.step_search import OpTrail, StepSearch
from passbench.app.session.conditions import Condition
from passbench.app.session.observers import follow
from passbench.app.session.selection import Pane
from passbench.app.session.step_ir import MarkedLines
from passbench.engine.kernels.stages import KernelStage
from passbench.engine.logs.steps import LoggedStep
from passbench.engine.pipeline.steps import CODE_GENERATOR
from passbench.engine.trace.op_history import by_source_node, passes_of
from passbench.engine.trace.results import State, StepResult
from passbench.ui.panels.graph.ir_pane import IrPane
from passbench.ui.widgets.labels import numbered
from passbench.ui.widgets.menus import ChoiceMenu
from passbench.ui.widgets.panel import Panel


class IrPanes(Controller):
    def __init__(self, tab: Context) -> None:
        super().__init__(tab)
        page = tab.page
        self.panes = {
            Pane.STEP: Panel(self._make_step_pane),
            Pane.KERNEL: Panel(self._make_kernel_pane),
            Pane.COMPARISON: Panel(self._make_comparison_pane),
        }
        for pane in self.panes.values():
            page.code.addWidget(pane)
        self._commands = ReaderCommands(page, tab.reading, lambda: self._shown)
        step_pane = partial(self._of, Pane.STEP)
        build = tab.session.build
        step_shows = tab.session.selection.while_step_shows
        searchable = step_shows & Condition(lambda: build.trace, build.started, build.finished)
        search = StepSearch(
            page, tab.session.ir, step_pane, self._results, self._trail, self._select, searchable
        )
        build.finished.connect(search.count_again)
        choice = tab.session.selection.pane
        choice.watch(lambda pane: page.code.setCurrentWidget(self.panes[pane]))
        choice.watch(lambda pane: page.code.setFocusProxy(self._of(pane)))
        which = ChoiceMenu("&Which IR", step_pane().mode)
        page.commands.place_menu("read IR", which, enabled=step_shows)
        add = page.commands.add
        add("previous_mark", "changes", "Previous Marked Line", self._mark_above, "Shift+F8")
        add("next_mark", "changes", "Next &Marked Line", self._mark_below, "F8")

    def _of(self, pane: Pane) -> IrPane:
        return self.panes[pane].view

    @property
    def _shown(self) -> IrPane:
        return self._of(self._session.selection.pane.value)

    def _mark_above(self) -> None:
        self._shown.view.after.go_to_marked_line(-1)

    def _mark_below(self) -> None:
        self._shown.view.after.go_to_marked_line(1)

    def _results(self) -> list[StepResult]:
        return list(trace.results) if (trace := self._build.trace) else []

    def _select(self, id: str) -> None:
        self._session.selection.select(id)

    def _trail(self, line: int) -> OpTrail | None:
        trace = self._build.trace
        shown = self._session.ir.on_screen
        if not trace or shown not in trace.results:
            return None
        # For a loop, that is its last step.
        steps = passes_of(trace)
        so_far = trace.results[: trace.results.index(shown) + 1]
        index = steps.index(next(result for result in reversed(so_far) if result in steps))
        return OpTrail(steps, index, partial(by_source_node, trace, steps))

    def _new_pane(self, *, follows_ops: bool = False) -> IrPane:
        panel = self._commands.new_panel(follows_ops=follows_ops)
        panel.bar.append(self._page.panes.buttons(self._page.code))
        return panel

    def _make_step_pane(self) -> IrPane:
        panel = self._new_pane(follows_ops=True)
        build = self._build
        ir = self._session.ir
        selection = self._session.selection

        def show() -> None:
            step = selection.step
            idle = "This step has not run." if step else "Select a step to see its IR."
            results = list(build.results.get(selection.current, ()))
            prefix = "From the last good text: " if build.text_error else "Updating… "
            panel.set_prefix(prefix if selection.current in build.stale else "")
            code = self._session.kernels.code
            if step and step.runner == CODE_GENERATOR and results and code:
                _show_stage(panel, code, None)
                ir.result.set(results[0])
                return
            is_coming = build.is_coming(selection.current)
            name = numbered(step.name, step.id) if step else ""
            panel.show_step(name, results, "Compiling…" if is_coming else idle)

        def is_own(result: object) -> bool:
            """A kernel's code is shown as a pair of texts, which is no step's result."""
            return not isinstance(result, LoggedStep)

        def mark(marks: MarkedLines) -> None:
            view = panel.view.after
            keeps_cursor = view.has_cursor and not marks.is_chosen
            view.mark_lines(marks.lines, None if keeps_cursor else marks.shown)
            panel.summary.setText(marks.summary)
            if marks.shown is not None:
                panel.select_lines(marks.lines)

        panel.result_chosen.connect(
            lambda result: ir.result.set(result) if is_own(result) else None
        )
        panel.shown.connect(lambda result: ir.note_loaded(result if is_own(result) else None))
        panel.needle_changed.connect(lambda needle: ir.needle.set(needle))
        panel.view.after.line_clicked.connect(lambda line: ir.line_clicked.emit(line))
        panel.step_requested.connect(lambda direction: selection.walk_wanted.emit(direction))
        panel.hover.layers_wanted.connect(lambda: ir.origins_wanted.emit())
        panel.hover.layers_of = lambda line: ir.origins.value.at(line) if ir.origins.value else ()
        ir.origins.changed.connect(panel.hover.refresh)
        ir.line_wanted.connect(panel.go_to_line)
        ir.op_wanted.connect(panel.go_to_op)
        ir.marks_wanted.connect(mark)
        self._page.assembled.connect(lambda: offer_limit(panel, self._tab))
        build.progressed.connect(lambda steps: show() if selection.current in steps else None)
        follow(show, selection.changed, build.started, build.finished, build.revised)
        return panel

    def _make_kernel_pane(self) -> IrPane:
        panel = self._new_pane()
        kernels = self._session.kernels

        def show() -> None:
            if not (stage := kernels.stage):
                panel.show_step(kernels.chosen.value, (), kernels.message)
                return
            index = kernels.stage_index
            _show_stage(panel, stage, kernels.stages[index - 1].text if index else None)

        panel.step_requested.connect(lambda by: kernels.choose_stage(kernels.stage_index + by))
        follow(show, kernels.stage_chosen)
        return panel

    def _make_comparison_pane(self) -> IrPane:
        panel = self._new_pane()
        comparison = self._session.comparison

        def show() -> None:
            if comparison.sides and (place := comparison.place):
                titles = (comparison.sides.other, "This pipeline")
                panel.show_pair(place.theirs, place.ours, titles)
            else:
                panel.show_step("", (), "Comparing again…")

        follow(show, comparison.changed, comparison.place_chosen)
        return panel


def _show_stage(panel: IrPane, stage: KernelStage, previous: Path | None) -> None:
    if stage.listing:
        titles = (f"{stage.title}, unedited", stage.title)
        panel.show_pair(stage.before, stage.text, titles, stage.notes)
    else:
        result = StepResult(stage.title, State.CHANGED, stage.before or previous, stage.text)
        panel.show_step(stage.title, [result])
