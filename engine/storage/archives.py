"""IREE's `.irpa` archives of weights, as files of the cache.

Few builds need IREE's runtime, which takes a while to load. So each function imports it.
"""

import errno
import importlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any, BinaryIO

from passbench.engine.storage.cache import Cache


def new_index() -> Any:
    return _runtime().ParameterIndex()


def file_handle(file: IO[bytes]) -> Any:
    return _runtime().FileHandle.wrap_fd(file.fileno())


def extents_in(archive: Path) -> dict[str, tuple[int, int]]:
    """By key, the offset and the length."""
    (index := new_index()).load(str(archive), format="irpa")
    return {key: (entry.file_storage[1], entry.length) for key, entry in index.items()}


def save_arrays_as_archive(arrays: Mapping[str, Any]) -> Path:
    """Each is an array of bytes."""
    index = new_index()
    for key, data in arrays.items():
        index.add_buffer(key, data)
    return save_archive(index)


def save_archive(index: Any) -> Path:
    def write(file: BinaryIO) -> None:
        try:
            index.create_archive_file(file.name)
        except RuntimeError as error:
            if "out of disk space" in str(error):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)) from error
            raise

    return Cache.default().put_file(".irpa", write)


def _runtime() -> Any:
    return importlib.import_module("iree.runtime")
