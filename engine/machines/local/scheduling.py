"""Keeps the thread that calls a module from taking the core of one of IREE's workers."""

import os
import sys
from contextlib import suppress


def wake_without_preempting() -> None:
    """For this thread, and for the threads and the programs that it starts from now on.

    The worker that ends a call wakes the caller, which then spins until that worker has set a flag.
    A caller that has taken the worker's core spins for the rest of its time slice: milliseconds.
    """
    if sys.platform == "linux" and os.sched_getscheduler(0) == os.SCHED_OTHER:
        # A sandbox may refuse, which only costs that time.
        with suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
