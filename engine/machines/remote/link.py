"""The conversation with an agent, over the standard streams of the program that reaches it."""

import pickle
import signal
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NoReturn

from passbench.engine.errors import InputError, MachineError, ModelError, WrongMachine
from passbench.engine.jobs.processes import cause_of
from passbench.engine.machines import frames, wire
from passbench.engine.machines.outcomes import FalseExpectation
from passbench.engine.model.graph import printable

_ERRORS = {each.__name__: each for each in (InputError, ModelError, FalseExpectation)}
_CRASHES = ("SIGSEGV", "SIGILL", "SIGBUS", "SIGABRT", "SIGFPE", "SIGTRAP")
_LINES_OF_A_COMPLAINT = 3
_LONGEST_LINE = 4096


class Link:
    """For a worker, with which the program ends. `title` is the machine's.

    `seconds_on_the_way` adds up what the requests have taken beyond the agent's own work.
    """

    def __init__(self, title: str, command: Sequence[str]) -> None:
        self.title = title
        self.seconds_on_the_way = 0.0
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            self._process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._log
            )
        except OSError as error:
            raise MachineError(f"Cannot start {command[0]}: {error.strerror}.") from error
        assert self._process.stdin and self._process.stdout
        self.input = self._process.stdin
        self._output = self._process.stdout

    def line_starting(self, *starts: bytes) -> bytes | None:
        """The first such line, or None if the program ends before one."""
        while line := self._output.readline(_LONGEST_LINE):
            if line.startswith(starts):
                return line.rstrip(b"\n")
        return None

    def ask(self, part: str, method: str, *arguments: object, freezes: bool = False) -> Any:
        """With `freezes`, the agent then takes no CPU time until the next request."""
        started = time.perf_counter()
        request = wire.encoded((part, method, arguments))
        try:
            frames.write_frame(self.input, frames.FREEZES if freezes else frames.WAITS, request)
            kind, answer = frames.read_frame(self._output)
            if kind == frames.ENDED:
                self._mourn(int(answer))
            value, error, seconds = wire.decoded(answer)
        except (EOFError, OSError):
            lost = f"The link to {self.title} is lost. {self.complaint()}"
            raise MachineError(lost.strip()) from None
        except (pickle.UnpicklingError, ValueError, TypeError, MemoryError) as garbled:
            raise MachineError(f"{self.title} gave a garbled answer: {garbled}") from garbled
        self.seconds_on_the_way += time.perf_counter() - started - seconds
        if error and error[0] == WrongMachine.__name__:
            raise WrongMachine(f"{error[1]} It was tried on {self.title}.")
        if error and error[0] in _ERRORS:
            raise _ERRORS[error[0]](error[1])
        if error:
            raise MachineError(f"On {self.title}: {error[1]}")
        return value

    def close(self) -> int:
        """Gives the program's exit status."""
        with suppress(OSError):
            self.input.close()
        self._output.read()
        return self._process.wait()

    def complaint(self) -> str:
        """The end of what the program has written to standard error. This closes the link."""
        self.close()
        self._log.seek(0)
        lines = self._log.read().replace(b"\0", b"").decode(errors="replace").splitlines()
        return printable(" ".join([*filter(None, map(str.strip, lines))][-_LINES_OF_A_COMPLAINT:]))

    def _mourn(self, status: int) -> NoReturn:
        """The worker shares a crash of the agent, which then counts as any module's crash does."""
        complaint = self.complaint()
        for name in _CRASHES:
            if name in cause_of(status) and hasattr(signal, name):
                signal.signal(getattr(signal, name), signal.SIG_DFL)
                signal.raise_signal(getattr(signal, name))
        raise MachineError(f"The process on {self.title} {cause_of(status)}. {complaint}".strip())
