"""Reads of whole files, and writes that either complete or leave the old file whole."""

import csv
import hashlib
import io
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from passbench.engine.errors import InputError, StorageError, unreadable, unwritable
from passbench.engine.storage.leftovers import owned_name, remove_leftovers
from passbench.engine.storage.limits import MODEL_BYTES, SETTINGS_BYTES, check_file_size

_LFS_POINTER_BYTES = 1024

_PIECE_BYTES = 1 << 20
_NEARLY_FULL_BYTES = 16 << 20
# What a spreadsheet takes for the start of a formula. East Asian ones take the wide signs too.
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_NUMBER = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")


@contextmanager
def replacing(path: Path, first: Callable[[], None] = lambda: None) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` once the block has ended without an error.

    It waits for the disk, so that a power cut cannot leave an empty file. `first` is called when
    nothing is left to do but the rename.
    """
    target = Path(os.path.realpath(path))
    partial = target.parent / owned_name(".partial")
    remove_leftovers(target.parent)
    try:
        if target.exists() and not target.is_file():
            # A rename would put a plain file in the place of a device such as /dev/null.
            with target.open("wb") as file:
                yield file
            first()
            return
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, partial)
        first()
        partial.replace(target)
    except OSError as error:
        raise unwritable(path, error) from error
    finally:
        with suppress(OSError):
            partial.unlink()


def write_file(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise StorageError(f"Cannot make the folder {folder}: {error.strerror}.") from error


def blame_full_temporary_folder() -> None:
    """Call it after a failure. IREE and its linker do not say so when they run out of room."""
    folder = tempfile.gettempdir()
    if shutil.disk_usage(folder).free < _NEARLY_FULL_BYTES:
        raise StorageError(
            f"Cannot write to the temporary folder {folder}: its disk is full. "
            "TMPDIR can name another folder."
        )


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    text = io.StringIO()
    csv.writer(text).writerows(map(_cell, row) for row in (header, *rows))
    write_file(path, text.getvalue().encode())


def _cell(value: object) -> str:
    """A name from a model must not run as a formula. An apostrophe before it keeps it text."""
    text = "" if value is None else str(value)
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def read_bytes(path: Path, limit: int) -> bytes:
    check_file_size(path, limit)
    try:
        return path.read_bytes()
    except OSError as error:
        raise unreadable(path, error) from error


def read_text(path: Path, limit: int = SETTINGS_BYTES) -> str:
    check_file_size(path, limit)
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise unreadable(path, error) from error
    except UnicodeDecodeError as error:
        message = f"{path.name} is not UTF-8 text (byte {error.start}). Save it as UTF-8."
        raise InputError(message) from error


def digest_of(path: str | Path, interrupt: Callable[[], None] = lambda: None) -> str:
    """The file's SHA-256, in hexadecimal. `interrupt` is called along the way, and may raise."""
    check_file_size(Path(path), MODEL_BYTES)
    digest = hashlib.sha256()
    try:
        with Path(path).open("rb") as file:
            while piece := file.read(_PIECE_BYTES):
                digest.update(piece)
                interrupt()
    except OSError as error:
        raise unreadable(path, error) from error
    return digest.hexdigest()


def refuse_lfs_pointer(path: Path, subject: str) -> None:
    """A clone without Git LFS has a short text in a file's place. `subject` goes before "is"."""
    is_short = check_file_size(path, MODEL_BYTES) < _LFS_POINTER_BYTES
    if is_short and read_bytes(path, _LFS_POINTER_BYTES).startswith(b"version https://git-lfs"):
        raise InputError(
            f"{subject} is a Git LFS pointer. Fetch the real file with 'git lfs pull'."
        )
