"""Starts and kills a worker's process, and reads its exit status, on each operating system."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import IO, Protocol

import psutil

from passbench.engine.jobs.linker_path import TEMPORARY_FOLDER_VARIABLES
from passbench.engine.jobs.privacy import offline_environment
from passbench.engine.storage import toolchains

# Something other than Passbench ended the worker, which says nothing about what it was doing.
KILLED = "was killed"

_ARGUMENTS = ("-P", "-m", "passbench.engine.jobs.child")
_SIGNALS = {each.value: each.name for each in signal.Signals}
_WINDOWS_FAULTS = {
    0xC0000005: "access violation",
    0xC000001D: "illegal instruction, as SIGILL",
    0xC00000FD: "stack overflow",
    0xC0000409: "abort",
}
_FIRST_WINDOWS_FAULT = 0x80000000


class Process(Protocol):
    pid: int
    stdin: IO[bytes] | None
    stdout: IO[bytes] | None

    def poll(self) -> int | None: ...

    def wait(self, timeout: float | None = None) -> int: ...


class Starter(Protocol):
    """A quicker way to start a worker, which may decline."""

    toolchain: toolchains.Toolchain | None

    def start(self, log: IO[bytes], scratch: str) -> Process | None: ...


_STARTERS: ContextVar[Sequence[Starter]] = ContextVar("starters", default=())


@contextmanager
def starting_with(starters: Sequence[Starter]) -> Iterator[None]:
    """Inside, each starts the workers of its toolchain."""
    token = _STARTERS.set(starters)
    try:
        yield
    finally:
        _STARTERS.reset(token)


def current_starter() -> Starter | None:
    return next((each for each in _STARTERS.get() if each.toolchain == toolchains.current()), None)


def environment_for(scratch: str) -> dict[str, str]:
    """The worker and its tools keep their temporary files in `scratch`."""
    environment = os.environ | dict.fromkeys(TEMPORARY_FOLDER_VARIABLES, scratch)
    return environment | toolchains.worker_environment() | offline_environment()


def start(log: IO[bytes], scratch: str) -> Process:
    if (starter := current_starter()) and (process := starter.start(log, scratch)):
        return process
    program, flags = Path(sys.executable), 0
    environment = environment_for(scratch)
    if sys.platform == "win32":
        # A virtual environment's python.exe only starts the real one, which is the one to watch.
        environment["__PYVENV_LAUNCHER__"] = sys.executable
        # This gets a console with no window, which its tools share. pythonw.exe would get none,
        # and each tool would open its own.
        program, flags = Path(sys.base_prefix, "python.exe"), subprocess.CREATE_NO_WINDOW
    return subprocess.Popen(
        [program, *_ARGUMENTS],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=log,
        env=environment,
        start_new_session=True,
        creationflags=flags,
    )


def kill(process: Process) -> None:
    """With the programs that it has started."""
    with suppress(OSError, psutil.Error):
        if sys.platform == "win32":
            for member in family_of(psutil.Process(process.pid)):
                with suppress(psutil.Error):
                    member.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)


def family_of(process: psutil.Process) -> list[psutil.Process]:
    return [process, *process.children(recursive=True)]


def cause_of(status: int) -> str:
    """What an exit status means, to follow the words "The worker"."""
    if status >= _FIRST_WINDOWS_FAULT:
        return f"crashed (0x{status:X}, {_WINDOWS_FAULTS.get(status, 'an exception')})"
    if status >= 0:
        return f"exited with status {status}"
    name = _SIGNALS.get(-status, f"signal {-status}")
    if name == "SIGKILL":
        return f"{KILLED} (SIGKILL), most likely because the system ran out of memory"
    return f"{KILLED if name in ('SIGTERM', 'SIGINT', 'SIGHUP') else 'crashed'} ({name})"
