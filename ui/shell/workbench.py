"""A model's tab: lays out its panels, and connects those that need no engine."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QComboBox, QStackedWidget, QTabWidget, QToolBar, QWidget

from passbench.engine.pipeline.recipe import ROUTES
from passbench.engine.targets.registry import TARGETS
from passbench.ui.panels.check.badge import Badge
from passbench.ui.panels.check.check_panel import CheckPanel
from passbench.ui.panels.check.compare_panel import ComparePanel
from passbench.ui.panels.ir.ir_panel import IrPanel
from passbench.ui.panels.kernels.kernels_panel import KernelsPanel
from passbench.ui.panels.model.model_panel import ModelPanel
from passbench.ui.panels.passes.lowering_table import LoweringTable
from passbench.ui.panels.passes.ops_chart import OpsChart
from passbench.ui.panels.passes.options_form import OptionsForm
from passbench.ui.panels.passes.pass_library import PassLibrary
from passbench.ui.panels.passes.pass_list import PassList
from passbench.ui.panels.passes.rewrite_table import RewriteTable
from passbench.ui.panels.run.tune_panel import TunePanel
from passbench.ui.shell.run_page import RunPage
from passbench.ui.widgets.actions import Actions
from passbench.ui.widgets.construction import above, beside, having
from passbench.ui.widgets.labels import plain_label
from passbench.ui.widgets.menus import ChoiceMenu


class Workbench(RunPage):
    code_changed = Signal()
    commands: Actions

    def __init__(self, open_action: QAction) -> None:
        super().__init__()
        self.commands = Actions(self)
        self.passes, self.library, self.options = PassList(), PassLibrary(), OptionsForm()
        self.ir, self.kernel_ir, self.sides_ir = IrPanel(), IrPanel(), IrPanel()
        self.kernels, self.tune = KernelsPanel(self.commands), TunePanel(self.commands)
        self.check, self.sides = CheckPanel(self.commands), ComparePanel(self.commands)
        self.model, self.badge = ModelPanel(), Badge()
        self.chart, self.lowerings, self.rewrites = OpsChart(), LoweringTable(), RewriteTable()
        self.route = having(QComboBox(), accessibleName="Route")
        for name, title in ROUTES.items():
            self.route.addItem(name)
            self.route.setItemData(self.route.count() - 1, title, Qt.ItemDataRole.ToolTipRole)
        self.route_menu = ChoiceMenu("&Route", self.route)
        self.target = having(QComboBox(), accessibleName="Target")
        for name, target in TARGETS.items():
            self.target.addItem(target.title, name)
        self._fill(self._body(), self._toolbar(open_action))
        self._connect_panels()
        self.setFocusProxy(self.passes.tree)

    @property
    def shown_ir(self) -> IrPanel:
        panel = self._code.currentWidget()
        assert isinstance(panel, IrPanel)
        return panel

    @property
    def shows_step(self) -> bool:
        """Whether the pane has the list's step, and not a kernel or another pipeline."""
        return self.shown_ir is self.ir

    def show_code(self, panel: IrPanel) -> None:
        self._code.setCurrentWidget(panel)

    def _body(self) -> QWidget:
        self.step_tabs = having(QTabWidget(), accessibleName="Passes and options")
        self.step_tabs.addTab(self.library, "Pass Library")
        self.step_tabs.addTab(self.options, "Options")
        self._add_results(
            {
                "Kernels": self.kernels,
                "Tune": self.tune,
                "Check": self.check,
                "Model": self.model,
                "Compare": self.sides,
            },
            {"Ops per Pass": self.chart, "Rewrites": self.rewrites, "Lowering": self.lowerings},
        )
        for panel in (self.rewrites, self.lowerings):
            self.offer_panel(panel, False)
        self._code = QStackedWidget()
        for code in (self.ir, self.kernel_ir, self.sides_ir):
            self._code.addWidget(code)
            # The View menu has one switch for all three.
            code.fold.toggled.connect(self._set_folding)
        self._code.currentChanged.connect(self.code_changed)
        left = above((self.passes, 2), (self.step_tabs, 1))
        right = above((self._code, 3), (self.result_tabs, 2))
        both = beside((left, 2), (right, 5))
        self.splitters = (both, left, right)
        return both

    def _toolbar(self, open_action: QAction) -> QToolBar:
        bar, commands = QToolBar(), self.commands
        bar.addAction(open_action)
        bar.addSeparator()
        self.route_controls = [bar.addWidget(plain_label(" Route ")), bar.addWidget(self.route)]
        self.route_controls.append(self.route_menu.menuAction())
        bar.addWidget(plain_label(" Target "))
        bar.addWidget(self.target)
        bar.addActions([commands.dimensions, commands.flags])
        bar.addSeparator()
        bar.addActions([commands.undo, commands.redo, commands.reset_all])
        bar.addSeparator()
        bar.addActions([commands.compile, commands.run, commands.check, commands.tune])
        bar.addAction(commands.export)
        bar.addWidget(self.badge)
        return bar

    def _connect_panels(self) -> None:
        commands, tree, kernels = self.commands, self.passes.tree, self.kernels
        tree.addActions([commands.run_to_step, commands.pin, *commands.editing_a_step])
        tree.addActions([commands.reset, *commands.taking_a_step])
        self.ir.step_requested.connect(self.passes.walk)
        kernels.chart.addActions(commands.editing_a_kernel)
        kernels.chart.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        # The pane of IR follows what was chosen last: a step, or a kernel.
        for signal in (kernels.kernel_chosen, kernels.chart.clicked, kernels.stage_list.clicked):
            signal.connect(lambda: self.show_code(self.kernel_ir))
        for signal in (tree.pressed, self.result_tabs.currentChanged):
            signal.connect(lambda: self.show_code(self.ir))
        self.passes.current_changed.connect(self._follow_step)
        self.library.insert_requested.connect(lambda: tree.setFocus())
        for action, slot in (
            (commands.search_steps, self.passes.search.take_focus),
            (commands.insert, lambda: self._enter_step_tab(self.library)),
            (commands.options, lambda: self._enter_step_tab(self.options)),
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

    def _enter_step_tab(self, panel: PassLibrary | OptionsForm) -> None:
        self.step_tabs.setCurrentWidget(panel)
        panel.take_focus()

    def _set_folding(self, fold: bool) -> None:
        for code in (self.ir, self.kernel_ir, self.sides_ir):
            code.fold.setChecked(fold)

    def _follow_step(self) -> None:
        if self.passes.tree.hasFocus():
            self.show_code(self.ir)
