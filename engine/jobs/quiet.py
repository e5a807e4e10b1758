"""Keeps this process's compile jobs off the machine while a measurement runs."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from passbench.engine.jobs.control import Control

_MEASURING = threading.Lock()
_WAIT_SECONDS = 0.05


@contextmanager
def measuring(control: Control) -> Iterator[None]:
    """Compile workers stand still in this block, and other measurements wait their turn."""
    while not _MEASURING.acquire(timeout=_WAIT_SECONDS):
        control.raise_if_cancelled()
        control.excuse(_WAIT_SECONDS)
    try:
        yield
    finally:
        _MEASURING.release()


def is_measuring() -> bool:
    return _MEASURING.locked()
