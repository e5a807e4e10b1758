"""Builds again when the model's file changes. The edits stay."""

from PySide6.QtCore import QObject, QTimer

from passbench.app.builds import Builds
from passbench.app.document import Document
from passbench.engine.model.model import Stamp, stamp_of
from passbench.ui.main_window import MainWindow

# Polled, since a watcher loses a file that is replaced by a rename, as most programs save.
_POLL_MS = 700


class Reloading(QObject):
    def __init__(self, window: MainWindow, document: Document, builds: Builds) -> None:
        super().__init__(window)
        self._window, self._document, self._builds = window, document, builds
        self._seen: list[Stamp] = []
        self._built: list[Stamp] = []
        timer = QTimer(self, interval=_POLL_MS)
        timer.timeout.connect(self._poll)
        window.closing.connect(timer.stop)
        timer.start()

    def _poll(self) -> None:
        if not (model := self._document.model):
            return
        now = [stamp_of(path) for path, _ in model.stamps]
        # A file that is still being written, or has gone, is left alone.
        settled, self._seen = now == self._seen and all(now), now
        if settled and now != self._built and model.changed_on_disk():
            self._built = now
            self._window.banner.show_notice(
                f"{model.name} has changed. It is built again, with your edits."
            )
            self._builds.start()
