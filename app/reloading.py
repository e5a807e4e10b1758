"""Notices when a model's files change."""

from collections.abc import Callable

from PySide6.QtCore import QObject, QTimer

from passbench.engine.model.model import Model, Stamp, stamp_of
from passbench.ui.page import Page

# Polled, since a watcher loses a file that is replaced by a rename, as most programs save.
_POLL_MS = 700


class Reloading(QObject):
    def __init__(self, page: Page, model: Callable[[], Model], reload: Callable[[], None]) -> None:
        super().__init__(page)
        self._model, self._reload = model, reload
        self._seen: list[Stamp] = []
        self._loaded: list[Stamp] = []
        timer = QTimer(self, interval=_POLL_MS)
        timer.timeout.connect(self._poll)
        page.closing.connect(timer.stop)
        timer.start()

    def _poll(self) -> None:
        model = self._model()
        now = [stamp_of(path) for path, _ in model.stamps]
        # A file that is still being written, or has gone, is left alone.
        settled, self._seen = now == self._seen and all(now), now
        if settled and now != self._loaded and model.changed_on_disk():
            self._loaded = now
            self._reload()
