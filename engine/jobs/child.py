"""The main program of a worker process."""

import ctypes
import gc
import importlib
import os
import pickle
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path

from passbench.engine.errors import ModelError, PassbenchError
from passbench.engine.jobs.worker import Returned

_PR_SET_PDEATHSIG = 1
# A worker is short-lived, and by default spends much of its start in the garbage collector.
GC_THRESHOLD = 200_000


def _end_with_parent(requests: int) -> None:
    def wait_for_end_of_file() -> None:
        os.read(requests, 1)
        os._exit(1)

    threading.Thread(target=wait_for_end_of_file, daemon=True).start()
    if sys.platform == "linux":
        # That thread cannot run while a pass holds the interpreter lock; the kernel can.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        with suppress(OSError):
            # When memory runs out, the kernel should pick this process and not the window.
            Path("/proc/self/oom_score_adj").write_text("1000")


def main() -> None:
    gc.set_threshold(GC_THRESHOLD)
    task, args = pickle.load(sys.stdin.buffer)
    _end_with_parent(os.dup(0))
    # Whatever native code prints goes to the log, and not between our messages.
    messages = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)

    def emit(message: object) -> None:
        pickle.dump(message, messages)
        messages.flush()

    try:
        module, function = task.split(":")
        run = getattr(importlib.import_module(f"passbench.engine.{module}"), function)
        emit(Returned(run(emit, *args)))
    except PassbenchError as error:
        emit(error)
    except Exception as error:
        emit(ModelError(f"{type(error).__name__}: {error}"))
    # Tearing the compiler down takes time and can crash.
    os._exit(0)


if __name__ == "__main__":
    main()
