"""The on-disk store of IR text, step records, checkpoints and compiled modules.

Entries never change once written, so several processes can share the folder without locks.
"""

import functools
import hashlib
import os
import pickle
import platform
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import platformdirs

from passbench.engine.errors import InputError
from passbench.engine.files import replacing

T = TypeVar("T")

_PACKAGES = (
    "iree-base-compiler",
    "onnx",
    "onnx-ir",
    "onnxscript",
    "torch-mlir",
    "torch",
    "jaxlib",
    "tosa-converter-for-tflite",
)
_DEFAULT_MEGABYTES = 4096


@functools.cache
def _installation() -> str:
    """Everything outside a request that decides its result: tools, our own code and the host."""
    versions = []
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions.append((package, metadata.version(package)))
    code = max(path.stat().st_mtime_ns for path in Path(__file__).parent.rglob("*.py"))
    return repr((versions, code, platform.node(), platform.machine()))


def key_of(*parts: object) -> str:
    """A cache key for values whose `repr` says all about them."""
    return hashlib.sha256(repr((_installation(), parts)).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Cache:
    folder: Path
    max_bytes: int

    @staticmethod
    def default() -> "Cache":
        folder = os.environ.get("PASSBENCH_CACHE_DIR") or platformdirs.user_cache_dir("passbench")
        megabytes = os.environ.get("PASSBENCH_CACHE_MB", str(_DEFAULT_MEGABYTES))
        if not megabytes.isdecimal():
            raise InputError(f"PASSBENCH_CACHE_MB must be a whole number, not '{megabytes}'.")
        return Cache(Path(folder).absolute() / "entries", int(megabytes) << 20)

    def find(self, name: str) -> Path | None:
        """The entry's file, which now counts as recently used, or None."""
        path = self.folder / name
        try:
            os.utime(path)
        except OSError:
            return None
        return path

    def writing(self, name: str) -> AbstractContextManager[BinaryIO]:
        # If the folder cannot be made, the write fails and names it.
        with suppress(OSError):
            self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        return replacing(self.folder / name, durable=False)

    def put_text(self, text: str) -> Path:
        """Store `text` once, under the hash of its content."""
        data = text.encode()
        name = hashlib.sha256(data).hexdigest()[:32] + ".txt"
        if self.find(name) is None:
            with self.writing(name) as file:
                file.write(data)
        return self.folder / name

    def put_value(self, key: str, value: object) -> None:
        with self.writing(f"{key}.value") as file:
            pickle.dump(value, file)

    def value(self, key: str) -> Any:
        """What `put_value` stored, or None if it is missing or damaged."""
        path = self.find(f"{key}.value")
        try:
            return pickle.loads(path.read_bytes()) if path else None
        except Exception:  # A damaged pickle can raise nearly anything.
            return None

    def remembered(self, key: str, compute: Callable[[], T]) -> T:
        value: T | None = self.value(key)
        if value is None:
            value = compute()
            self.put_value(key, value)
        return value

    def trim(self, spare_since: float) -> None:
        """Delete the least recently used entries until the store fits its cap.

        Entries used after the time `spare_since` stay, as the caller still refers to them.
        """
        entries = []
        for path in self.folder.glob("*"):
            with suppress(OSError):
                status = path.stat()
                entries.append((status.st_mtime, status.st_size, path))
        excess = sum(size for _, size, _ in entries) - self.max_bytes
        # File times come from a coarser clock than time.time().
        newest = min(spare_since, time.time()) - 0.05
        for used, size, path in sorted(entries):
            if excess <= 0 or used >= newest:
                break
            with suppress(OSError):
                path.unlink()
            excess -= size
