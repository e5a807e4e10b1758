"""The kernels in a chart or a plot, beside what explains the chosen one."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QStackedWidget, QWidget

from passbench.app.session.kernels import FACTS, LAYERS, ROOFLINE, TIMELINE, TIMES, VIEWS, Kernels
from passbench.app.session.observers import follow
from passbench.engine.kernels.explanation import OUTSIDE
from passbench.engine.kernels.perfetto import NO_TIMELINE
from passbench.engine.kernels.roofline import points_of
from passbench.ui.panels.kernels.kernel_chart import KernelChart, LayerChart
from passbench.ui.panels.kernels.kernel_plots import RooflinePlot, TimelinePlot
from passbench.ui.panels.kernels.why_view import WhyView
from passbench.ui.widgets.commands import Commands
from passbench.ui.widgets.construction import beside, column, having, row
from passbench.ui.widgets.labels import ElidedLabel
from passbench.ui.widgets.panel import Panel

_OF_A_KERNEL = ("open_kernel", "time_kernel", "tiles", "edit_kernel", "reset_kernel")


class KernelsPanel(QWidget):
    def __init__(self, kernels: Kernels, commands: Commands) -> None:
        super().__init__()
        self._kernels = kernels
        self._shows_outside = False
        self.chart = KernelChart()
        self.chart.addActions([commands[name] for name in (*_OF_A_KERNEL, "edit_kind", "scripts")])
        self.chart.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self._views: dict[str, QWidget] = {
            TIMES: self.chart,
            FACTS: self.chart,
            LAYERS: Panel(self._make_layers),
            ROOFLINE: Panel(self._make_roofline),
            TIMELINE: Panel(self._make_timeline),
        }
        self.views = QStackedWidget()
        for view in dict.fromkeys(self._views.values()):
            self.views.addWidget(view)
        self.view_choice = having(QComboBox(), accessibleName="View of the kernels")
        self.view_choice.addItems(VIEWS)
        self.code_choice = having(
            QComboBox(),
            accessibleName="Form of the kernel",
            toolTip="What the pane of IR shows of the kernel",
            placeholderText="Code",
            minimumContentsLength=8,
            sizeAdjustPolicy=QComboBox.SizeAdjustPolicy.AdjustToContents,
        )
        self.status = ElidedLabel()
        self.sources = ElidedLabel()
        self.timing = ElidedLabel(bold=True)
        self.why = WhyView()
        (self._perfetto,) = commands.buttons("save_for_perfetto")
        self._lay_out(commands)
        self._connect()

    @property
    def picture(self) -> QWidget:
        return self.views.currentWidget() or self.chart

    def _lay_out(self, commands: Commands) -> None:
        right = QWidget()
        about = column(right, 2)
        about.addWidget(self.why, 1)
        about.addWidget(self.timing)
        about.addWidget(self.sources)
        of_the_build = (self._perfetto, *commands.buttons("profile"))
        of_a_kernel = (self.code_choice, *commands.buttons(*_OF_A_KERNEL))
        bar = row(self.view_choice, self.status, *of_the_build, *of_a_kernel)
        bar.setStretch(1, 1)
        layout = column(self, 4, (6, 4, 6, 4))
        layout.addLayout(bar)
        layout.addWidget(beside((self.views, 13), (right, 7)), 1)

    def _connect(self) -> None:
        kernels = self._kernels
        self.chart.kernel_chosen.connect(self._choose)
        self.why.kernel_chosen.connect(self._choose)
        self.code_choice.activated.connect(lambda index: kernels.choose_stage(index))
        self.view_choice.textActivated.connect(lambda view: kernels.view.set(view))
        kernels.view.watch(self._show_view)
        follow(self._show_status, kernels.status.changed, kernels.view.changed, kernels.explained)
        kernels.timing.watch(self.timing.setText)
        kernels.timing.watch(lambda text: self.timing.setVisible(bool(text)))
        kernels.sources.watch(self._show_sources)
        follow(self._show_kernels, kernels.explained, kernels.view.changed)
        follow(self._show_why, kernels.explained, kernels.waiting.changed)
        kernels.chosen.changed.connect(self._show_choice)
        follow(self._show_stages, kernels.stages_changed)
        follow(lambda: self.code_choice.setCurrentIndex(kernels.stage_index), kernels.stage_chosen)

    def _choose(self, name: str) -> None:
        """The time that is in no kernel has a row and a note, but no code."""
        self._shows_outside = name == OUTSIDE
        self._kernels.chosen.set("" if self._shows_outside else name)
        self._show_choice()

    @property
    def _chosen(self) -> str:
        return self._kernels.chosen.value or (OUTSIDE if self._shows_outside else "")

    def _show_choice(self) -> None:
        self.chart.choose(self._chosen)
        self._show_why()

    def _show_why(self) -> None:
        kernels = self._kernels
        self.why.show_why(kernels.explanation, self._chosen, kernels.waiting.value)

    def _show_view(self, view: str) -> None:
        self.view_choice.setCurrentText(view)
        self.views.setCurrentWidget(self._views[view])
        self._perfetto.setVisible(view == TIMELINE)

    def _show_status(self) -> None:
        kernels = self._kernels
        text = kernels.status.value
        if kernels.times and kernels.view.value == ROOFLINE:
            text = str(kernels.roof.value)
        elif kernels.times and kernels.view.value == TIMELINE and not kernels.times[0].spans:
            text = NO_TIMELINE
        self.status.setText(text)

    def _make_layers(self) -> LayerChart:
        chart = LayerChart()
        chart.kernel_chosen.connect(self._choose)
        follow(lambda: chart.show_layers(self._kernels.explanation), self._kernels.explained)
        return chart

    def _make_roofline(self) -> RooflinePlot:
        plot = RooflinePlot()
        kernels = self._kernels

        def show() -> None:
            points = points_of(kernels.facts.kernels, kernels.times)
            plot.show_points(points, kernels.explanation.roof, kernels.chosen.value)

        plot.kernel_chosen.connect(self._choose)
        follow(show, kernels.explained, kernels.chosen.changed)
        return plot

    def _make_timeline(self) -> TimelinePlot:
        plot = TimelinePlot()
        kernels = self._kernels

        def show() -> None:
            plot.show_times(kernels.times, kernels.chosen.value)

        plot.kernel_chosen.connect(self._choose)
        follow(show, kernels.changed, kernels.chosen.changed)
        return plot

    def _show_kernels(self) -> None:
        """Without times, the facts stand in for them."""
        kernels = self._kernels
        why = kernels.explanation
        if kernels.times and kernels.view.value != FACTS:
            self.chart.show_times(kernels.names, kernels.times, why, kernels.edited)
        else:
            self.chart.show_facts(kernels.names, why, kernels.edited, is_gpu=kernels.facts.is_gpu)
        self.chart.choose(self._chosen)

    def _show_stages(self) -> None:
        self.code_choice.clear()
        self.code_choice.addItems([stage.title for stage in self._kernels.stages])
        self.code_choice.setEnabled(bool(self._kernels.stages))

    def _show_sources(self, names: str) -> None:
        self.sources.setText(f"It computes {names}." if names else "")
        self.sources.setVisible(bool(names))
