"""The chart of kernels, beside the stages of the chosen one."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from passbench.app.session.kernels import Kernels
from passbench.app.session.observers import follow
from passbench.ui.panels.kernels.kernel_chart import KernelChart
from passbench.ui.widgets.commands import Commands
from passbench.ui.widgets.construction import beside, column, row
from passbench.ui.widgets.labels import ElidedLabel, tooltip
from passbench.ui.widgets.tables import Table
from passbench.ui.widgets.theme import scaled_font

_EDITING = ("tiles", "edit_kernel", "reset_kernel")


class KernelsPanel(QWidget):
    def __init__(self, kernels: Kernels, commands: Commands) -> None:
        super().__init__()
        self._kernels = kernels
        self.picture = self.chart = KernelChart()
        self.chart.addActions([commands[name] for name in _EDITING])
        self.chart.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.status, self.sources = ElidedLabel(), ElidedLabel()
        self.stage_list = Table("Stages", ("Code generation",), hint="Select a kernel.")
        halves = beside((self.chart, 5), (self.stage_list, 2))
        buttons = commands.buttons("profile", *_EDITING, "scripts", "compare")
        layout = column(self, 4, (6, 4, 6, 4))
        layout.addLayout(row(self.status, None, *buttons))
        layout.addWidget(halves, 1)
        layout.addWidget(self.sources)
        self.chart.kernel_chosen.connect(lambda name: kernels.chosen.set(name))
        self.stage_list.currentItemChanged.connect(self._choose_stage)
        kernels.status.watch(self.status.setText)
        kernels.sources.watch(self._show_sources)
        follow(self._show_kernels, kernels.changed)
        kernels.chosen.watch(self.chart.choose)
        follow(self._show_stages, kernels.stages_changed)
        follow(lambda: self.stage_list.choose_row(kernels.stage_index), kernels.stage_chosen)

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
