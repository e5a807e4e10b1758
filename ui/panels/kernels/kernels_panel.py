"""The chart of kernels, beside the stages of the chosen one."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from passbench.engine.kernels.kernel_times import KernelTime, save_profile
from passbench.engine.kernels.stages import KernelStage
from passbench.ui.panels.kernels.kernel_chart import KernelChart
from passbench.ui.widgets.actions import Actions
from passbench.ui.widgets.construction import beside, button_for, column, row
from passbench.ui.widgets.labels import ElidedLabel, tooltip
from passbench.ui.widgets.tables import Table
from passbench.ui.widgets.theme import scaled_font


class KernelsPanel(QWidget):
    shown = Signal()
    kernel_chosen = Signal()
    stage_chosen = Signal()

    def __init__(self, commands: Actions) -> None:
        super().__init__()
        self.times: Sequence[KernelTime] = ()
        self.stages: Sequence[KernelStage] = ()
        self.picture = self.chart = KernelChart()
        self.status, self.sources = ElidedLabel(), ElidedLabel()
        self.stage_list = Table("Stages", ("Code generation",), hint="Select a kernel.")
        halves = beside((self.chart, 5), (self.stage_list, 2))
        actions = (commands.profile, *commands.editing_a_kernel, commands.scripts, commands.compare)
        layout = column(self, 4, (6, 4, 6, 4))
        layout.addLayout(row(self.status, None, *map(button_for, actions)))
        layout.addWidget(halves, 1)
        layout.addWidget(self.sources)
        self.chart.currentItemChanged.connect(self.kernel_chosen)
        self.stage_list.currentItemChanged.connect(self.stage_chosen)
        self._wanted = "Source"

    @property
    def has_data(self) -> bool:
        return bool(self.times)

    @property
    def stage_index(self) -> int:
        return self.stage_list.current_row

    def save_data(self, path: Path) -> None:
        save_profile(self.times, path)

    def show_stages(self, stages: Sequence[KernelStage]) -> None:
        """A stage of the same name stays chosen, so that kernels compare at a glance."""
        if self.stage_list.currentItem():
            self._wanted = self.stages[self.stage_index].title
        self.stage_list.blockSignals(True)
        self.stage_list.clear()
        self.stages = stages
        for stage in stages:
            item = self.stage_list.add_row(
                stage.title.removeprefix("iree-").removeprefix("codegen-")
            )
            item.setToolTip(0, tooltip(stage.title))
            item.setFont(0, scaled_font(1, bold=stage.title[0].isupper()))
        self.stage_list.blockSignals(False)
        self.choose_stage(next((n for n, s in enumerate(stages) if s.title == self._wanted), 0))

    def show_sources(self, names: str) -> None:
        self.sources.setText(
            f"It computes {names}. The Model tab has them selected." if names else ""
        )

    def choose_stage(self, index: int) -> None:
        self.stage_list.choose_row(index)

    def showEvent(self, event: QShowEvent) -> None:
        self.shown.emit()
