"""Writes several files to a folder, so that a kill leaves all the old ones or all the new."""

import ctypes
import errno
import os
import shutil
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

from passbench.engine.errors import StorageError, unwritable
from passbench.engine.storage.files import make_folder
from passbench.engine.storage.leftovers import owned_name, remove_folder, remove_leftovers

# A folder with more than this in it, such as a home folder, is no export's own to swap.
_MOST_ENTRIES = 2000
_AT_FDCWD, _EXCHANGE = -100, 2


@contextmanager
def replacing_files(folder: Path, earlier: Collection[str], index: str) -> Iterator[Path]:
    """Yield an empty folder, whose files go to `folder` once the block ends without an error.

    The files named in `earlier` go, and all others stay. `index` is the file that lists the rest.
    """
    target = Path(os.path.realpath(folder))
    make_folder(folder if os.path.lexists(folder) else folder.parent)
    remove_leftovers(target)
    remove_leftovers(target.parent)
    exists = target.is_dir()
    draft = (target if exists else target.parent) / owned_name(".partial")
    try:
        draft.mkdir()
        # It was made inside to prove that the folder can be written. Only a mount point, or a
        # parent that is read-only, keeps it there.
        with suppress(OSError):
            draft = draft.rename(target.parent / draft.name)
        yield draft
        for file in draft.iterdir():
            _prepare(file, folder / file.name)
        if exists:
            _publish(draft, target, earlier, index)
        else:
            draft.rename(target)
    except StorageError as error:
        raise StorageError(str(error).replace(str(draft), str(folder))) from error
    except OSError as error:
        raise unwritable(folder / index, error) from error
    finally:
        remove_folder(draft)


def _prepare(file: Path, old: Path) -> None:
    if old.is_dir():
        raise StorageError(f"Cannot write {old}: it is a folder.")
    with file.open("rb+") as written:
        os.fsync(written.fileno())
    if old.exists():
        shutil.copymode(old, file)


def _publish(draft: Path, folder: Path, earlier: Collection[str], index: str) -> None:
    """Where no stand-in can be had, a kill leaves part of one set of files, without its index."""
    new = sorted((file.name for file in draft.iterdir()), key=lambda name: name == index)
    old = [name for name in dict.fromkeys((index, *new, *earlier)) if not (folder / name).is_dir()]
    with _behind_a_stand_in(folder, draft, old) as hidden:
        for name in old:
            (hidden / name).unlink(missing_ok=True)
        for name in new:
            (draft / name).replace(hidden / name)


@contextmanager
def _behind_a_stand_in(folder: Path, draft: Path, old: Collection[str]) -> Iterator[Path]:
    """Yield where the folder is while a finished copy, made of hard links, has its name.

    The folder itself comes back afterwards, since a shell or a file manager may be in it.
    """
    other = folder.parent / owned_name(".partial")
    try:
        try:
            linked = _make_stand_in(other, folder, draft, old)
            _exchange(other, folder)
        except OSError:
            linked = None
        if linked is None:
            yield folder
            return
        # After an error here the stand-in stays, as it does after a kill.
        yield other
        _exchange(other, folder)
        for file in _entries(other):
            if _is_file_or_link(file) and file.lstat().st_ino not in linked:
                # Another program saved it in the moment between the two exchanges.
                (folder / file.relative_to(other)).parent.mkdir(parents=True, exist_ok=True)
                file.replace(folder / file.relative_to(other))
    finally:
        remove_folder(other)


def _make_stand_in(copy: Path, folder: Path, draft: Path, old: Collection[str]) -> set[int]:
    """Returns the inodes in it."""
    if draft.parent == folder or next(islice(_entries(folder), _MOST_ENTRIES, None), None):
        raise OSError(errno.ENOTSUP, "The folder cannot be swapped")
    shutil.copytree(
        folder,
        copy,
        symlinks=True,
        ignore=lambda parent, _: old if Path(parent) == folder else (),
        copy_function=os.link,
    )
    for file in draft.iterdir():
        os.link(file, copy / file.name)
    return {file.lstat().st_ino for file in _entries(copy)}


def _entries(folder: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder):
        yield from (Path(parent, name) for name in (*folders, *files))


def _is_file_or_link(path: Path) -> bool:
    return path.is_symlink() or not path.is_dir()


def _exchange(one: Path, other: Path) -> None:
    """Swap two names in one step, which Python has no function for."""
    first, second = os.fsencode(one), os.fsencode(other)
    library = None if sys.platform == "win32" else ctypes.CDLL(None, use_errno=True)
    if rename := getattr(library, "renameat2", None):
        failed = rename(_AT_FDCWD, first, _AT_FDCWD, second, _EXCHANGE)
    elif rename := getattr(library, "renamex_np", None):
        failed = rename(first, second, _EXCHANGE)
    else:
        raise OSError(errno.ENOTSUP, "This system cannot swap folders")
    if failed:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
