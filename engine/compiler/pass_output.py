"""Catches what a pass in Python prints, and passes it on line by line."""

import io
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from passbench.engine.errors import Cancelled
from passbench.engine.storage.leftovers import scratch_folder

_MOST_BYTES = 100_000
_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Printed:
    """An event: more that a running step has printed. Its result has all of it again."""

    step: str
    text: str


@contextmanager
def printing_relayed(listener: Callable[[str], None]) -> Iterator[None]:
    """By the file descriptors, since an op's `dump` goes past Python.

    A `print` is passed on before it returns, so it is not lost if the next line crashes. A thread
    looks for the rest. The listener is called by one thread at a time.
    """
    with scratch_folder() as folder:
        path = Path(folder) / "printed"
        with path.open("ab") as file, path.open("rb") as reader:
            relay = _Relay(reader, listener)
            poller = threading.Thread(target=relay.poll, daemon=True)
            stream = io.TextIOWrapper(_Output(relay), "utf-8", "replace", line_buffering=True)
            usual = os.dup(2)
            _print_to(file.fileno())
            poller.start()
            try:
                with redirect_stdout(stream), redirect_stderr(stream):
                    yield
            finally:
                # The pass may have closed it.
                with suppress(ValueError):
                    stream.flush()
                _print_to(usual)
                os.close(usual)
                relay.finish()
                poller.join()


class _Relay:
    def __init__(self, reader: BinaryIO, listener: Callable[[str], None]) -> None:
        self._reader = reader
        self._listener = listener
        self._unfinished_line = b""
        self._finished = threading.Event()
        self._lock = threading.Lock()

    def pass_on_lines(self) -> None:
        with self._lock:
            if not self._finished.is_set():
                lines, newline, self._unfinished_line = self._take().rpartition(b"\n")
                self._tell(lines + newline)

    def poll(self) -> None:
        while not self._finished.wait(_POLL_SECONDS):
            self.pass_on_lines()

    def finish(self) -> None:
        with self._lock:
            self._finished.set()
            self._tell(self._take())

    def _take(self) -> bytes:
        return self._unfinished_line + self._reader.read(_MOST_BYTES - self._reader.tell())

    def _tell(self, data: bytes) -> None:
        if data:
            # That must not pass for an error of the pass. The step's next event raises it again.
            with suppress(Cancelled):
                self._listener(data.decode(errors="replace"))


class _Output(io.FileIO):
    def __init__(self, relay: _Relay) -> None:
        super().__init__(1, "w", closefd=False)
        self._relay = relay

    def write(self, data: Any) -> int:
        written = super().write(data)
        self._relay.pass_on_lines()
        return written


def _print_to(descriptor: int) -> None:
    for number, stream in ((1, sys.stdout), (2, sys.stderr)):
        stream.flush()
        os.dup2(descriptor, number)
