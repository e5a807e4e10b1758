"""The program on a far machine. It stands between the link and the agent, which may crash or hang.

When the link ends, so does the agent with all that it has started.
"""

import ctypes
import os
import select
import shutil
import signal
import sys
import tempfile
import threading
import time
import traceback
from contextlib import suppress
from pathlib import Path
from typing import IO

from passbench.engine.machines import frames

_PR_SET_PDEATHSIG = 1
_SECONDS_BETWEEN_BEATS = 5


def main(folder: str) -> None:
    Path(folder).mkdir(parents=True, exist_ok=True)
    scratch = tempfile.mkdtemp(prefix="scratch-", dir=folder)
    agent_reads, relay_writes = os.pipe()
    relay_reads, agent_writes = os.pipe()
    agent = os.fork()
    if not agent:
        os.close(relay_reads)
        os.close(relay_writes)
        _become_the_agent(Path(folder), Path(scratch), agent_reads, agent_writes)
    os.close(agent_reads)
    os.close(agent_writes)
    for number in (signal.SIGHUP, signal.SIGTERM):
        signal.signal(number, lambda *_: sys.exit(1))
    threading.Thread(target=_beat, daemon=True).start()
    try:
        with suppress(EOFError, OSError):
            _relay(agent, os.fdopen(relay_writes, "wb"), os.fdopen(relay_reads, "rb"))
    finally:
        with suppress(OSError):
            os.killpg(agent, signal.SIGKILL)
        shutil.rmtree(scratch, ignore_errors=True)


def _become_the_agent(folder: Path, scratch: Path, requests: int, answers: int) -> None:
    try:
        os.setpgid(0, 0)
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        # What a library prints must not pass for an answer.
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        from passbench.engine.machines.local.agent import Agent

        Agent(folder, scratch).serve(os.fdopen(requests, "rb"), os.fdopen(answers, "wb"))
    except EOFError:
        pass
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def _relay(agent: int, to_agent: IO[bytes], from_agent: IO[bytes]) -> None:
    link_in = sys.stdin.buffer
    link_out = sys.stdout.buffer
    link_out.write(b"\n" + frames.GREETING + b"\n")
    link_out.flush()
    while True:
        kind, request = frames.read_frame(link_in)
        try:
            os.kill(agent, signal.SIGCONT)
            frames.write_frame(to_agent, kind, request)
            # Nothing is sent during a request, so the link is readable only if it has ended.
            if link_in in select.select([link_in, from_agent], [], [])[0]:
                return
            _, answer = frames.read_frame(from_agent)
        except (EOFError, BrokenPipeError):
            status = os.waitstatus_to_exitcode(os.waitpid(agent, 0)[1])
            frames.write_frame(link_out, frames.ENDED, str(status).encode())
            return
        if kind == frames.FREEZES:
            # Idle thread pools spin, on the cores of another contender.
            os.kill(agent, signal.SIGSTOP)
        frames.write_frame(link_out, frames.ANSWERS, answer)


def _beat() -> None:
    """A link that has gone silent is noticed only by sending something over it."""
    with suppress(OSError):
        while True:
            time.sleep(_SECONDS_BETWEEN_BEATS)
            os.write(2, b"\0")
    os.kill(os.getpid(), signal.SIGHUP)
