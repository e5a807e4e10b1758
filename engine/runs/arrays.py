"""Reads and writes NumPy's files."""

import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from passbench.engine.errors import InputError
from passbench.engine.files import replacing

Array = NDArray[Any]


def load_arrays(paths: Sequence[Path]) -> dict[str, Array]:
    """The arrays of `.npz` files by key, and of `.npy` files by the file's stem."""
    arrays: dict[str, Array] = {}
    for path in paths:
        try:
            with path.open("rb") as file:
                loaded = np.load(file, allow_pickle=False)
                arrays |= {path.stem: loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
        except (ValueError, EOFError, zipfile.BadZipFile) as error:
            problem = "is cut off, or is not a .npy or .npz file of plain numbers"
            raise InputError(f"{path.name} {problem}.") from error
    return arrays


def save_arrays(arrays: Mapping[str, Array], path: Path) -> None:
    """Write an `.npz` in order. Types that it cannot name, such as bfloat16, become float32."""
    # np.savez takes the names as keyword arguments, so an output called "file" would break it.
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array if array.dtype.isbuiltin != 2 else array.astype(np.float32))
