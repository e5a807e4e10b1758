"""Calls a function in a process of its own, which ends with the call."""

import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Any

import psutil

from passbench.engine.errors import ModelError, PassbenchError
from passbench.engine.jobs.control import Control, Listener

_WATCH_SECONDS = 0.02
_LOG_BYTES = 16_000


@dataclass(frozen=True)
class Returned:
    """A worker's last message."""

    value: Any


class WorkerDied(ModelError):
    """The worker ended without an answer. `cause` completes the sentence "The pass ..."."""

    def __init__(self, cause: str, log: str) -> None:
        super().__init__(f"A worker process {cause}.")
        self.cause = cause
        self.log = log


def call(task: str, *args: object, control: Control, listener: Listener | None = None) -> Any:
    """Run `task`, given as "module:function" under `passbench.engine`, as `function(emit, *args)`.

    A task is named, not imported, so that its libraries stay out of this process. What it emits
    goes to `listener`, or else to the control's.
    """
    control.raise_if_cancelled()
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(
            [sys.executable, "-P", "-m", "passbench.engine.jobs.child"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            bufsize=0,
            start_new_session=True,
        ) as process,
    ):
        watchdog = _Watchdog(process, control)
        try:
            answer = _converse(process, (task, args), listener or control.emit)
            if answer is None:
                # The pipe closes a moment before the exit status is set.
                with suppress(subprocess.TimeoutExpired):
                    process.wait(2)
        finally:
            watchdog.stop()
        if isinstance(answer, Returned):
            return answer.value
        control.raise_if_cancelled()
        raise answer or WorkerDied(watchdog.cause or _cause_of(process.wait()), _tail(log))


def _converse(
    process: subprocess.Popen[bytes], request: object, listener: Listener
) -> Returned | PassbenchError | None:
    assert process.stdin and process.stdout
    with suppress(OSError), open(process.stdin.fileno(), "wb", closefd=False) as requests:
        pickle.dump(request, requests)
    with open(process.stdout.fileno(), "rb", closefd=False) as messages:
        while True:
            try:
                message = pickle.load(messages)
            except (EOFError, pickle.UnpicklingError):
                return None
            if isinstance(message, Returned | PassbenchError):
                return message
            listener(message)


class _Watchdog:
    """Kills the worker when its control says so: native code cannot be asked to stop."""

    def __init__(self, process: subprocess.Popen[bytes], control: Control) -> None:
        self.cause = ""
        self._process = process
        self._control = control
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._done.set()
        self._thread.join()

    def _watch(self) -> None:
        with suppress(psutil.Error):
            worker = psutil.Process(self._process.pid)
            while not self.cause and not self._done.wait(_WATCH_SECONDS):
                self.cause = self._reason_to_kill(worker)
        with suppress(OSError):
            if sys.platform == "win32":
                self._process.kill()
            else:
                os.killpg(self._process.pid, signal.SIGKILL)

    def _reason_to_kill(self, worker: psutil.Process) -> str:
        control = self._control
        if control.cancelled:
            return "was cancelled"
        if control.expired:
            return f"timed out after {control.timeout:g} s"
        if worker.memory_info().rss > control.memory_limit:
            return f"ran out of memory (the limit is {control.memory_limit >> 20} MB)"
        return ""


def _cause_of(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    name = signal.Signals(-status).name
    if name == "SIGKILL":
        return "was killed (SIGKILL), most likely because the system ran out of memory"
    return f"crashed ({name})"


def _tail(log: IO[bytes]) -> str:
    log.seek(max(0, log.seek(0, os.SEEK_END) - _LOG_BYTES))
    return log.read().decode(errors="replace").strip()
