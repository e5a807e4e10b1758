"""The list of a log's steps, their IR, and the chart of their ops."""

from pathlib import Path

from PySide6.QtCore import QObject

from passbench.app.controllers.reader_commands import ReaderCommands
from passbench.app.controllers.small_files import save_in_background
from passbench.app.controllers.step_search import OpTrail, StepSearch
from passbench.app.session.conditions import Condition
from passbench.app.session.log_session import LogSession
from passbench.app.session.observers import follow
from passbench.app.settings import Settings
from passbench.engine.ir.text import read_ir
from passbench.engine.storage.files import write_file
from passbench.ui.panels.logs.log_list import LogList
from passbench.ui.panels.passes.ops_chart import OpsChart
from passbench.ui.shell.log_bench import LogBench
from passbench.ui.widgets.file_dialogs import FileDialogs
from passbench.ui.widgets.labels import numbered
from passbench.ui.widgets.menus import ChoiceMenu, switch_for


class LogViews(QObject):
    def __init__(self, session: LogSession, page: LogBench, settings: Settings, path: Path) -> None:
        super().__init__(page)
        self._session = session
        self._page = page
        self._path = path
        self.list = LogList(session, page.panes.buttons(page.steps))
        commands = ReaderCommands(page, settings.reading(), lambda: self.ir)
        search = StepSearch(
            page, session.ir, lambda: self.ir, lambda: session.steps, self._trail, session.select
        )
        self.ir = commands.new_panel(follows_ops=True)
        self.ir.bar.append(page.panes.buttons(page.code))
        for area, view in ((page.steps, self.list), (page.code, self.ir)):
            area.addWidget(view)
            area.setFocusProxy(view)
        page.setFocusProxy(self.list)
        page.results.add("Ops per Pass", self._make_chart)
        page.commands.place("read IR", ChoiceMenu("&Which IR", self.ir.mode))
        page.commands.add(
            "search_steps", "steps", "Searc&h Steps", self.list.search.take_focus, "Ctrl+L"
        )
        page.commands.place(
            "steps", switch_for(self.list.show_unchanged, "Show &Unchanged Steps", "Ctrl+U")
        )
        changes = (session.current.changed, session.replaced)
        has_ir = Condition(lambda: session.step and session.step.after, *changes)
        title = "Save This Step's &IR…"
        page.commands.add("save_ir", "take step", title, self._ask_to_save, enabled=has_ir)
        self.ir.step_requested.connect(self.list.walk)
        self.ir.needle_changed.connect(lambda needle: session.ir.needle.set(needle))
        session.finished.connect(search.count_again)
        follow(self._show, *changes)

    def _show(self) -> None:
        session = self._session
        step = session.step
        if not step:
            self.ir.show_step("", (), "Select a step to see its IR.")
            return
        name = numbered(step.name, step.step) + (f" on {step.scope}" if step.scope else "")
        if theirs := session.counterparts.get(step.step):
            titles = f"{session.other}, after {name}", f"{self._path.name}, after {name}"
            self.ir.show_pair(theirs.after, step.after, titles)
        else:
            self.ir.set_prefix(f"Not in {session.other}. " if session.other else "")
            self.ir.show_step(name, [step])

    def _trail(self, line: int) -> OpTrail | None:
        """The steps on the whole module, and those on the op's own function."""
        current = self._session.step
        comparison = self.ir.view.comparison
        if not current or not comparison:
            return None
        around = [f" @{symbol.name}" for symbol in comparison.symbols if symbol.line <= line][-1:]
        steps = [
            step
            for step in self._session.steps
            if step.scope in ("", current.scope) or step.scope.endswith(tuple(around))
        ]
        return OpTrail(steps, next(n for n, step in enumerate(steps) if step is current))

    def _make_chart(self) -> OpsChart:
        chart = OpsChart()
        session = self._session

        def mark() -> None:
            chart.mark(session.step.step if session.step else "")

        def show() -> None:
            chart.show_steps(list(session.steps), {step.step: step.phase for step in session.steps})

        follow(show, session.finished)
        follow(mark, session.current.changed)
        chart.step_clicked.connect(lambda step, _: session.select(step))
        return chart

    def _ask_to_save(self) -> None:
        step = self._session.step
        assert step and step.after
        source = step.after

        def save(path: Path) -> None:
            save_in_background(self._page, lambda file: write_file(file, read_ir(source)), path)

        dialogs = FileDialogs(self._page, self._path)
        dialogs.ask_to_save("Save the IR", "mlir", save, f"-after-{step.name}")
