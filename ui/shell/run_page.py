"""A page with panels of results, the first of which runs the model."""

from pathlib import Path
from typing import Protocol, runtime_checkable

from PySide6.QtCore import QByteArray, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu, QSplitter, QTabWidget, QToolBar, QWidget

from passbench.engine.compiler.diagnostics import Diagnostic
from passbench.ui.panels.passes.problems_panel import Problem, ProblemsPanel
from passbench.ui.panels.run.outputs_view import OutputsView
from passbench.ui.panels.run.run_panel import RunPanel
from passbench.ui.shell.page import Page
from passbench.ui.widgets.actions import RunActions
from passbench.ui.widgets.menus import action

_PLOT_HEIGHT = 430


@runtime_checkable
class Plotting(Protocol):
    @property
    def picture(self) -> QWidget: ...

    @property
    def has_data(self) -> bool: ...

    def save_data(self, path: Path) -> None: ...


class RunPage(Page):
    """The last of `splitters` has the results as its lower half."""

    commands: RunActions
    splitters: tuple[QSplitter, ...]
    _obstacle = ""

    def _add_results(self, before: dict[str, QWidget], after: dict[str, QWidget]) -> None:
        """The panels that stand before and after Outputs, by their titles."""
        self.run, self.outputs = RunPanel(self.commands), OutputsView()
        self.problems, self.result_tabs = ProblemsPanel(), QTabWidget()
        self.result_tabs.setAccessibleName("Results")
        self.panels = {"Performance": self.run, **before, "Outputs": self.outputs, **after}
        self.panels["Problems"] = self.problems
        self.panel_menu = QMenu("Pane&l", self)
        self._panel_actions: dict[QWidget, QAction] = {}
        for number, (title, panel) in enumerate(self.panels.items(), 1):
            self.result_tabs.addTab(panel, title)
            digit = 0 if panel is self.problems else number
            keys = f"Ctrl+{digit}" if digit < 10 else ""
            self._panel_actions[panel] = entry = action(self, title, keys)
            entry.triggered.connect(lambda _=False, panel=panel: self._enter(panel))
            self.panel_menu.addAction(entry)
        saving = QToolBar()
        saving.addActions([self.commands.save_plot, self.commands.save_data])
        self.result_tabs.setCornerWidget(saving)
        self.result_tabs.currentChanged.connect(self.offer_saving)
        later = Qt.ConnectionType.QueuedConnection
        self.commands.clear_runs.triggered.connect(self.offer_saving, later)
        self.problems.count_changed.connect(self._count_problems)
        self.offer_saving()

    @property
    def panel_title(self) -> str:
        return list(self.panels)[self.result_tabs.currentIndex()]

    def offer_panel(self, panel: QWidget, offered: bool) -> None:
        self.result_tabs.setTabVisible(self.result_tabs.indexOf(panel), offered)
        self._panel_actions[panel].setVisible(offered)

    def bring_forward(self, panel: QWidget) -> None:
        """Show a tab of results, with enough height for its plots."""
        self.result_tabs.setCurrentWidget(panel)
        above, below = self.splitters[-1].sizes()
        if below < (wanted := min(_PLOT_HEIGHT, (above + below) * 3 // 5)):
            self.splitters[-1].setSizes([above + below - wanted, wanted])

    def layout_state(self) -> list[QByteArray]:
        return [splitter.saveState() for splitter in self.splitters]

    def restore_layout(self, state: list[QByteArray]) -> None:
        for splitter, part in zip(self.splitters, state, strict=False):
            splitter.restoreState(part)

    def show_error(self, message: str) -> None:
        self.show_obstacle(message)
        self.problems.add(Problem(Diagnostic("error", message)))

    def show_obstacle(self, message: str) -> None:
        """In the banner alone, until `clear_errors`."""
        self._obstacle = message
        self.banner.show_error(message)

    def clear_errors(self) -> None:
        """They were about a build that is being replaced."""
        self.banner.withdraw(self._obstacle)
        self.problems.clear()

    def plot_panel(self) -> Plotting | None:
        """The current panel, if it has a plot and data to save."""
        panel = self.result_tabs.currentWidget()
        return panel if isinstance(panel, Plotting) and panel.has_data else None

    def offer_saving(self) -> None:
        for each in (self.commands.save_plot, self.commands.save_data):
            each.setEnabled(self.plot_panel() is not None)

    def _enter(self, panel: QWidget) -> None:
        self.result_tabs.setCurrentWidget(panel)
        self.result_tabs.tabBar().setFocus()

    def _count_problems(self, count: int) -> None:
        title = f"Problems ({count})" if count else "Problems"
        self.result_tabs.setTabText(self.result_tabs.indexOf(self.problems), title)
