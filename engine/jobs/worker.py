"""Calls functions in a process of their own."""

import os
import pickle
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import IO, Any, TypeVar, TypeVarTuple, cast

import psutil

from passbench.engine.errors import Cancelled, ModelError, PassbenchError, StorageError, unwritable
from passbench.engine.internal_errors import log_if_internal
from passbench.engine.jobs.control import Control, Listener
from passbench.engine.jobs.processes import cause_of, kill, start
from passbench.engine.jobs.watchdog import Watchdog
from passbench.engine.storage.files import blame_full_temporary_folder
from passbench.engine.storage.leftovers import scratch_folder

_LOG_BYTES = 16_000

Args = TypeVarTuple("Args")
Result = TypeVar("Result")


@dataclass(frozen=True)
class WorkerRequest:
    """A function to call with `emit` first, or the name of a method of the kept object."""

    task: Callable[..., object] | str
    args: tuple[object, ...]
    keeps_result: bool = False
    is_answered: bool = True


class Stop:
    """Asks a worker to give up its request, at the next event that it would send."""


@dataclass(frozen=True)
class Returned:
    """A worker's answer to a request."""

    value: Any


class WorkerDied(ModelError):
    """The worker ended without an answer. `cause` completes the sentence "The pass ..."."""

    def __init__(self, cause: str, log: str) -> None:
        super().__init__(f"A worker process {cause}.")
        self.cause = cause
        self.log = log


def call(
    task: Callable[[Listener, *Args], Result],
    *args: *Args,
    control: Control,
    listener: Listener | None = None,
    yields: bool = False,
) -> Result:
    """Run `task(emit, *args)` in a new process, which ends with the call.

    What it emits goes to `listener`, or else to the control's. `jobs/tasks.py` says how to name a
    task whose libraries must stay out of this process.
    """
    control.raise_if_cancelled()
    with closing(Worker(yields)) as worker:
        return worker.ask(task, *args, control=control, listener=listener)


class Worker:
    """A process that answers one request after another, until it or the thread that made it ends.

    One that `yields` stands still while a measurement runs. One that `stays_warm` is asked to stop
    when a request is cancelled, and is killed only if it does not do so at once.
    """

    def __init__(self, yields: bool = False, stays_warm: bool = False) -> None:
        self.started = time.monotonic()
        self._yields, self._stays_warm = yields, stays_warm
        self._is_sound = True
        self._sending = threading.Lock()
        try:
            # A worker that is killed cannot remove its temporary files, so they go in here.
            self._scratch = scratch_folder()
            self._log = tempfile.TemporaryFile()  # noqa: SIM115
        except OSError as error:
            raise unwritable("to the temporary folder", error) from error
        self._process = start(self._log, self._scratch.name)

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def is_ready(self) -> bool:
        """Whether it lives, and its last request has left it fit for another."""
        return self._is_sound and self._process.poll() is None

    def retire(self) -> None:
        """It is not to be used again."""
        self._is_sound = False

    def memory_bytes(self) -> int:
        with suppress(psutil.Error):
            return int(psutil.Process(self.pid).memory_info().rss)
        return 0

    def tell(self, task: Callable[[Listener, *Args], object], *args: *Args) -> None:
        """Have it run a task that sends no events. Nothing waits for it, or hears of a failure."""
        with self._sending:
            self._send(WorkerRequest(task, args, is_answered=False))

    def ask(
        self,
        task: Callable[[Listener, *Args], Result],
        *args: *Args,
        control: Control,
        listener: Listener | None = None,
    ) -> Result:
        """As `call`."""
        return cast(Result, self._request(WorkerRequest(task, args), control, listener))

    def keep(
        self, task: Callable[[Listener, *Args], object], *args: *Args, control: Control
    ) -> None:
        """The result stays in the worker, for `ask_kept`."""
        self._request(WorkerRequest(task, args, keeps_result=True), control)

    def ask_kept(
        self, method: Callable[[Any, *Args], Result], *args: *Args, control: Control
    ) -> Result:
        """Call the kept object's method of that name."""
        return cast(Result, self._request(WorkerRequest(method.__name__, args), control))

    def _request(
        self, request: WorkerRequest, control: Control, listener: Listener | None = None
    ) -> Any:
        control.raise_if_cancelled()
        self._is_sound, log_start = False, os.fstat(self._log.fileno()).st_size
        ask_to_stop = self._ask_to_stop if self._stays_warm else None
        watchdog = Watchdog(self._process, control, self._yields, ask_to_stop)
        try:
            answer = self._converse(request, listener or control.emit)
            if answer is None:
                # The pipe closes a moment before the exit status is set.
                with suppress(subprocess.TimeoutExpired):
                    self._process.wait(2)
        finally:
            watchdog.stop()
        self._is_sound = isinstance(answer, Returned | Cancelled) and not watchdog.cause
        if isinstance(answer, Returned):
            return answer.value
        control.raise_if_cancelled()
        if not isinstance(answer, StorageError):
            blame_full_temporary_folder()
        if answer:
            log_if_internal(answer)
            raise answer
        kill(self._process)
        cause = watchdog.cause or cause_of(self._process.wait())
        raise WorkerDied(cause, _tail(self._log, log_start))

    def set_frozen(self, frozen: bool) -> None:
        """A frozen process takes no CPU time, and answers nothing."""
        with suppress(psutil.Error):
            process = psutil.Process(self._process.pid)
            (process.suspend if frozen else process.resume)()

    def close(self) -> None:
        kill(self._process)
        for stream in (self._process.stdout, self._process.stdin, self._log):
            assert stream
            with suppress(OSError):
                stream.close()
        self._process.wait()
        self._scratch.cleanup()

    def _ask_to_stop(self) -> None:
        # A worker that has not even read its request is killed instead.
        if self._sending.acquire(blocking=False):
            try:
                self._send(Stop())
            finally:
                self._sending.release()

    def _send(self, message: WorkerRequest | Stop) -> None:
        assert self._process.stdin
        with suppress(OSError):
            pickle.dump(message, self._process.stdin)
            self._process.stdin.flush()

    def _converse(
        self, request: WorkerRequest, listener: Listener
    ) -> Returned | PassbenchError | None:
        assert self._process.stdout
        with self._sending:
            self._send(request)
        while True:
            try:
                message = pickle.load(self._process.stdout)
            except (EOFError, pickle.UnpicklingError):
                return None
            if isinstance(message, Returned | PassbenchError):
                return message
            listener(message)


def _tail(log: IO[bytes], start: int) -> str:
    log.seek(max(start, log.seek(0, os.SEEK_END) - _LOG_BYTES))
    return log.read().decode(errors="replace").strip()
