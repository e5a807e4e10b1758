"""The main program of a worker process."""

import ctypes
import gc
import os
import pickle
import queue
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from passbench.engine.errors import Cancelled, PassbenchError
from passbench.engine.internal_errors import explained
from passbench.engine.jobs.linker_path import quote_linker_path, respell_temporary_folder
from passbench.engine.jobs.worker import Returned, Stop, WorkerRequest
from passbench.engine.storage import toolchains

_PR_SET_PDEATHSIG = 1
# By default, a worker spends much of its start in the garbage collector.
GC_THRESHOLD = 200_000


def _receive(
    stream: BinaryIO, requests: "queue.SimpleQueue[WorkerRequest]", stopping: threading.Event
) -> None:
    """The stream ends when the parent does."""
    with suppress(Exception):
        while True:
            message = pickle.load(stream)
            if isinstance(message, Stop):
                stopping.set()
            else:
                stopping.clear()
                requests.put(message)
    os._exit(1)


def _take_standard_input() -> BinaryIO:
    """Leaves the null device in its place.

    On Windows, a library that looks at its standard input while it loads, as NumPy and SciPy do,
    would wait for ever behind the thread that reads from it.
    """
    stream = os.fdopen(os.dup(0), "rb")
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    return stream


def _end_with_parent() -> None:
    if sys.platform == "linux":
        # The receiving thread cannot run while a pass holds the interpreter lock; the kernel can.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        with suppress(OSError):
            # When memory runs out, the kernel should pick this process and not the window.
            Path("/proc/self/oom_score_adj").write_text("1000")


def main() -> None:
    gc.set_threshold(GC_THRESHOLD)
    toolchains.take_over_in_worker()
    serve()


def serve() -> None:
    """Answers the requests on the standard input, for as long as the process lives."""
    quote_linker_path()
    respell_temporary_folder()
    requests: queue.SimpleQueue[WorkerRequest] = queue.SimpleQueue()
    stream = _take_standard_input()
    stopping = threading.Event()
    threading.Thread(target=_receive, args=(stream, requests, stopping), daemon=True).start()
    _end_with_parent()
    # Whatever native code prints goes to the log, and not between our messages.
    messages = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)

    def send(message: object) -> None:
        pickle.dump(message, messages)
        messages.flush()

    def emit(event: object) -> None:
        if stopping.is_set():
            raise Cancelled
        send(event)

    # The parent kills this process when it is done, as tearing the compiler down can crash.
    kept = None
    while True:
        request = requests.get()
        task, args = request.task, request.args
        answer = send if request.is_answered else lambda message: None
        try:
            result = getattr(kept, task)(*args) if isinstance(task, str) else task(emit, *args)
            kept = result if request.keeps_result else kept
            answer(Returned(None if request.keeps_result else result))
        except PassbenchError as error:
            answer(error)
        except Exception as error:
            answer(explained(error))


if __name__ == "__main__":
    main()
