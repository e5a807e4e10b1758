"""A model's tab: five areas, which its controllers fill."""

from PySide6.QtWidgets import QStackedWidget, QWidget

from passbench.app.session.observers import Value
from passbench.app.session.session import PanelSession
from passbench.ui.shell.folding import Fold
from passbench.ui.shell.layouts import MODEL
from passbench.ui.shell.run_page import RunPage
from passbench.ui.widgets.construction import above, beside, row
from passbench.ui.widgets.tab_widget import TabWidget


class Workbench(RunPage):
    """`steps` and `step_tools` are on the left. `editor`, `code` and results are on the right."""

    def __init__(self, session: PanelSession) -> None:
        super().__init__(MODEL, session)
        self.steps, self.code, self.editor = QStackedWidget(), QStackedWidget(), QStackedWidget()
        self.step_tools = TabWidget("Passes and options")
        self._add_tools_fold()
        left = above((self.steps, 2), (self.step_tools, 1))
        right = above((above((self.editor, 2), (self.code, 3)), 3), (self.results, 2))
        self.editor.hide()
        both = beside((left, 2), (right, 5))
        self.splitters = (both, left, right)
        for pane, title in (
            (self.code, "IR"),
            (self.editor, "Text"),
            (self.steps, "Steps"),
            (self.step_tools, "Passes and options"),
        ):
            self.panes.add(pane, title)
        self._fill(both)
        self._tools_fold.settle_in(left)

    def show_tool(self, tool: QWidget) -> None:
        """One of `step_tools`. They are folded until one is wanted."""
        self.step_tools.setCurrentWidget(tool)
        self._tools_fold.open()

    def _add_tools_fold(self) -> None:
        is_open = Value(False)
        self.commands.add_switch("library", "library", "Show the Library and &Options", is_open)
        name = "Fold or unfold the library and the options"
        self._tools_fold = fold = Fold(self.step_tools, name, is_open, self.panes)
        self._folds.append(fold)
        corner = QWidget()
        corner.setLayout(buttons := row(fold.button, self.panes.buttons(self.step_tools)))
        buttons.setContentsMargins(0, 0, 0, 0)
        buttons.setSpacing(0)
        self.step_tools.setCornerWidget(corner)
        self.step_tools.tabBarClicked.connect(lambda: fold.open())
