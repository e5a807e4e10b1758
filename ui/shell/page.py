"""What fills the window: the welcome, or one tab."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QToolBar, QWidget

from passbench.ui.shell.status_bar import StatusBar
from passbench.ui.widgets.banner import Banner
from passbench.ui.widgets.construction import column
from passbench.ui.widgets.job_slot import JobSlot
from passbench.ui.widgets.menus import action


class Page(QWidget):
    closing = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.cancel = action(self, "C&ancel", "Ctrl+.")
        self.banner, self.status = Banner(), StatusBar(self.cancel)

    def end_jobs(self) -> None:
        """Returns once no worker of this page is left."""
        self.closing.emit()
        slots = self.findChildren(JobSlot)
        # One may be waiting for another, as a build does for a measurement.
        for slot in slots:
            slot.abandon()
        for slot in slots:
            slot.close()

    def _fill(self, body: QWidget, toolbar: QToolBar | None = None) -> None:
        layout = column(self, 0)
        for part in filter(None, (toolbar, self.banner, body, self.status)):
            layout.addWidget(part, part is body)
