"""Keeps the cache's folder under its cap, and spares what any instance is still using."""

import os
import time
import weakref
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from passbench.engine.storage.leftovers import owned_name, remove_leftovers

# Inside the cache's folder. It has the holds, the tally, and entries that are being written.
IN_USE = "in-use"
# A file with one byte for each block that the entries take, so that most trims need no listing.
_TALLY = f"{IN_USE}/tally"
_BLOCK_BYTES = 4096
# The room that a trim leaves for the next builds, which then need none.
_SHARE_KEPT = 0.9
# Checkpoints and imports only save time, and no result refers to them.
_DISPENSABLE = ".mlirbc"
# File times come from a coarser clock than time.time().
_CLOCK_SECONDS = 0.05


class Hold:
    """Tells every instance to spare the entries that are used from now on.

    It is an empty file whose time is the start, until `narrow` writes the entries' names in it.
    """

    def __init__(self, folder: Path) -> None:
        self._file = folder / IN_USE / owned_name(".hold")
        # A cache that cannot be written cannot be trimmed either, and may still be read.
        with suppress(OSError):
            make_folders(folder)
            self._file.touch()

    def narrow(self, entries: Iterable[Path], user: object) -> None:
        """Spare only these, and for as long as `user` exists."""
        weakref.finalize(user, self.release)
        with suppress(OSError), self._file.open("a") as file:
            file.write(" ".join(entry.name for entry in entries) + "\n")

    def release(self) -> None:
        with suppress(OSError):
            self._file.unlink()


def make_folders(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    (folder / IN_USE).mkdir(exist_ok=True)


def count_entry(folder: Path, size: int) -> None:
    """Only a trim makes the tally, as only it knows what is there already."""
    with suppress(OSError):
        descriptor = os.open(folder / _TALLY, os.O_WRONLY | os.O_APPEND)
        with os.fdopen(descriptor, "wb") as file:
            file.write(bytes(_blocks(size)))


def trim_folder(folder: Path, max_bytes: int, spare_since: float) -> None:
    remove_leftovers(folder / IN_USE)
    tally, cap = folder / _TALLY, max_bytes // _BLOCK_BYTES
    with suppress(OSError):
        if tally.stat().st_size <= cap:
            return
    with suppress(OSError):
        make_folders(folder)
        tally.touch()
        counted = tally.stat().st_size
        left = _evict(folder, cap, spare_since)
        # Other processes may have added entries meanwhile.
        os.truncate(tally, left + max(tally.stat().st_size - counted, 0))


def _evict(folder: Path, cap: int, spare_since: float) -> int:
    """Returns the blocks that are left."""
    held, since = _holds(folder)
    newest = min(since, spare_since) - _CLOCK_SECONDS
    entries = []
    with os.scandir(folder) as listing:
        for entry in listing:
            with suppress(OSError):
                if entry.is_file():
                    status = entry.stat()
                    entries.append((status.st_mtime, _blocks(status.st_size), entry.name))
    total = sum(blocks for _, blocks, _ in entries)
    for used, blocks, name in sorted(entries) if total > cap else ():
        if total <= cap * _SHARE_KEPT:
            break
        if name not in held and (used < newest or name.endswith(_DISPENSABLE)):
            with suppress(OSError):
                if (folder / name).stat().st_mtime == used:
                    (folder / name).unlink()
                    total -= blocks
    return total


def _holds(folder: Path) -> tuple[set[str], float]:
    """The names that are held, and the start of the oldest build that still runs."""
    held: set[str] = set()
    since = time.time()
    for file in (folder / IN_USE).glob("*.hold"):
        with suppress(OSError):
            started, names = file.stat().st_mtime, file.read_text(errors="replace")
            held.update(names.split())
            since = since if names else min(since, started)
    return held, since


def _blocks(size: int) -> int:
    return size // _BLOCK_BYTES + 1
