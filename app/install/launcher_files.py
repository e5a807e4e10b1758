"""Writes and removes the files that make up a launcher."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from passbench.engine.errors import InputError
from passbench.engine.storage.files import make_folder, write_file


def write_all(contents: Mapping[Path, bytes]) -> list[Path]:
    for file, data in contents.items():
        make_folder(file.parent)
        write_file(file, data)
    return list(contents)


def remove_all(files: Iterable[Path]) -> list[Path]:
    """Returns those that were there."""
    present = [file for file in files if file.exists()]
    for file in present:
        try:
            file.unlink()
        except OSError as error:
            raise InputError(f"Cannot remove {file}: {error.strerror}.") from error
    return present
