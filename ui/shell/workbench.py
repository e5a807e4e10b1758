"""A model's tab: five areas, which its controllers fill."""

from PySide6.QtWidgets import QStackedWidget

from passbench.app.session.session import PanelSession
from passbench.ui.shell.layouts import MODEL
from passbench.ui.shell.run_page import RunPage
from passbench.ui.widgets.construction import above, beside
from passbench.ui.widgets.tab_widget import TabWidget


class Workbench(RunPage):
    """`steps` and `step_tools` are on the left. `editor`, `code` and results are on the right."""

    def __init__(self, session: PanelSession) -> None:
        super().__init__(MODEL, session)
        self.steps, self.code, self.editor = QStackedWidget(), QStackedWidget(), QStackedWidget()
        self.step_tools = TabWidget("Passes and options")
        self.step_tools.setCornerWidget(self.panes.buttons(self.step_tools))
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
