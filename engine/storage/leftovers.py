"""Files and folders that last as long as their process. If it is killed, another removes them."""

import functools
import os
import platform
import re
import shutil
import stat
import tempfile
import time
import uuid
import zlib
from contextlib import suppress
from pathlib import Path

import psutil

_HOST = f"{zlib.crc32(platform.node().encode()):08x}"
_NAME = re.compile(r"\.passbench-([0-9a-f]{8})-(\d{1,9})-[0-9a-f]{32}\.\w+")
# A folder can be shared with another machine, whose processes cannot be seen from here.
_FOREIGN_SECONDS = 24 * 3600


def owned_name(suffix: str) -> str:
    """A new name, which says that its file belongs to this process."""
    return f".passbench-{_HOST}-{os.getpid()}-{uuid.uuid4().hex}{suffix}"


def scratch_folder() -> tempfile.TemporaryDirectory[str]:
    """A temporary folder that a later process removes, if this one is killed."""
    _sweep_once(tempfile.gettempdir())
    return tempfile.TemporaryDirectory(prefix=owned_name("."), ignore_cleanup_errors=True)


@functools.cache
def _sweep_once(folder: str) -> None:
    remove_leftovers(Path(folder))


def remove_leftovers(folder: Path) -> None:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            with suppress(OSError):
                if not _is_abandoned(entry):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    remove_folder(Path(entry))
                else:
                    Path(entry).unlink()


def remove_folder(folder: Path) -> None:
    """As far as it can be, with any read-only folders in it. Links are not followed."""
    for parent, _, _ in os.walk(folder):
        with suppress(OSError):
            if not os.access(parent, os.W_OK):
                Path(parent).chmod(stat.S_IRWXU)
    shutil.rmtree(folder, ignore_errors=True)


def _is_abandoned(entry: os.DirEntry[str]) -> bool:
    if not (owner := _NAME.fullmatch(entry.name)):
        return False
    if owner[1] == _HOST:
        return not psutil.pid_exists(int(owner[2]))
    return time.time() - entry.stat().st_mtime > _FOREIGN_SECONDS
