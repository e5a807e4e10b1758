"""What the workbench is doing, with a way to stop it."""

from dataclasses import dataclass

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QProgressBar, QStatusBar, QToolButton, QWidget

from passbench.app.session.conditions import when_set
from passbench.app.session.observers import Value
from passbench.ui.widgets.commands import Commands
from passbench.ui.widgets.job_slot import JobSlot
from passbench.ui.widgets.labels import ElidedLabel


@dataclass(frozen=True)
class _Progress:
    text: str = ""
    done: int = 0
    total: int = 1


class StatusBar(QStatusBar):
    """A job's progress goes with the job, however that ends. That of an earlier job comes back."""

    # Cancel has been chosen. It is for work that has no place in the bar.
    cancel_requested = Signal()

    def __init__(self, commands: Commands) -> None:
        super().__init__(sizeGripEnabled=False)
        self.is_busy = Value(False)
        is_busy = when_set(self.is_busy)
        cancel = commands.add(
            "cancel", "cancel", "C&ancel", self._cancel, "Ctrl+.", enabled=is_busy
        )
        self._message = ""
        self._followed: list[JobSlot] = []
        self._watched: set[JobSlot] = set()
        # The latest comes last.
        self._progress_of: dict[JobSlot, _Progress] = {}
        self.label = ElidedLabel()
        self.label.setContentsMargins(6, 0, 0, 0)
        self.progress = QProgressBar(textVisible=False)
        self.progress.setFixedSize(180, 12)
        self._button = QToolButton()
        self._button.setDefaultAction(cancel)
        self.addWidget(self.label, 1)
        self.addPermanentWidget(self.progress)
        self.addPermanentWidget(self._button)
        # The same height with and without the button, so that the panels do not jump.
        self.setFixedHeight(self.sizeHint().height())
        self._show()

    def show_busy(self, job: JobSlot, text: str, done: int = 0, total: int = 0) -> None:
        """Call it once the job has started. Cancel stops that job."""
        self._watch(job)
        self._progress_of.pop(job, None)
        self._progress_of[job] = _Progress(text, done, total)
        self._message = ""
        self._show()

    def show_idle(self, text: str) -> None:
        """A message, which stays until there is other news."""
        self._message = text
        self._show()

    def add_indicator(self, widget: QWidget) -> None:
        """It stands before the progress bar, and is hidden at first."""
        self.insertPermanentWidget(1, widget)
        widget.hide()

    def follow(self, *jobs: JobSlot) -> None:
        """These have the bar and Cancel whenever they are at work, even with no text."""
        self._followed += jobs
        for job in jobs:
            self._watch(job)
        self._show()

    def _watch(self, job: JobSlot) -> None:
        if job not in self._watched:
            self._watched.add(job)
            for signal in (job.started, job.ended, job.abandoned):
                signal.connect(self._show)

    def _cancel(self) -> None:
        for job in (*self._followed, *self._progress_of):
            job.cancel()
        self.cancel_requested.emit()

    def _show(self) -> None:
        self._progress_of = {job: each for job, each in self._progress_of.items() if job.busy}
        latest = next(reversed(self._progress_of.values()), _Progress())
        is_busy = bool(self._progress_of) or any(job.busy for job in self._followed)
        self.label.setText(self._message or latest.text)
        self.progress.setRange(0, latest.total)
        self.progress.setValue(latest.done)
        self.progress.setVisible(is_busy)
        self._button.setVisible(is_busy)
        self.is_busy.set(is_busy)
