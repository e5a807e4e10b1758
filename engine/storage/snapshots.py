"""The content of files and folders at one time, to key results by and to notice changes."""

import os
import stat
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from passbench.engine.errors import InputError
from passbench.engine.storage.cache import digest_for
from passbench.engine.storage.files import digest_of

Interrupt = Callable[[], None]
# The name, size, times and inode of a file, or of each file in a folder. Empty if there is none.
Status = tuple[tuple[str, int, int, int, int], ...]

# Some file systems keep times so coarsely that a second write this soon would not show in them.
_COARSE_CLOCK_NS = 2_000_000_000
_digests: dict[Path, tuple[Status, str]] = {}


def status_of(path: str | Path) -> Status:
    """Every write changes it, even one that restores the size and the time of modification."""
    found = []
    for file in _files_at(Path(path)):
        with suppress(OSError, ValueError):
            each = file.stat()
            if stat.S_ISREG(each.st_mode):
                found.append(
                    (file.name, each.st_size, each.st_mtime_ns, each.st_ctime_ns, each.st_ino)
                )
    return tuple(found)


def content_digest(path: str | Path, interrupt: Interrupt = lambda: None) -> str:
    """As `digest_of`, but a file is read again only if its status has changed."""
    file, status = Path(path).absolute(), status_of(path)
    if (known := _digests.get(file)) and known[0] == status:
        return known[1]
    settled = all(time.time_ns() - changed > _COARSE_CLOCK_NS for *_, changed, _ in status)
    digest = digest_of(path, interrupt)
    # Windows gives the time of creation in the place of the time of the last change.
    if settled and sys.platform != "win32":
        _digests[file] = status, digest
    return digest


@dataclass(frozen=True)
class FileState:
    path: str
    status: Status
    digest: str


@dataclass(frozen=True)
class Snapshot:
    """A path that leads nowhere is part of it too, since a file may appear there."""

    files: tuple[FileState, ...] = ()

    @staticmethod
    def of(paths: Iterable[str], interrupt: Interrupt = lambda: None) -> "Snapshot":
        unique = dict.fromkeys(paths)
        return Snapshot(tuple(FileState(p, status_of(p), _digest(p, interrupt)) for p in unique))

    @property
    def digests(self) -> list[str]:
        return [file.digest for file in self.files]

    def touched(self) -> bool:
        """Whether a file may have changed. Nothing is read."""
        return any(status_of(file.path) != file.status for file in self.files)

    def changed(self, interrupt: Interrupt = lambda: None) -> list[str]:
        """The paths that have another content now."""
        return [file.path for file in self.files if _digest(file.path, interrupt) != file.digest]


def _digest(path: str, interrupt: Interrupt) -> str:
    digests = []
    for file in _files_at(Path(path)):
        # It is for the compiler to complain of a file that it needs and cannot read.
        with suppress(InputError, OSError, ValueError):
            if file.is_file():
                digests.append((file.name, content_digest(file, interrupt)))
    return digest_for(digests)


def _files_at(path: Path) -> list[Path]:
    """IREE does not search subfolders. Hidden files are an editor's, or our own unfinished ones."""
    try:
        with os.scandir(path) as entries:
            return sorted(Path(entry) for entry in entries if not entry.name.startswith("."))
    except (OSError, ValueError):
        return [path]
