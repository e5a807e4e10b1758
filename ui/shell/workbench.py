"""A model's tab: four areas, which its controllers fill."""

from PySide6.QtWidgets import QStackedWidget

from passbench.app.session.observers import Value
from passbench.ui.shell.layouts import MODEL
from passbench.ui.shell.run_page import RunPage
from passbench.ui.widgets.construction import above, beside
from passbench.ui.widgets.tab_widget import TabWidget


class Workbench(RunPage):
    """`steps` is above `step_tools` on the left, and `code` is above the results on the right."""

    def __init__(self, front: Value[str]) -> None:
        super().__init__(MODEL, front)
        self.steps, self.code = QStackedWidget(), QStackedWidget()
        self.step_tools = TabWidget("Passes and options")
        left = above((self.steps, 2), (self.step_tools, 1))
        right = above((self.code, 3), (self.results, 2))
        both = beside((left, 2), (right, 5))
        self.splitters = (both, left, right)
        self._fill(both)
