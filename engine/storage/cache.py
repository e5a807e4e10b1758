"""The on-disk store of IR text, step records, checkpoints and compiled modules.

An entry appears by rename and never changes, so several processes share the folder without locks.
A file is named after the hash of its content, and a value starts with its own. Both are checked
when they are used, which is why no write has to wait for the disk.
"""

import functools
import hashlib
import os
import pickle
import platform
import re
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import platformdirs

from passbench.engine.errors import InputError, unwritable
from passbench.engine.storage import toolchains
from passbench.engine.storage.files import digest_of
from passbench.engine.storage.leftovers import owned_name
from passbench.engine.storage.trimming import IN_USE, count_entry, make_folders, trim_folder

T = TypeVar("T")

_PACKAGES = (
    "iree-base-compiler",
    "onnx",
    "onnx-ir",
    "onnxscript",
    "torch-mlir",
    "torch",
    "transformers",
    "jaxlib",
    "tosa-converter-for-tflite",
)
# By default it takes a quarter of the free disk, within these. A small language model needs 2 GB.
_LEAST_MEGABYTES, _MOST_MEGABYTES = 4 << 10, 40 << 10
_HASH_DIGITS = 32
_HASH = re.compile(f"[0-9a-f]{{{_HASH_DIGITS}}}")
_REMEDY = "PASSBENCH_CACHE_DIR can name another folder."
_MOST_NOTED = 10_000

_Status = tuple[int, int, int, int]
_whole_files: dict[Path, _Status] = {}


@functools.cache
def _installation() -> bytes:
    """Everything outside a request that decides its result: tools, our own code and the host."""
    versions = []
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions.append((package, metadata.version(package)))
    code = max(path.stat().st_mtime_ns for path in Path(__file__).parents[1].rglob("*.py"))
    return repr((versions, code, platform.node(), platform.machine())).encode()


@functools.cache
def _default_megabytes(folder: str) -> int:
    path = Path(folder).absolute()
    free = 0
    with suppress(OSError):
        free = shutil.disk_usage(next(filter(Path.exists, (path, *path.parents)))).free
    return min(max(free // 4 >> 20, _LEAST_MEGABYTES), _MOST_MEGABYTES)


def key_of(*parts: object) -> str:
    """A cache key for values whose `repr` says all about them, and for the IREE in use."""
    return digest_for(toolchains.current(), *parts)


def digest_for(*parts: object) -> str:
    """As `key_of`, for what is the same with any IREE, such as the contents of a file."""
    return _hash_of(_installation(), repr(parts).encode())


def _hash_of(*parts: bytes | memoryview) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return digest.hexdigest()[:_HASH_DIGITS]


def is_whole(path: Path) -> bool:
    """Whether a file is there and, if it is one of a cache's, undamaged. A damaged one goes."""
    if not _HASH.fullmatch(path.stem):
        return path.is_file()
    with suppress(InputError, OSError):
        if digest_of(path).startswith(path.stem):
            return True
        path.unlink()
    return False


def _mark_used(path: Path | str) -> bool:
    # A write sets the time from a coarser clock, so none can leave this one as it is.
    now = time.time_ns()
    with suppress(OSError):
        os.utime(path, ns=(now, now))
        return True
    return False


def _status_of(path: Path) -> _Status | None:
    with suppress(OSError):
        status = path.stat()
        return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
    return None


def note_whole(path: Path) -> None:
    """This file has just been written or checked. It is not read again until it changes."""
    _mark_used(path)
    if len(_whole_files) > _MOST_NOTED:
        _whole_files.clear()
    if status := _status_of(path):
        _whole_files[path] = status


@dataclass(frozen=True)
class Cache:
    folder: Path
    max_bytes: int

    @staticmethod
    def default() -> "Cache":
        folder = os.environ.get("PASSBENCH_CACHE_DIR") or platformdirs.user_cache_dir("passbench")
        megabytes = os.environ.get("PASSBENCH_CACHE_MB") or str(_default_megabytes(folder))
        if not megabytes.isdecimal():
            raise InputError(f"PASSBENCH_CACHE_MB must be a whole number, not '{megabytes}'.")
        return Cache(Path(folder).absolute() / "entries", int(megabytes) << 20)

    def has(self, path: Path) -> bool:
        """Whether this file of the cache is whole. It now counts as recently used."""
        if path.parent != self.folder:
            return False
        noted = _whole_files.get(path)
        if noted is None or noted != _status_of(path):
            # No instance may trim it while it is being read.
            _mark_used(path)
            if not is_whole(path):
                return False
        note_whole(path)
        return True

    def put_file(self, suffix: str, write: Callable[[BinaryIO], object]) -> Path:
        """Store what `write` puts in the file that it is given."""
        with self._drafting() as draft:
            with draft.open("wb") as file:
                write(file)
            path = self.folder / (digest_of(draft)[:_HASH_DIGITS] + suffix)
            if not self.has(path):
                self._publish(draft, path)
        return path

    def put_bytes(self, suffix: str, data: bytes | memoryview) -> Path:
        path = self.folder / (_hash_of(data) + suffix)
        if not self.has(path):
            self._put(path, data)
        return path

    def put_text(self, text: str) -> Path:
        return self.put_bytes(".txt", text.encode())

    def put_value(self, key: str, value: object) -> None:
        data = pickle.dumps(value)
        self._put(self.folder / f"{key}.value", _hash_of(key.encode(), data).encode() + data)

    def value(self, key: str) -> Any:
        """What `put_value` stored, or None if it is missing or damaged."""
        _mark_used(path := self.folder / f"{key}.value")
        try:
            stored = memoryview(path.read_bytes())
        except OSError:
            return None
        digest, data = stored[:_HASH_DIGITS], stored[_HASH_DIGITS:]
        return pickle.loads(data) if digest == _hash_of(key.encode(), data).encode() else None

    def mark_value_used(self, key: str) -> bool:
        """For a value that has been read before. False if it is gone, or the cache is read-only."""
        return _mark_used(f"{self.folder}{os.sep}{key}.value")

    def file(self, key: str) -> Path | None:
        """The file whose path is the value of `key`, if it is whole."""
        path: Path | None = self.value(key)
        return path if path and self.has(path) else None

    def remembered(self, key: str, compute: Callable[[], T]) -> T:
        value: T | None = self.value(key)
        if value is None:
            value = compute()
            self.put_value(key, value)
        return value

    def trim(self, spare_since: float) -> None:
        """Delete the least recently used entries until the store fits its cap.

        Those used after the time `spare_since` stay, and so do those under a `Hold`.
        """
        trim_folder(self.folder, self.max_bytes, spare_since)

    def _put(self, path: Path, data: bytes | memoryview) -> None:
        with self._drafting() as draft:
            draft.write_bytes(data)
            self._publish(draft, path)

    @contextmanager
    def _drafting(self) -> Iterator[Path]:
        draft = self.folder / IN_USE / owned_name(".partial")
        try:
            make_folders(self.folder)
            yield draft
        except OSError as error:
            raise unwritable(f"to the cache in {self.folder.parent}", error, _REMEDY) from error
        finally:
            with suppress(OSError):
                draft.unlink()

    def _publish(self, draft: Path, path: Path) -> None:
        size = draft.stat().st_size
        draft.replace(path)
        count_entry(self.folder, size)
