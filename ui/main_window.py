"""Lays out the panels, and takes files that are dropped anywhere on them."""

from PySide6.QtCore import QByteArray, Qt, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QIcon
from PySide6.QtWidgets import (
    QComboBox,
    QMainWindow,
    QSplitter,
    QStackedWidget,
    QTabWidget,
    QToolBar,
    QWidget,
)

from passbench.engine.pipeline.routes import ROUTES
from passbench.engine.pipeline.targets import TARGETS
from passbench.engine.steps.diagnostics import Diagnostic
from passbench.resources import ICON
from passbench.ui.actions import Actions
from passbench.ui.badge import Badge
from passbench.ui.banner import Banner
from passbench.ui.check_panel import CheckPanel
from passbench.ui.command_palette import CommandPalette
from passbench.ui.compare_panel import ComparePanel
from passbench.ui.construction import column, having
from passbench.ui.ir_panel import IrPanel
from passbench.ui.kernels_panel import KernelsPanel
from passbench.ui.labels import plain_label
from passbench.ui.lowering_table import LoweringTable
from passbench.ui.model_panel import ModelPanel
from passbench.ui.ops_chart import OpsChart
from passbench.ui.options_form import OptionsForm
from passbench.ui.outputs_view import OutputsView
from passbench.ui.pass_library import PassLibrary
from passbench.ui.pass_list import PassList
from passbench.ui.problems_panel import Problem, ProblemsPanel
from passbench.ui.rewrite_table import RewriteTable
from passbench.ui.run_panel import RunPanel
from passbench.ui.status_bar import StatusBar
from passbench.ui.tune_panel import TunePanel
from passbench.ui.welcome import Welcome

_PLOT_HEIGHT = 430


