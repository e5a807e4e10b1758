"""Keeps internal errors in a file, for bug reports."""

import logging
import time
from contextlib import suppress
from pathlib import Path

from passbench.engine.errors import InternalError
from passbench.engine.internal_errors import LOGGER, report_of
from passbench.engine.storage.state import state_folder


def log_file() -> Path:
    return state_folder() / "internal-errors.log"


def keep_error_log() -> None:
    LOGGER.addHandler(_FileLog())


class _FileLog(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        assert isinstance(record.msg, InternalError)
        # A log that cannot be written must not hide the error itself.
        with suppress(OSError):
            log_file().parent.mkdir(parents=True, exist_ok=True)
            with log_file().open("a", encoding="utf-8", errors="replace") as file:
                file.write(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {report_of(record.msg)}\n")
