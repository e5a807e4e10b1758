"""Files that last only as long as their process. If it is killed, another one removes them."""

import os
import platform
import re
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


def remove_leftovers(folder: Path) -> None:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            with suppress(OSError):
                if _is_abandoned(entry):
                    Path(entry).unlink()


def _is_abandoned(entry: os.DirEntry[str]) -> bool:
    if not (owner := _NAME.fullmatch(entry.name)):
        return False
    if owner[1] == _HOST:
        return not psutil.pid_exists(int(owner[2]))
    return time.time() - entry.stat().st_mtime > _FOREIGN_SECONDS
