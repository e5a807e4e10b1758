"""The arguments of a run: generated, or the user's arrays checked against the signature."""

from collections.abc import Mapping

import ml_dtypes  # noqa: F401 (teaches NumPy bfloat16 and the 8-bit floats)
import numpy as np

from passbench.engine.errors import InputError
from passbench.engine.jobs.control import Listener, Note
from passbench.engine.model.model import Entry, Tensor, describe_array
from passbench.engine.runs.arrays import Array

# Sizes for dimensions that are not pinned.
_FIRST_AXIS, _OTHER_AXIS = 1, 32


def dtype_of(tensor: Tensor) -> np.dtype[np.generic] | None:
    try:
        dtype = np.dtype(tensor.dtype) if tensor.shape is not None else None
    except TypeError:
        return None
    return None if dtype is None or dtype.hasobject else dtype


def free_sizes(entry: Entry, dims: Mapping[str, int], batch: int, other: int) -> dict[str, int]:
    """A size for each dimension that is not pinned. The first axis is nearly always the batch."""
    sizes: dict[str, int] = {}
    for tensor in entry.inputs:
        for axis, size in enumerate(tensor.shape or ()):
            if isinstance(size, str) and size not in dims:
                sizes.setdefault(size, other if axis else batch)
    return sizes


def generate_inputs(entry: Entry, dims: Mapping[str, int], emit: Listener) -> list[Array]:
    """Seeded values. Masks are ones, and wide integers of no known range are 0 or 1."""
    random, arrays = np.random.default_rng(0), []
    sizes = {**dims, **free_sizes(entry, dims, _FIRST_AXIS, _OTHER_AXIS)}
    for tensor in entry.inputs:
        dtype = dtype_of(tensor)
        if dtype is None:
            raise InputError(f"Cannot generate the input {tensor.name} of type {tensor}. Give it.")
        shape = [sizes[size] if isinstance(size, str) else size for size in tensor.shape or ()]
        values: Array
        if tensor.initial is not None:
            values = _initial(tensor)
        elif "mask" in tensor.name.lower() or (tensor.scalar and dtype.kind in "iu"):
            values = np.ones(shape)
        elif valid := tensor.valid:
            values = random.integers(valid.start, min(valid.stop, np.iinfo(dtype.name).max), shape)
        elif dtype.kind in "iu" and dtype.itemsize == 1:
            values = random.integers(0, 256, shape)
        elif dtype.kind in "iub":
            values = random.integers(0, 2, shape)
        else:
            values = random.standard_normal(shape)
        arrays.append(np.asarray(values).astype(dtype))
    if chosen := [f"{name}={size}" for name, size in sizes.items() if name not in dims]:
        emit(Note(f"The generated inputs use {', '.join(chosen)}. Pin a dimension to choose."))
    return arrays


def match_inputs(
    entry: Entry, arrays: Mapping[str, Array], dims: Mapping[str, int], emit: Listener
) -> list[Array]:
    """The arrays in the order of the inputs: found by name, or as `arr_0`, `arr_1` and so on.

    State that is not given starts from the model's own value.
    """
    state = {t.name: _initial(t) for t in entry.inputs if t.initial is not None}
    names = [tensor.name for tensor in entry.inputs if tensor.name not in state]
    state |= {name: arrays[name] for name in state if name in arrays}
    arrays = {name: array for name, array in arrays.items() if name not in state}
    positions = [f"arr_{n}" for n in range(min(max(len(names), len(arrays)), len(entry.inputs)))]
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


def _initial(tensor: Tensor) -> Array:
    shape = [size if isinstance(size, int) else -1 for size in tensor.shape or ()]
    return np.frombuffer(tensor.initial or b"", dtype_of(tensor)).reshape(shape)


def _check_shape(tensor: Tensor, array: Array, sizes: dict[str, int]) -> None:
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


def _converted(tensor: Tensor, array: Array, emit: Listener) -> Array:
    dtype = dtype_of(tensor) or array.dtype
    if dtype.name == array.dtype.name:
        return array.astype(dtype, copy=False)
    if array.dtype.kind in "biuf":
        with np.errstate(all="ignore"):
            converted = array.astype(dtype)
        if dtype.kind not in "biu" or np.array_equal(converted, array):
            emit(Note(f"The input {tensor.name} was converted from {array.dtype} to {dtype}."))
            return converted
    raise InputError(
        f"The input {tensor.name} must be {dtype}; these {array.dtype} values are not."
    )
