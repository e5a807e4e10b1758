"""Arrays as IREE's command-line tools take them."""

from pathlib import Path

from passbench.engine.runs.arrays import Array

_ELEMENTS = {"bool": "i1", "bfloat16": "bf16", "complex64": "cf32", "complex128": "cf64"}


def spelled_array(array: Array, file: Path) -> str:
    """Its type, and the name of `file`, to which its bytes are written."""
    file.write_bytes(array.tobytes())
    dtype = array.dtype
    element = _ELEMENTS.get(dtype.name, f"{dtype.kind.replace('u', 'i')}{8 * dtype.itemsize}")
    return f"{''.join(f'{size}x' for size in array.shape)}{element}=@{file}"
