"""Arrays as IREE's command-line tools take them."""

import os
from pathlib import Path

import numpy as np

from passbench.engine.runs.arrays import Array

_ELEMENTS = {"bool": "i1", "bfloat16": "bf16", "complex64": "cf32", "complex128": "cf64"}


def spelled_array(array: Array, file: Path) -> str:
    """Its type, and the name of `file`, to which its bytes are written."""
    file.write_bytes(array.tobytes())
    dtype = array.dtype
    element = _ELEMENTS.get(dtype.name, f"{dtype.kind.replace('u', 'i')}{8 * dtype.itemsize}")
    return f"{''.join(f'{size}x' for size in array.shape)}{element}=@{file}"


def spelled_argument(argument: Array | int | float, folder: Path, stem: str) -> str:
    """For a command that runs in `folder`, where the caller saves the array as `stem`.npy."""
    if not isinstance(argument, np.ndarray):
        return str(argument + 0)
    if argument.dtype.kind == "f":
        return f"@{stem}.npy"
    # IREE's reader of .npy files knows few types, and gives integers a sign.
    return spelled_array(argument, folder / f"{stem}.bin").replace(f"{folder}{os.sep}", "")