class MainWindow(QMainWindow):
    files_dropped = Signal(list)
    closing = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setWindowTitle("Passbench")
        self.setWindowIcon(QIcon(str(ICON)))
        self.commands = Actions(self)
        self.banner, self.welcome = Banner(), Welcome(self.commands.open)
        self.passes, self.library, self.options = PassList(), PassLibrary(), OptionsForm()
        self.ir, self.kernel_ir, self.problems = IrPanel(), IrPanel(), ProblemsPanel()
        self.run, self.outputs = RunPanel(self.commands), OutputsView()
        self.kernels, self.tune = KernelsPanel(self.commands), TunePanel(self.commands)
        self.check, self.sides = CheckPanel(self.commands), ComparePanel(self.commands)
        self.model, self.sides_ir, self.badge = ModelPanel(), IrPanel(), Badge()
        self.chart, self.lowerings, self.rewrites = OpsChart(), LoweringTable(), RewriteTable()
        self.route = having(QComboBox(), accessibleName="Route")
        for name, title in ROUTES.items():
            self.route.addItem(name)
            self.route.setItemData(self.route.count() - 1, title, Qt.ItemDataRole.ToolTipRole)
        self.status = StatusBar(self.commands.cancel)
        self.target = having(QComboBox(), accessibleName="Target")
        for name, target in TARGETS.items():
            self.target.addItem(target.title, name)
        self._lay_out()
        self._fill_toolbar()
        self._connect_panels()
        self._leave_drops_to_the_window()
        self.resize(1360, 860)

    @property
    def shown_ir(self) -> IrPanel:
        return next(each for each in self._code_panels if each is self._code.currentWidget())

    def show_code(self, panel: IrPanel) -> None:
        self._code.setCurrentWidget(panel)

    def show_workbench(self, name: str) -> None:
        # Qt replaces a lone [*] in a title, and shows a doubled one as it is.
        self.setWindowTitle(f"{name.replace('[*]', '[*][*]')} – Passbench")
        self._pages.setCurrentIndex(1)
        self._badge.setVisible(True)
        self._code.setCurrentWidget(self.ir)

    def bring_forward(self, panel: QWidget) -> None:
        """Show a tab of results, with enough height for its plots."""
        self.result_tabs.setCurrentWidget(panel)
        above, below = self.splitters[2].sizes()
        if below < (wanted := min(_PLOT_HEIGHT, (above + below) * 3 // 5)):
            self.splitters[2].setSizes([above + below - wanted, wanted])

    def layout_state(self) -> list[QByteArray]:
        return [self.saveGeometry(), *(splitter.saveState() for splitter in self.splitters)]

    def restore_layout(self, state: list[QByteArray]) -> None:
        restorers = (self.restoreGeometry, *(each.restoreState for each in self.splitters))
        for restore, part in zip(restorers, state, strict=False):
            restore(part)

    def show_error(self, message: str) -> None:
        self.banner.show_error(message)
        self.problems.add(Problem(Diagnostic("error", message)))

    def plot_panel(self) -> RunPanel | KernelsPanel | TunePanel | None:
        """The current tab, if it has a plot and data to save."""
        panels = (self.run, self.kernels, self.tune)
        return next(
            (p for p in panels if p is self.result_tabs.currentWidget() and p.has_data), None
        )

    def offer_saving(self) -> None:
        for action in (self.commands.save_plot, self.commands.save_data):
            action.setEnabled(self.plot_panel() is not None)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if _files_in(event):
            event.setDropAction(Qt.DropAction.CopyAction)
            event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        if files := _files_in(event):
            # After a move, a file manager would delete the model.
            event.setDropAction(Qt.DropAction.CopyAction)
            event.accept()
            self.files_dropped.emit(files)

    def closeEvent(self, event: QCloseEvent) -> None:
        for panel in self._code_panels:
            panel.loader.close()
        self.closing.emit()

    def _lay_out(self) -> None:
        self.step_tabs, self.result_tabs = QTabWidget(), QTabWidget()
        self.step_tabs.addTab(self.library, "Pass Library")
        self.step_tabs.addTab(self.options, "Options")
        self.result_tabs.addTab(self.run, "Performance")
        self.result_tabs.addTab(self.kernels, "Kernels")
        self.result_tabs.addTab(self.tune, "Tune")
        self.result_tabs.addTab(self.check, "Check")
        self.result_tabs.addTab(self.model, "Model")
        self.result_tabs.addTab(self.sides, "Compare")
        self.outputs.setContentsMargins(6, 4, 6, 4)
        self.result_tabs.addTab(self.outputs, "Outputs")
        self.result_tabs.addTab(self.chart, "Ops per Pass")
        self.result_tabs.setTabVisible(self.result_tabs.addTab(self.lowerings, "Lowering"), False)
        self.result_tabs.setTabVisible(self.result_tabs.addTab(self.rewrites, "Rewrites"), False)
        self.result_tabs.addTab(self.problems, "Problems")
        left = _split(Qt.Orientation.Vertical, (self.passes, 520), (self.step_tabs, 270))
        saving = QToolBar()
        saving.addActions([self.commands.save_plot, self.commands.save_data])
        self.result_tabs.setCornerWidget(saving)
        self._code = QStackedWidget()
        self._code_panels = (self.ir, self.kernel_ir, self.sides_ir)
        for panel in self._code_panels:
            self._code.addWidget(panel)
        right = _split(Qt.Orientation.Vertical, (self._code, 480), (self.result_tabs, 310))
        both = _split(Qt.Orientation.Horizontal, (left, 410), (right, 950))
        self.splitters = (both, left, right)
        both.setStretchFactor(1, 1)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.welcome)
        self._pages.addWidget(both)
        centre = QWidget()
        layout = column(centre, 0)
        layout.addWidget(self.banner)
        layout.addWidget(self._pages, 1)
        self.setCentralWidget(centre)
        self.setStatusBar(self.status)

    def _fill_toolbar(self) -> None:
        bar, commands = self.addToolBar("Main"), self.commands
        bar.setMovable(False)
        bar.toggleViewAction().setVisible(False)
        bar.addAction(commands.open)
        bar.addSeparator()
        self.route_controls = [bar.addWidget(plain_label(" Route ")), bar.addWidget(self.route)]
        bar.addWidget(plain_label(" Target "))
        bar.addWidget(self.target)
        bar.addActions([commands.dimensions, commands.flags])
        bar.addSeparator()
        bar.addActions([commands.undo, commands.redo, commands.reset_all])
        bar.addSeparator()
        bar.addActions([commands.compile, commands.run, commands.check, commands.tune])
        bar.addAction(commands.export)
        self._badge = bar.addWidget(self.badge)
        self._badge.setVisible(False)

    def _connect_panels(self) -> None:
        commands = self.commands
        self.passes.tree.addActions([commands.run_to_step, commands.pin])
        self.passes.tree.addActions([*commands.editing_a_step, commands.reset])
        self.passes.tree.addActions(commands.taking_a_step)
        self.ir.step_requested.connect(self.passes.walk)
        self.kernels.chart.addActions(commands.editing_a_kernel)
        self.kernels.chart.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        # The pane of IR follows what was chosen last: a step, or a kernel.
        self.kernels.kernel_chosen.connect(lambda: self._code.setCurrentWidget(self.kernel_ir))
        self.kernels.chart.clicked.connect(lambda: self._code.setCurrentWidget(self.kernel_ir))
        self.kernels.stage_list.clicked.connect(lambda: self._code.setCurrentWidget(self.kernel_ir))
        for signal in (self.passes.tree.clicked, self.result_tabs.currentChanged):
            signal.connect(lambda: self._code.setCurrentWidget(self.ir))
        self.passes.current_changed.connect(self._follow_step)
        self.result_tabs.currentChanged.connect(self.offer_saving)
        commands.clear_runs.triggered.connect(self.offer_saving, Qt.ConnectionType.QueuedConnection)
        self.offer_saving()
        for action, slot in (
            (commands.quit, self.close),
            (commands.palette, lambda: CommandPalette(self).open()),
            (commands.previous_step, lambda: self.shown_ir.step_requested.emit(-1)),
            (commands.next_step, lambda: self.shown_ir.step_requested.emit(1)),
            (commands.previous_change, lambda: self.shown_ir.view.go_to_change(-1)),
            (commands.next_change, lambda: self.shown_ir.view.go_to_change(1)),
            (commands.pin, lambda: self.shown_ir.pin.click()),
            (commands.find, lambda: self.shown_ir.focus_search()),
            (commands.find_next, lambda: self.shown_ir.find_again()),
            (commands.find_previous, lambda: self.shown_ir.find_again(backward=True)),
            (commands.jump, lambda: self.shown_ir.jump.showPopup()),
        ):
            action.triggered.connect(slot)
        self.problems.count_changed.connect(
            lambda count: self.result_tabs.setTabText(
                self.result_tabs.indexOf(self.problems),
                f"Problems ({count})" if count else "Problems",
            )
        )

    def _follow_step(self) -> None:
        if self.passes.tree.hasFocus():
            self._code.setCurrentWidget(self.ir)

    def _leave_drops_to_the_window(self) -> None:
        """Text fields and plots would otherwise take a dropped file for themselves."""
        for widget in self.findChildren(QWidget):
            if widget not in (self.passes.tree, self.passes.tree.viewport()):
                widget.setAcceptDrops(False)
        self.setAcceptDrops(True)


def _split(orientation: Qt.Orientation, *parts: tuple[QWidget, int]) -> QSplitter:
    splitter = QSplitter(orientation, childrenCollapsible=False)
    for widget, _ in parts:
        splitter.addWidget(widget)
    splitter.setSizes([size for _, size in parts])
    return splitter


def _files_in(event: QDropEvent) -> list[str]:
    return [url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile()]
