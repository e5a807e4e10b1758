"""Starts workers as forks of one that has loaded their libraries, which saves seconds for each.

It is for work that needs hundreds of short workers. Only on Linux is it safe to fork a process
that has loaded such libraries, so elsewhere workers start as usual.
"""

import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from subprocess import TimeoutExpired
from time import monotonic, sleep
from typing import IO

from passbench.engine.errors import PassbenchError
from passbench.engine.jobs import forks
from passbench.engine.jobs.control import Control
from passbench.engine.jobs.processes import Process, environment_for, starting_with
from passbench.engine.jobs.worker import Worker, WorkerDied
from passbench.engine.storage import toolchains

_POLL_SECONDS = 0.002


class Nursery:
    """For the toolchain in use. It ends with the thread that made it, and its forks with it."""

    def __init__(self, modules: Sequence[str], control: Control) -> None:
        self.toolchain = toolchains.current()
        self._asking = threading.Lock()
        self._parent = Worker()
        try:
            self._parent.ask(forks.load, modules, control=control)
        except BaseException:
            self.close()
            raise

    def start(self, log: IO[bytes], scratch: str) -> Process | None:
        """None once the nursery has ended."""
        worker_reads, we_write = os.pipe()
        we_read, worker_writes = os.pipe()
        stdin = os.fdopen(we_write, "wb")
        stdout = os.fdopen(we_read, "rb")
        descriptors = (worker_reads, worker_writes, log.fileno())
        streams = [f"/proc/{os.getpid()}/fd/{each}" for each in descriptors]
        surroundings = (streams, environment_for(scratch), Path.cwd())
        try:
            with self._asking, suppress(WorkerDied):
                if self._parent.is_ready:
                    pid = self._parent.ask(forks.fork, *surroundings, control=Control())
                    return _Fork(self, pid, stdin, stdout)
        finally:
            os.close(worker_reads)
            os.close(worker_writes)
        stdin.close()
        stdout.close()
        return None

    def status_of(self, pid: int) -> int | None:
        """None while that fork runs. It is told only once."""
        with self._asking, suppress(PassbenchError):
            if self._parent.is_ready:
                return self._parent.ask(forks.status_of, pid, control=Control())
        return -signal.SIGKILL

    def close(self) -> None:
        with self._asking:
            self._parent.close()


class _Fork:
    """As much of a `Popen` as a worker needs."""

    def __init__(self, nursery: Nursery, pid: int, stdin: IO[bytes], stdout: IO[bytes]) -> None:
        self.pid = pid
        self.stdin: IO[bytes] | None = stdin
        self.stdout: IO[bytes] | None = stdout
        self._nursery = nursery
        self._status: int | None = None

    def poll(self) -> int | None:
        if self._status is None:
            self._status = self._nursery.status_of(self.pid)
        return self._status

    def wait(self, timeout: float | None = None) -> int:
        started = monotonic()
        while (status := self.poll()) is None:
            if timeout is not None and monotonic() - started > timeout:
                raise TimeoutExpired("worker", timeout)
            sleep(_POLL_SECONDS)
        return status


@contextmanager
def nurseries_of(
    modules: Sequence[str], control: Control, compiler: str = ""
) -> Iterator[list[Nursery]]:
    """For `starting_with`: one for the installed IREE, and one for any other `compiler`."""
    paths = dict.fromkeys(("", compiler)) if sys.platform == "linux" else ()
    with ExitStack() as stack:
        nurseries = []
        for path in paths:
            with toolchains.using(path):
                nurseries.append(stack.enter_context(closing(Nursery(modules, control))))
        yield nurseries


@contextmanager
def forking(modules: Sequence[str]) -> Iterator[None]:
    """Inside, new workers have the modules loaded."""
    with nurseries_of(modules, Control()) as nurseries, starting_with(nurseries):
        yield
