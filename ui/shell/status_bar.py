"""What the workbench is doing, with a way to stop it."""

from PySide6.QtWidgets import QProgressBar, QStatusBar, QToolButton, QWidget

from passbench.ui.widgets.commands import Commands
from passbench.ui.widgets.job_slot import JobSlot
from passbench.ui.widgets.labels import ElidedLabel


class StatusBar(QStatusBar):
    def __init__(self, commands: Commands) -> None:
        super().__init__(sizeGripEnabled=False)
        self._cancel = commands.add("cancel", "cancel", "C&ancel", self._cancel_jobs, "Ctrl+.")
        self._text = ""
        self._jobs: tuple[JobSlot, ...] = ()
        self.label = ElidedLabel()
        self.label.setContentsMargins(6, 0, 0, 0)
        self.progress = QProgressBar(textVisible=False)
        self.progress.setFixedSize(180, 12)
        self._button = QToolButton()
        self._button.setDefaultAction(self._cancel)
        self.addWidget(self.label, 1)
        self.addPermanentWidget(self.progress)
        self.addPermanentWidget(self._button)
        # The same height with and without the button, so that the panels do not jump.
        self.setFixedHeight(self.sizeHint().height())
        self.show_idle("")

    def show_busy(self, text: str, done: int = 0, total: int = 0) -> None:
        self.progress.setRange(0, total)
        self.progress.setValue(done)
        self._show(text, busy=True)

    def add_indicator(self, widget: QWidget) -> None:
        """It stands before the progress bar, and is hidden at first."""
        self.insertPermanentWidget(1, widget)
        widget.hide()

    def follow(self, *jobs: JobSlot) -> None:
        """Cancel stops these, and the bar stays busy for as long as any of them is."""
        self._jobs += jobs

    def show_idle(self, text: str) -> None:
        self._show(text, busy=any(job.busy for job in self._jobs))

    def take_back(self, start: str) -> None:
        """A job has ended with nothing to say. Its text goes, if it is still there."""
        self.show_idle("" if self._text.startswith(start) else self._text)

    def _cancel_jobs(self) -> None:
        for job in self._jobs:
            job.cancel()

    def _show(self, text: str, *, busy: bool) -> None:
        self._text = text
        self.label.setText(text)
        self.progress.setVisible(busy)
        self._button.setVisible(busy)
        self._cancel.setEnabled(busy)
