"""Stops a worker from outside: native code cannot be asked to."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

import psutil

from passbench.engine.jobs.control import Control
from passbench.engine.jobs.processes import Process, family_of, kill
from passbench.engine.jobs.quiet import is_measuring

_WATCH_SECONDS = 0.02
# Most passes end within this time. One that does not is not worth waiting for.
_GRACE_SECONDS = 0.15


class Watchdog:
    """Kills the worker when its control says so, and `cause` then says why.

    With `ask_to_stop`, a cancelled worker first gets a moment to stop by itself.
    """

    def __init__(
        self,
        process: Process,
        control: Control,
        yields: bool,
        ask_to_stop: Callable[[], None] | None = None,
    ) -> None:
        self._ask_to_stop = ask_to_stop
        self.cause = ""
        self._process, self._control, self._yields = process, control, yields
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
                if self._yields and is_measuring():
                    self._stand_still(worker)
                if self._control.cancelled and self._stops_by_itself():
                    return
                self.cause = self._reason_to_kill(worker)
        if self.cause:
            kill(self._process)

    def _stops_by_itself(self) -> bool:
        if self._ask_to_stop is None:
            return False
        self._ask_to_stop()
        return self._done.wait(_GRACE_SECONDS)

    def _stand_still(self, worker: psutil.Process) -> None:
        started = time.monotonic()
        worker.suspend()
        family = family_of(worker)
        for each in family:
            with suppress(psutil.Error):
                each.suspend()
        while is_measuring() and not self._control.cancelled:
            if self._done.wait(_WATCH_SECONDS):
                break
        for each in family:
            with suppress(psutil.Error):
                each.resume()
        self._control.excuse(time.monotonic() - started)

    def _reason_to_kill(self, worker: psutil.Process) -> str:
        control = self._control
        if control.cancelled:
            return "was cancelled"
        if control.expired:
            return f"timed out after {round(control.timeout or 0, 2):g} s"
        if worker.memory_info().rss > control.memory_limit:
            return f"ran out of memory (the limit is {control.memory_limit >> 20} MB)"
        return ""
