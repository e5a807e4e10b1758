"""Reads and writes NumPy's files."""

import io
import math
import tokenize
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Any

import ml_dtypes
import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from passbench.engine.errors import InputError, unreadable
from passbench.engine.storage.files import replacing
from passbench.engine.storage.limits import ARRAY_BYTES, check_archive, check_file_size

Array = NDArray[Any]

# zipfile raises RuntimeError for a member with a password, and NumPy's header is Python source.
_DAMAGE = (ValueError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error, tokenize.TokenError)
# zipfile unpacks the other methods in one piece, whatever size a member declares.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
# How the header of an `.npy` starts for float8_e5m2 and for raw bytes, and where that part ends.
_E5M2, _RAW_BYTE = b"{'descr': '<f1'", b"{'descr': '|V1'"
_HEADER_START = 25


def load_arrays(paths: Sequence[Path]) -> dict[str, Array]:
    """The arrays of `.npz` files by key, and of `.npy` files by the file's stem."""
    arrays: dict[str, Array] = {}
    for path in paths:
        try:
            arrays |= _arrays_in(path)
        except OSError as error:
            raise unreadable(path, error) from error
        except _DAMAGE as error:
            problem = "is cut off, or is not a .npy or .npz file of plain numbers"
            raise InputError(f"{path.name} {problem}.") from error
    return arrays


def _arrays_in(path: Path) -> dict[str, Array]:
    size = check_file_size(path, ARRAY_BYTES)
    with path.open("rb") as file:
        if file.read(2) != b"PK":
            return {path.stem: _read_array(file, size, path.name)}
    members, arrays = check_archive(path, ARRAY_BYTES), {}
    with zipfile.ZipFile(path) as archive:
        for member in members:
            if member.compress_type not in _METHODS:
                raise InputError(f"{path.name} is packed in a way that NumPy does not write.")
            with archive.open(member) as packed:
                key = member.filename.removesuffix(".npy")
                arrays[key] = _read_array(packed, member.file_size, f"'{key}' in {path.name}")
    return arrays


def _read_array(file: IO[bytes], size: int, name: str) -> Array:
    """NumPy sets aside all that a header promises before it reads any of it."""
    file.seek(0)
    if (start := file.read(_HEADER_START)).endswith(_E5M2):
        # NumPy cannot read back the name that it gives this type.
        renamed = start.removesuffix(_E5M2) + _RAW_BYTE + file.read()
        raw: Array = _read_array(io.BytesIO(renamed), size, name).view(ml_dtypes.float8_e5m2)
        return raw
    file.seek(0)
    oldest = npy.read_magic(file) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if oldest else npy.read_array_header_2_0)(file)
    promised, held = math.prod(shape) * max(dtype.itemsize, 1), size - file.tell()
    if promised > held and not dtype.hasobject:
        raise InputError(
            f"{name} is cut off: its header promises {promised:,} bytes, and it has {held:,}."
        )
    file.seek(0)
    return npy.read_array(file, allow_pickle=False)


def save_arrays(arrays: Mapping[str, Array], path: Path) -> None:
    """Write an `.npz` in order. Types that it cannot name, such as bfloat16, become float32."""
    # np.savez takes the names as keyword arguments, so an output called "file" would break it.
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                is_user_defined = array.dtype.isbuiltin == 2
                np.save(member, array.astype(np.float32) if is_user_defined else array)


def position_names(count: int) -> list[str]:
    """The names that stand for any model's inputs in their order, as `np.savez` gives them."""
    return [f"arr_{n}" for n in range(count)]


def by_position(arrays: Sequence[Array]) -> dict[str, Array]:
    return dict(zip(position_names(len(arrays)), arrays, strict=True))


def widened(array: Array) -> Array:
    """In the widest float type of its kind, in which differences neither wrap nor overflow."""
    return array.astype(np.complex128 if array.dtype.kind == "c" else np.float64)


def distance(first: Array, second: Array) -> Array:
    """By element. It is zero where it is not finite, and for arrays that cannot be compared."""
    if first.shape != second.shape or second.dtype.hasobject:
        return np.zeros(second.shape)
    with np.errstate(all="ignore"):
        return np.asarray(np.nan_to_num(np.abs(widened(first) - widened(second)), posinf=0))
