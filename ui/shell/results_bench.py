"""The tab of what another machine has measured: its verdicts, above their plots."""

from PySide6.QtWidgets import QWidget

from passbench.app.session.far_results import FarSession
from passbench.app.session.observers import follow
from passbench.ui.panels.run.far_results import VerdictTable
from passbench.ui.shell.layouts import RESULTS
from passbench.ui.shell.run_page import RunPage
from passbench.ui.widgets.construction import above, column
from passbench.ui.widgets.labels import ElidedLabel, tooltip
from passbench.ui.widgets.theme import scaled_font

# The plots get so many shares of the height. The verdicts get one for each row, within limits.
_PLOT_SHARES = 26
_HEADING_SHARES = 5
_MOST_ROWS = 10


class ResultsBench(RunPage):
    def __init__(self, session: FarSession) -> None:
        super().__init__(RESULTS, session)
        self._session = session
        self.title = ElidedLabel(bold=True)
        self.title.setFont(scaled_font(1.25, bold=True))
        self.machine = ElidedLabel()
        self.verdicts = VerdictTable(session)
        summary = QWidget()
        layout = column(summary, 4, (6, 6, 6, 0))
        for part in (self.title, self.machine, self.verdicts):
            layout.addWidget(part)
        shares = _HEADING_SHARES + min(len(session.rows), _MOST_ROWS)
        self.splitters = (above((summary, shares), (self.results, _PLOT_SHARES)),)
        self.panes.add(summary, "Verdicts")
        self._fill(self.splitters[0])
        self.setFocusProxy(self.verdicts)
        self.status.show_idle("These results hold only for the modules whose hashes they name.")
        follow(self._show_heading, session.replaced)

    def _show_heading(self) -> None:
        results = self._session.results
        self.title.setText(results.title)
        self.machine.setText(f"{results.machine}, at {results.date}")
        self.machine.setToolTip(tooltip(self.machine.text()))
        self.has_failed.set(results.has_fault)
