"""The views of what another machine has measured."""

from PySide6.QtWidgets import QHeaderView, QTreeWidgetItem, QWidget

from passbench.app.session.far_results import FarSession
from passbench.app.session.observers import follow
from passbench.engine.checks.results import RATIO
from passbench.engine.checks.verdict import Verdict
from passbench.engine.kernels.explanation import Explanation
from passbench.engine.kernels.kernel_times import caveat_of, noise_in
from passbench.ui.panels.check import badge
from passbench.ui.panels.kernels.kernel_chart import KernelChart
from passbench.ui.panels.kernels.kernel_plots import TimelinePlot
from passbench.ui.panels.run.figures_table import FiguresTable
from passbench.ui.panels.run.latency_plot import LatencyPlot
from passbench.ui.panels.run.run_figures import RunFigures, figures_of
from passbench.ui.widgets.construction import beside, column
from passbench.ui.widgets.job_slot import JobSlot
from passbench.ui.widgets.labels import ElidedLabel, hint_label, shortened, tooltip
from passbench.ui.widgets.tables import Table
from passbench.ui.widgets.theme import Tone

_TITLES = ("Model", "Run", "Verdict", "p50 ms", "p95 ms", f"  {RATIO}", "Details")
_VERDICT = _TITLES.index("Verdict")
_DETAILS = _TITLES.index("Details")
_LONGEST_NAME = 40
_MARGINS = (6, 4, 6, 4)
_STATES: dict[Verdict, tuple[str, Tone]] = {
    Verdict.MATCHES: (badge.MATCHES, "accent"),
    Verdict.DIFFERS: (badge.DIFFERS, "error"),
    Verdict.FAILS: ("✗ Fails", "error"),
    Verdict.INCONCLUSIVE: (badge.INCONCLUSIVE, "warning"),
    Verdict.NOT_CHECKED: (badge.NOT_CHECKED, "muted"),
}
_QUALIFIED: tuple[str, Tone] = ("≈ Matches, with caveats", "warning")


class VerdictTable(Table):
    """A row for each run of each model."""

    def __init__(self, session: FarSession) -> None:
        super().__init__("Verdicts of the other machine", _TITLES, range(3, 5))
        self._session = session
        self.header().setSectionResizeMode(0, QHeaderView.ResizeMode.ResizeToContents)
        self.header().setSectionResizeMode(_DETAILS, QHeaderView.ResizeMode.Stretch)
        self.currentItemChanged.connect(self._on_row)
        follow(self._fill, session.replaced)

    def _fill(self) -> None:
        self.clear()
        for model, run in self._session.rows:
            is_qualified = run.verdict is Verdict.MATCHES and run.caveats
            state, tone = _QUALIFIED if is_qualified else _STATES[run.verdict]
            item = self.add_row(
                shortened(model.name, _LONGEST_NAME) if run is model.runs[0] else "",
                shortened(run.title, _LONGEST_NAME),
                state,
                run.milliseconds("p50"),
                run.milliseconds("p95"),
                f"  {shortened(run.comparison(model.runs[0]), 2 * _LONGEST_NAME)}",
                run.details,
            )
            item.setToolTip(0, tooltip(model.name))
            module = f"SHA-256: {run.module_sha256}" if run.module_sha256 else ""
            item.setToolTip(_DETAILS, tooltip(run.summary, *run.notes, run.identity, module))
            self.set_tone(item, _VERDICT, tone)
        self.choose_row(0)

    def _on_row(self, item: QTreeWidgetItem | None) -> None:
        if item:
            self._session.choose(self.indexOfTopLevelItem(item))


class FarLatencies(QWidget):
    """The chosen model's runs."""

    def __init__(self, session: FarSession) -> None:
        super().__init__()
        self._session = session
        self._computing = JobSlot(self)
        self._computing.done.connect(self._draw)
        self.caption = ElidedLabel(bold=True)
        self.latency = LatencyPlot()
        self.table = FiguresTable()
        self.hint = hint_label("Nothing of this model ran, so nothing was timed.")
        layout = column(self, 4, _MARGINS)
        layout.addWidget(self.caption)
        layout.addWidget(self.latency, 1)
        layout.addWidget(self.table)
        layout.addWidget(self.hint, 1)
        follow(self._show, session.model_changed)

    def _show(self) -> None:
        session = self._session
        runs = session.timed_runs
        self.caption.setText(f"{session.model.name} on {session.results.machine.name}")
        self._computing.abandon()
        for view in (self.latency, self.table):
            view.set_runs(runs)
            view.setVisible(bool(runs))
        self.hint.setVisible(not runs)
        if runs:
            self._computing.start(lambda _: figures_of(runs))

    def _draw(self, figures: RunFigures) -> None:
        self.latency.show_figures(figures)
        self.table.show_figures(figures)


class FarKernels(QWidget):
    """The chosen run's."""

    def __init__(self, session: FarSession) -> None:
        super().__init__()
        self._session = session
        self.caption = ElidedLabel(bold=True)
        self.chart = KernelChart()
        self.timeline = TimelinePlot()
        self.note = ElidedLabel()
        self.hint = hint_label("")
        self._views = beside((self.chart, 3), (self.timeline, 2))
        layout = column(self, 4, _MARGINS)
        layout.addWidget(self.caption)
        layout.addWidget(self._views, 1)
        layout.addWidget(self.note)
        layout.addWidget(self.hint, 1)
        self.chart.kernel_chosen.connect(self._mark)
        self.timeline.kernel_chosen.connect(self.chart.choose)
        follow(self._show, session.run_changed)

    def _show(self) -> None:
        session = self._session
        run = session.run
        times = run.profile.times if run.profile else ()
        self.caption.setText(f"{session.model.name} on {session.results.machine.name}: {run.title}")
        self._views.setVisible(bool(times))
        self.hint.setVisible(not times)
        self.hint.setText(" ".join(("This run has no kernel times.", *run.notes)))
        self.note.setText(caveat_of(times) or noise_in(times))
        self.note.setVisible(bool(self.note.text()))
        if run.profile and times:
            self.chart.show_times((), times, Explanation(outside=run.profile.outside), ())
            self._mark("")

    def _mark(self, kernel: str) -> None:
        if profile := self._session.run.profile:
            self.timeline.show_times(profile.times, kernel)
