"""The user's arrays, checked against a function's signature."""

from collections.abc import Mapping

import ml_dtypes  # noqa: F401 (teaches NumPy bfloat16 and the 8-bit floats)
import numpy as np

from passbench.engine.errors import InputError
from passbench.engine.jobs.control import Listener, Note
from passbench.engine.model.arrays import Array, position_names
from passbench.engine.model.model import Entry, TensorSpec, describe_array


def dtype_of(tensor: TensorSpec) -> np.dtype[np.generic] | None:
    try:
        dtype = np.dtype(tensor.dtype) if tensor.shape is not None else None
    except TypeError:
        return None
    return None if dtype is None or dtype.hasobject else dtype


def match_inputs(
    entry: Entry, arrays: Mapping[str, Array], dims: Mapping[str, int], emit: Listener
) -> list[Array]:
    """The arrays in the order of the inputs: found by name, or as `arr_0`, `arr_1` and so on.

    State that is not given starts from the model's own value.
    """
    state = {t.name: initial_value(t) for t in entry.inputs if t.initial is not None}
    names = [tensor.name for tensor in entry.inputs if tensor.name not in state]
    state |= {name: arrays[name] for name in state if name in arrays}
    arrays = {name: array for name, array in arrays.items() if name not in state}
    positions = position_names(min(max(len(names), len(arrays)), len(entry.inputs)))
    if all(name in arrays for name in names):
        keys = names
    elif arrays.keys() == set(positions):
        keys = positions
    elif len(arrays) == len(names) == 1:
        keys = list(arrays)
    else:
        raise InputError(
            f"{entry.name} takes {', '.join(names)}, and the inputs hold "
            f"{', '.join(arrays) or 'nothing'}. Name each array after its input, or arr_0, arr_1..."
        )
    sizes = dict(dims)
    filled = names if len(keys) == len(names) else [tensor.name for tensor in entry.inputs]
    given = dict(zip(filled, keys, strict=False))
    matched = [
        np.asarray(arrays[given[t.name]] if t.name in given else state[t.name])
        for t in entry.inputs
    ]
    for tensor, array in zip(entry.inputs, matched, strict=True):
        _check_shape(tensor, array, sizes)
    return [_converted(t, array, emit) for t, array in zip(entry.inputs, matched, strict=True)]


def initial_value(tensor: TensorSpec) -> Array:
    shape = [size if isinstance(size, int) else -1 for size in tensor.shape or ()]
    return np.frombuffer(tensor.initial or b"", dtype_of(tensor)).reshape(shape)


def _check_shape(tensor: TensorSpec, array: Array, sizes: dict[str, int]) -> None:
    if tensor.shape is None:
        return
    wanted = tensor.shape
    if array.ndim == len(wanted):
        pairs = zip(wanted, array.shape, strict=True)
        wanted = tuple(sizes.setdefault(n, got) if isinstance(n, str) else n for n, got in pairs)
    if wanted != array.shape:
        raise InputError(
            f"The input {tensor.name} must be {describe_array(tensor.dtype, wanted)}, "
            f"not {describe_array(array.dtype, array.shape)}."
        )


def _converted(tensor: TensorSpec, array: Array, emit: Listener) -> Array:
    dtype = dtype_of(tensor) or array.dtype
    if dtype.name == array.dtype.name:
        return array.astype(dtype, copy=False)
    if _holds_bits_of(array, dtype):
        if array.dtype.kind != "V":
            emit(Note(f"The {array.dtype} input {tensor.name} was read as the bits of {dtype}."))
        return array.astype(array.dtype.newbyteorder("="), copy=False).view(dtype)
    if array.dtype.kind == "V" and not _is_from_ml_dtypes(array.dtype):
        raise InputError(
            f"The input {tensor.name} must be {dtype}, and this array holds raw values of "
            f"{8 * array.itemsize} bits. Convert it before you save it."
        )
    if array.dtype.kind in "biuf" or _is_from_ml_dtypes(array.dtype):
        with np.errstate(all="ignore"):
            converted = array.astype(dtype)
        if dtype.kind not in "biu" or np.array_equal(converted, array):
            emit(Note(f"The input {tensor.name} was converted from {array.dtype} to {dtype}."))
            return converted
    raise InputError(
        f"The input {tensor.name} must be {dtype}; these {array.dtype} values are not."
    )


def _holds_bits_of(array: Array, dtype: np.dtype[np.generic]) -> bool:
    """`np.save` writes bfloat16 and the like as raw bytes, and people save them as integers."""
    if not _is_from_ml_dtypes(dtype) or _is_from_ml_dtypes(array.dtype):
        return False
    kinds = "Viu" if "float" in dtype.name else "V"
    return array.dtype.kind in kinds and array.itemsize == dtype.itemsize


def _is_from_ml_dtypes(dtype: np.dtype[np.generic]) -> bool:
    return dtype.type.__module__.startswith("ml_dtypes")
