"""What the worker of a nursery does."""

import gc
import importlib
import os
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

from passbench.engine.jobs import child
from passbench.engine.jobs.control import Listener
from passbench.engine.storage.cache import key_of

_MODES = (os.O_RDONLY, os.O_WRONLY, os.O_WRONLY | os.O_APPEND)


def load(emit: Listener, modules: Sequence[str]) -> None:
    for module in modules:
        importlib.import_module(module)
    # The first key takes a look at the whole installation.
    key_of()
    # A fork would copy each page that its garbage collector looks at.
    gc.freeze()


def fork(
    emit: Listener, streams: Sequence[str], environment: Mapping[str, str], folder: Path
) -> int:
    """Gives the new worker's process id. `streams` are the paths of its three standard streams."""
    descriptors = [os.open(path, mode) for path, mode in zip(streams, _MODES, strict=True)]
    with warnings.catch_warnings():
        # The thread that waits for requests holds no lock that the fork needs.
        warnings.simplefilter("ignore", DeprecationWarning)
        pid = os.fork()
    if pid:
        # It leads its group before anyone can ask to kill that.
        os.setpgid(pid, pid)
        for descriptor in descriptors:
            os.close(descriptor)
        return pid
    try:
        for standard, descriptor in enumerate(descriptors):
            os.dup2(descriptor, standard)
            os.close(descriptor)
        os.environ.clear()
        os.environ.update(environment)
        os.chdir(folder)
        tempfile.tempdir = None
        child.serve()
    finally:
        os._exit(1)


def status_of(emit: Listener, pid: int) -> int | None:
    ended, status = os.waitpid(pid, os.WNOHANG)
    return os.waitstatus_to_exitcode(status) if ended else None
