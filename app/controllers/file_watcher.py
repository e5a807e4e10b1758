"""Notices when a model's files change, or those that its pipeline names."""

from collections.abc import Callable

from PySide6.QtCore import QObject, QTimer

from passbench.engine.model.model import Model
from passbench.engine.storage.snapshots import Snapshot, Status, status_of
from passbench.ui.shell.page import Page
from passbench.ui.widgets.job_slot import JobSlot

# Polled, since a watcher loses a file that is replaced by a rename, as most programs save.
_POLL_MS = 700


class Reloading(QObject):
    """`reload` gets the path that has changed. `inputs` gives the files of the last build."""

    def __init__(
        self,
        page: Page,
        model: Callable[[], Model],
        reload: Callable[[str], None],
        inputs: Callable[[], Snapshot] = Snapshot,
    ) -> None:
        super().__init__(page)
        self._model, self._reload, self._inputs = model, reload, inputs
        self._seen: list[Status] = []
        self._loaded: list[Status] = []
        self._compared: tuple[Snapshot, list[Status]] = Snapshot(), []
        self._comparing = JobSlot(self)
        self._comparing.done.connect(self._on_compared)
        timer = QTimer(self, interval=_POLL_MS)
        timer.timeout.connect(self._poll)
        page.closing.connect(timer.stop)
        timer.start()

    def _poll(self) -> None:
        model, inputs = self._model(), self._inputs()
        own = [status_of(path) for path, _ in model.stamps]
        now = own + [status_of(file.path) for file in inputs.files]
        # A file that is still being written, or a model that has gone, is left alone.
        settled, self._seen = now == self._seen and all(own), now
        if not settled:
            return
        if own != self._loaded and model.changed_on_disk():
            self._loaded = own
            self._reload(model.path)
        elif (inputs, now) != self._compared and inputs.touched():
            self._compared = inputs, now
            self._comparing.start(lambda control: inputs.changed(control.raise_if_cancelled))

    def _on_compared(self, changed: list[str]) -> None:
        # A build that has started since then reads the files anew.
        if changed and self._compared[0] is self._inputs():
            self._reload(changed[0])
