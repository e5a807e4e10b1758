"""The kernels in a chart or a plot, beside the stages of the chosen one."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QStackedWidget, QWidget

from passbench.app.session.kernels import ROOFLINE, TIMELINE, VIEWS, Kernels
from passbench.app.session.observers import follow
from passbench.engine.kernels.roofline import points_of
from passbench.ui.panels.kernels.kernel_chart import KernelChart
from passbench.ui.panels.kernels.kernel_plots import RooflinePlot, TimelinePlot
from passbench.ui.widgets.commands import Commands
from passbench.ui.widgets.construction import beside, column, having, row
from passbench.ui.widgets.labels import ElidedLabel, tooltip
from passbench.ui.widgets.panel import Panel
from passbench.ui.widgets.tables import Table
from passbench.ui.widgets.theme import scaled_font

_OF_A_KERNEL = ("open_kernel", "time_kernel", "tiles", "edit_kernel", "reset_kernel")
_NO_TIMELINE = "This device's driver has no profiler, so the kernels were timed one by one."


class KernelsPanel(QWidget):
    def __init__(self, kernels: Kernels, commands: Commands) -> None:
        super().__init__()
        self._kernels = kernels
        self.chart, self.views = KernelChart(), QStackedWidget()
        self._roofline, self._timeline = Panel(self._make_roofline), Panel(self._make_timeline)
        for view in (self.chart, self._roofline, self._timeline):
            self.views.addWidget(view)
        self.view_choice = having(QComboBox(), accessibleName="View of the kernels")
        self.view_choice.addItems(VIEWS)
        self.chart.addActions([commands[name] for name in (*_OF_A_KERNEL, "edit_kind")])
        self.chart.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.status, self.sources, self.timing = (
            ElidedLabel(),
            ElidedLabel(),
            ElidedLabel(bold=True),
        )
        self.stage_list = Table("Stages", ("Code generation",), hint="Select a kernel.")
        halves = beside((self.views, 5), (self.stage_list, 2))
        buttons = commands.buttons("profile", *_OF_A_KERNEL, "scripts", "compare")
        layout = column(self, 4, (6, 4, 6, 4))
        layout.addLayout(bar := row(self.view_choice, self.status, *buttons))
        bar.setStretch(1, 1)
        layout.addWidget(halves, 1)
        layout.addWidget(self.timing)
        layout.addWidget(self.sources)
        self.chart.kernel_chosen.connect(lambda name: kernels.chosen.set(name))
        self.stage_list.currentItemChanged.connect(self._choose_stage)
        self.view_choice.textActivated.connect(lambda view: kernels.view.set(view))
        kernels.view.watch(self._show_view)
        follow(
            self._show_status,
            kernels.status.changed,
            kernels.view.changed,
            kernels.roof.changed,
            kernels.changed,
        )
        kernels.timing.watch(self.timing.setText)
        kernels.timing.watch(lambda text: self.timing.setVisible(bool(text)))
        kernels.sources.watch(self._show_sources)
        follow(self._show_kernels, kernels.changed)
        kernels.chosen.watch(self.chart.choose)
        follow(self._show_stages, kernels.stages_changed)
        follow(lambda: self.stage_list.choose_row(kernels.stage_index), kernels.stage_chosen)

    @property
    def picture(self) -> QWidget:
        return self.views.currentWidget() or self.chart

    def _show_view(self, view: str) -> None:
        self.view_choice.setCurrentText(view)
        self.views.setCurrentIndex(VIEWS.index(view))

    def _show_status(self) -> None:
        kernels = self._kernels
        text, roof = kernels.status.value, kernels.roof.value
        if kernels.times and kernels.view.value == ROOFLINE:
            text = str(roof)
        elif kernels.times and kernels.view.value == TIMELINE and not kernels.times[0].spans:
            text = _NO_TIMELINE
        self.status.setText(text)

    def _make_roofline(self) -> RooflinePlot:
        plot, kernels = RooflinePlot(), self._kernels

        def show() -> None:
            roof = None if isinstance(kernels.roof.value, str) else kernels.roof.value
            plot.show_points(points_of(kernels.built, kernels.times), roof, kernels.chosen.value)

        plot.kernel_chosen.connect(lambda name: kernels.chosen.set(name))
        follow(show, kernels.changed, kernels.roof.changed, kernels.chosen.changed)
        return plot

    def _make_timeline(self) -> TimelinePlot:
        plot, kernels = TimelinePlot(), self._kernels

        def show() -> None:
            plot.show_times(kernels.times, kernels.chosen.value)

        plot.kernel_chosen.connect(lambda name: kernels.chosen.set(name))
        follow(show, kernels.changed, kernels.chosen.changed)
        return plot

    def _choose_stage(self) -> None:
        self._kernels.choose_stage(self.stage_list.current_row)

    def _show_kernels(self) -> None:
        kernels = self._kernels
        self.chart.show_kernels(kernels.names, kernels.times, kernels.edited)
        self.chart.choose(kernels.chosen.value)

    def _show_stages(self) -> None:
        self.stage_list.blockSignals(True)
        self.stage_list.clear()
        for stage in self._kernels.stages:
            title = stage.title.removeprefix("iree-").removeprefix("codegen-")
            item = self.stage_list.add_row(title)
            item.setToolTip(0, tooltip(stage.title))
            item.setFont(0, scaled_font(1, bold=stage.title[0].isupper()))
        self.stage_list.blockSignals(False)

    def _show_sources(self, names: str) -> None:
        self.sources.setText(f"It computes {names}." if names else "")
