"""Calls functions in a process of their own."""

import os
import pickle
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import IO, Any, TypeVar, TypeVarTuple, cast

import psutil

from passbench.engine.errors import ModelError, PassbenchError, StorageError, unwritable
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

    One that `yields` stands still while a measurement runs.
    """

    def __init__(self, yields: bool = False) -> None:
        self._yields = yields
        try:
            # A worker that is killed cannot remove its temporary files, so they go in here.
            self._scratch = scratch_folder()
            self._log = tempfile.TemporaryFile()  # noqa: SIM115
        except OSError as error:
            raise unwritable("to the temporary folder", error) from error
        self._process = start(self._log, self._scratch.name)

    def ask(
        self,
        task: Callable[[Listener, *Args], Result],
        *args: *Args,
        control: Control,
        listener: Listener | None = None,
    ) -> Result:
        """As `call`."""
        return cast(Result, self._request((task, args, False), control, listener))

    def keep(
        self, task: Callable[[Listener, *Args], object], *args: *Args, control: Control
    ) -> None:
        """The result stays in the worker, for `ask_kept`."""
        self._request((task, args, True), control)

    def ask_kept(
        self, method: Callable[[Any, *Args], Result], *args: *Args, control: Control
    ) -> Result:
        """Call the kept object's method of that name."""
        return cast(Result, self._request((method.__name__, args, False), control))

    def _request(self, request: object, control: Control, listener: Listener | None = None) -> Any:
        control.raise_if_cancelled()
        watchdog = Watchdog(self._process, control, self._yields)
        try:
            answer = self._converse(request, listener or control.emit)
            if answer is None:
                # The pipe closes a moment before the exit status is set.
                with suppress(subprocess.TimeoutExpired):
                    self._process.wait(2)
        finally:
            watchdog.stop()
        if isinstance(answer, Returned):
            return answer.value
        control.raise_if_cancelled()
        if not isinstance(answer, StorageError):
            blame_full_temporary_folder()
        if answer:
            log_if_internal(answer)
            raise answer
        kill(self._process)
        raise WorkerDied(watchdog.cause or cause_of(self._process.wait()), _tail(self._log))

    def set_frozen(self, frozen: bool) -> None:
        """A frozen process takes no CPU time, and answers nothing."""
        with suppress(psutil.Error):
            process = psutil.Process(self._process.pid)
            (process.suspend if frozen else process.resume)()

    def close(self) -> None:
        kill(self._process)
        with suppress(OSError), self._log, self._process:
            pass
        self._process.wait()
        self._scratch.cleanup()

    def _converse(self, request: object, listener: Listener) -> Returned | PassbenchError | None:
        assert self._process.stdin and self._process.stdout
        with suppress(OSError):
            pickle.dump(request, self._process.stdin)
            self._process.stdin.flush()
        while True:
            try:
                message = pickle.load(self._process.stdout)
            except (EOFError, pickle.UnpicklingError):
                return None
            if isinstance(message, Returned | PassbenchError):
                return message
            listener(message)


def _tail(log: IO[bytes]) -> str:
    log.seek(max(0, log.seek(0, os.SEEK_END) - _LOG_BYTES))
    return log.read().decode(errors="replace").strip()
