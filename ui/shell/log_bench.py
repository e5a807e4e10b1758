"""The tab of a log or a trace folder: its steps, beside their IR."""

from PySide6.QtWidgets import QStackedWidget

from passbench.app.session.session import PanelSession
from passbench.ui.shell.layouts import LOG
from passbench.ui.shell.run_page import RunPage
from passbench.ui.widgets.construction import above, beside


class LogBench(RunPage):
    def __init__(self, session: PanelSession) -> None:
        super().__init__(LOG, session)
        self.steps, self.code = QStackedWidget(), QStackedWidget()
        right = above((self.code, 3), (self.results, 2))
        both = beside((self.steps, 1), (right, 2))
        self.splitters = (both, right)
        self.panes.add(self.code, "IR")
        self.panes.add(self.steps, "Steps")
        self._fill(both)
