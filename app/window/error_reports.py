"""Shows each internal error in the window, and copies its report."""

import logging
from collections.abc import Callable

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QGuiApplication

from passbench.app.session.conditions import when_set
from passbench.app.session.observers import Value
from passbench.engine.errors import InternalError
from passbench.engine.internal_errors import LOGGER, report_of
from passbench.ui.shell.main_window import MainWindow


class ErrorReports(QObject):
    _logged = Signal(object)

    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window = window
        self._latest: Value[InternalError | None] = Value(None)
        # Errors are logged on the threads of jobs.
        self._logged.connect(self._show, Qt.ConnectionType.QueuedConnection)
        LOGGER.addHandler(handler := _Relay(self._logged.emit))
        window.closing.connect(lambda: LOGGER.removeHandler(handler))
        text = "&Copy the Last Internal Error"
        window.commands.add(
            "copy_error", "errors", text, self._copy, enabled=when_set(self._latest)
        )

    def _show(self, error: InternalError) -> None:
        self._latest.set(error)
        self._window.page.banner.offer(str(error), "Copy the Report", self._copy)

    def _copy(self) -> None:
        assert self._latest.value
        QGuiApplication.clipboard().setText(report_of(self._latest.value))


class _Relay(logging.Handler):
    def __init__(self, send: Callable[[object], None]) -> None:
        super().__init__()
        self._send = send

    def emit(self, record: logging.LogRecord) -> None:
        self._send(record.msg)
