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
from typing import Any, BinaryIO

from passbench.engine.errors import PassbenchError
from passbench.engine.internal_errors import explained
from passbench.engine.jobs.linker_path import quote_linker_path, respell_temporary_folder
from passbench.engine.jobs.worker import Returned

_PR_SET_PDEATHSIG = 1
# A worker is short-lived, and by default spends much of its start in the garbage collector.
GC_THRESHOLD = 200_000


def _receive(stream: BinaryIO, requests: "queue.SimpleQueue[Any]") -> None:
    """The stream ends when the parent does."""
    with suppress(Exception):
        while True:
            requests.put(pickle.load(stream))
    os._exit(1)


def _end_with_parent() -> None:
    if sys.platform == "linux":
        # The receiving thread cannot run while a pass holds the interpreter lock; the kernel can.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        with suppress(OSError):
            # When memory runs out, the kernel should pick this process and not the window.
            Path("/proc/self/oom_score_adj").write_text("1000")


def main() -> None:
    gc.set_threshold(GC_THRESHOLD)
    quote_linker_path()
    respell_temporary_folder()
    requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
    stream = os.fdopen(os.dup(0), "rb")
    threading.Thread(target=_receive, args=(stream, requests), daemon=True).start()
    _end_with_parent()
    # Whatever native code prints goes to the log, and not between our messages.
    messages = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)

    def emit(message: object) -> None:
        pickle.dump(message, messages)
        messages.flush()

    # The parent kills this process when it is done, as tearing the compiler down can crash.
    kept = None
    while True:
        task, args, keep = requests.get()
        try:
            result = getattr(kept, task)(*args) if isinstance(task, str) else task(emit, *args)
            kept = result if keep else kept
            emit(Returned(None if keep else result))
        except PassbenchError as error:
            emit(error)
        except Exception as error:
            emit(explained(error))


if __name__ == "__main__":
    main()
