"""What fills the window: the welcome, or one tab."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QMenu, QToolBar, QWidget

from passbench.app.session.observers import Value
from passbench.ui.shell.layouts import PageLayout
from passbench.ui.shell.status_bar import StatusBar
from passbench.ui.widgets.banner import Banner
from passbench.ui.widgets.commands import Commands
from passbench.ui.widgets.construction import column, leave_drops_to_the_window
from passbench.ui.widgets.job_slot import JobSlot


class Page(QWidget):
    """`assembled` comes when all its commands are there, before it is first shown."""

    assembled = Signal()
    closing = Signal()

    def __init__(self, layout: PageLayout) -> None:
        super().__init__()
        self.commands, self._layout, self._toolbar = Commands(self), layout, QToolBar()
        self.banner, self.status = Banner(), StatusBar(self.commands)
        self.has_failed = Value(False)
        self.commands.place("banner", self.banner.accept, self.banner.dismiss)

    def assemble(self, shared: Commands) -> list[QMenu]:
        """Fills the toolbar, and returns the menus. `shared` has the window's commands."""
        self._layout.fill_toolbar(self._toolbar, self.commands, shared)
        self.assembled.emit()
        leave_drops_to_the_window(self)
        return self._layout.make_menus(self, self.commands, shared)

    def end_jobs(self) -> None:
        """Returns once no worker of this page is left."""
        self.closing.emit()
        slots = self.findChildren(JobSlot)
        # One may be waiting for another, as a build does for a measurement.
        for slot in slots:
            slot.abandon()
        for slot in slots:
            slot.close()

    def _fill(self, body: QWidget) -> None:
        layout = column(self, 0)
        if self._layout.toolbar:
            layout.addWidget(self._toolbar)
        for part in (self.banner, body, self.status):
            layout.addWidget(part, part is body)
