"""Keeps workers warm between requests, and one more started ahead."""

import atexit
import contextvars
import os
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TypeVarTuple

import psutil

from passbench.engine.errors import PassbenchError
from passbench.engine.jobs.control import Control, Listener
from passbench.engine.jobs.processes import current_starter
from passbench.engine.jobs.quiet import is_measuring
from passbench.engine.jobs.worker import Worker
from passbench.engine.storage import toolchains

Args = TypeVarTuple("Args")

IDLE_SECONDS = 180.0
_MOST_IDLE = 3
# Of the machine's memory, for all idle workers together.
_IDLE_MEMORY_SHARE = 0.25
_WAIT_SECONDS = 0.02
# The identity of a worker that has served nobody yet.
_SPARE = ""


class _Member:
    """A worker with a thread of its own, since Linux ends it with the thread that started it."""

    def __init__(self) -> None:
        self.surroundings = _surroundings()
        self.identity = _SPARE
        self.timer: threading.Timer | None = None
        self._closed = threading.Event()
        started: Future[Worker] = Future()
        run = contextvars.copy_context().run
        threading.Thread(target=run, args=(self._start_and_wait, started), daemon=True).start()
        self.worker = started.result()

    def _start_and_wait(self, started: "Future[Worker]") -> None:
        try:
            started.set_result(Worker(yields=True, stays_warm=True))
        except Exception as error:
            started.set_exception(error)
        else:
            self._closed.wait()

    def close(self) -> None:
        if self.timer:
            self.timer.cancel()
        self.worker.close()
        self._closed.set()


@dataclass(eq=False)
class _Loan:
    identity: str
    control: Control


class Pool:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        # The one that was used longest ago comes first.
        self._idle: list[_Member] = []
        self._loans: list[_Loan] = []
        self._spare_timer: threading.Timer | None = None

    @property
    def idle_pids(self) -> list[int]:
        with self._changed:
            return [member.worker.pid for member in self._idle]

    @contextmanager
    def lend(self, identity: str, control: Control) -> Iterator[Worker]:
        """The worker that last served this identity if it is free, or else an unused one."""
        loan = _Loan(identity, control)
        with self._changed:
            self._wait_for_cancelled(identity, control)
            # The spare is the installed IREE's.
            member = self._take(identity) or (None if toolchains.current() else self._take(_SPARE))
            self._loans.append(loan)
        try:
            member = member or _Member()
            member.identity = identity
            yield member.worker
        finally:
            with self._changed:
                self._loans.remove(loan)
                if member:
                    self._put(member)
                self._changed.notify_all()

    def start_spare(
        self, prepare: Callable[[Listener, *Args], object], *args: *Args, delay: float = 0.0
    ) -> None:
        """Have an unused worker run `prepare`, after `delay` seconds. Nothing waits for it."""
        if current_starter():
            # A worker then starts at once, when it is needed.
            return

        def start() -> None:
            # Whoever needs a worker will hear why none can start.
            with self._changed, suppress(PassbenchError, OSError):
                if self._spare_timer is timer and not is_measuring():
                    member = self._take(_SPARE) or _Member()
                    member.worker.tell(prepare, *args)
                    self._put(member)

        with self._changed:
            self._spare_timer = timer = _timer(delay, start)

    def close_idle(self) -> None:
        """End the workers that serve no request now, and give their memory back."""
        with self._changed:
            self._spare_timer = None
            for member in list(self._idle):
                self._dismiss(member)

    def _wait_for_cancelled(self, identity: str, control: Control) -> None:
        """A cancelled request ends within a moment, and its worker may then be free."""
        control.raise_if_cancelled()
        while any(loan.identity == identity and loan.control.cancelled for loan in self._loans):
            self._changed.wait(_WAIT_SECONDS)
            control.raise_if_cancelled()

    def _take(self, identity: str) -> _Member | None:
        member = next((each for each in self._idle if each.identity == identity), None)
        if member is None:
            return None
        if not member.worker.is_ready or member.surroundings != _surroundings():
            self._dismiss(member)
            return None
        self._idle.remove(member)
        return member

    def _put(self, member: _Member) -> None:
        if member.timer:
            member.timer.cancel()
        self._idle.append(member)
        timer = member.timer = _timer(IDLE_SECONDS, lambda: self._expire(member, timer))
        if not member.worker.is_ready:
            self._dismiss(member)
        # Of two that served the same requests at once, the older has more in memory.
        twins = [each for each in self._idle if each.identity == member.identity]
        for each in sorted(twins, key=lambda each: each.worker.started)[1:]:
            self._dismiss(each)
        while self._is_over_budget():
            self._dismiss(self._idle[0])

    def _is_over_budget(self) -> bool:
        warm = [member for member in self._idle if member.identity != _SPARE]
        memory = sum(member.worker.memory_bytes() for member in self._idle)
        return len(warm) > _MOST_IDLE or memory > psutil.virtual_memory().total * _IDLE_MEMORY_SHARE

    def _expire(self, member: _Member, timer: threading.Timer) -> None:
        with self._changed:
            if member in self._idle and member.timer is timer:
                self._dismiss(member)

    def _dismiss(self, member: _Member) -> None:
        self._idle.remove(member)
        member.close()

    def forget_after_fork(self) -> None:
        """The workers are the parent's. Dropping them here would remove their temporary folders."""
        self._inherited = self._idle
        self._changed, self._idle, self._loans = threading.Condition(), [], []


def _surroundings() -> object:
    """What a process takes from its parent when it starts."""
    folder = None
    with suppress(OSError):
        status = os.stat(os.curdir)  # noqa: PTH116
        folder = status.st_dev, status.st_ino
    return dict(os.environ), folder, tempfile.gettempdir(), toolchains.current()


def _timer(seconds: float, action: Callable[[], None]) -> threading.Timer:
    timer = threading.Timer(seconds, action)
    timer.daemon = True
    timer.start()
    return timer


POOL = Pool()
atexit.register(POOL.close_idle)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=POOL.forget_after_fork)
