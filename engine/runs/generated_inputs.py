"""Seeded inputs for a function."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from passbench.engine.errors import InputError
from passbench.engine.jobs.control import Listener, Note
from passbench.engine.model.arrays import Array
from passbench.engine.model.model import Entry, TensorSpec, describe_array
from passbench.engine.model.values import Domain, precision_of
from passbench.engine.runs.allowed_sizes import nearest_allowed
from passbench.engine.runs.inputs import dtype_of, initial_value
from passbench.engine.storage.limits import ARRAY_BYTES, check_size

# Sizes for dimensions that are not pinned.
_FIRST_AXIS, _OTHER_AXIS = 1, 32


@dataclass(frozen=True)
class Distribution:
    """With no `bounds`, floats are normal, and wide integers of no known domain are 0 or 1.

    With `padding`, each row of a mask ends in zeros. With `far_indices`, indices are also negative
    or past the end, where their ops allow that. With `full_range`, integers of 16 bits take any
    value. `float_bounds` are bounds for the floats alone.
    """

    bounds: tuple[float, float] | None = None
    padding: bool = False
    far_indices: bool = False
    full_range: bool = False
    float_bounds: tuple[float, float] | None = None


def free_sizes(entry: Entry, dims: Mapping[str, int], batch: int, other: int) -> dict[str, int]:
    """A size for each dimension that is not pinned. The first axis is nearly always the batch."""
    sizes: dict[str, int] = {}
    for tensor in entry.inputs:
        for axis, size in enumerate(tensor.shape or ()):
            if isinstance(size, str) and size not in dims:
                sizes.setdefault(size, other if axis else batch)
    return sizes


def default_sizes(entry: Entry, dims: Mapping[str, int]) -> dict[str, int]:
    """Those of generated inputs, with the pinned ones."""
    return {**dims, **nearest_allowed(entry, free_sizes(entry, dims, _FIRST_AXIS, _OTHER_AXIS))}


def generate_inputs(
    entry: Entry,
    dims: Mapping[str, int],
    emit: Listener,
    distribution: Distribution = Distribution(),
) -> list[Array]:
    random = np.random.default_rng(0)
    sizes = default_sizes(entry, dims)
    arrays = [_generated(tensor, sizes, distribution, random) for tensor in entry.inputs]
    if chosen := [f"{name}={size}" for name, size in sizes.items() if name not in dims]:
        emit(Note(f"The generated inputs use {', '.join(chosen)}. Pin a dimension to choose."))
    return arrays


def _generated(
    tensor: TensorSpec,
    sizes: Mapping[str, int],
    distribution: Distribution,
    random: np.random.Generator,
) -> Array:
    dtype = dtype_of(tensor)
    if dtype is None:
        raise InputError(f"Cannot generate the input {tensor.name} of type {tensor}. Give it.")
    shape = tuple(sizes[size] if isinstance(size, str) else size for size in tensor.shape or ())
    subject = f"The input {tensor.name}, as {describe_array(dtype, shape)}, would take"
    check_size(subject, math.prod(shape) * dtype.itemsize, ARRAY_BYTES)
    values: Array
    if tensor.initial is not None:
        values = initial_value(tensor)
    elif tensor.scalar and dtype.kind in "iu":
        values = np.ones(shape)
    elif "mask" in tensor.name.lower():
        values = _padded(shape, random) if distribution.padding else np.ones(shape)
    elif tensor.domain and dtype.kind in "iu":
        values = _indices(tensor.domain, shape, sizes, dtype, distribution.far_indices, random)
    elif dtype.kind in "iu" and dtype.itemsize == 1:
        values = random.integers(0, 256, shape)
    elif dtype.kind in "iu" and dtype.itemsize == 2 and distribution.full_range:
        values = random.integers(0, 2**16, shape)
    elif distribution.float_bounds and precision_of(dtype.name):
        values = random.uniform(*distribution.float_bounds, shape)
    elif distribution.bounds and dtype.kind != "b":
        low, high = distribution.bounds
        values = random.uniform(max(low, 0) if dtype.kind == "u" else low, high, shape)
    elif dtype.kind in "iub":
        values = random.integers(0, 2, shape)
    else:
        values = random.standard_normal(shape)
    if dtype.kind == "c" and tensor.initial is None:
        values = values + 1j * random.standard_normal(shape)
    return np.asarray(values).astype(dtype)


def _padded(shape: tuple[int, ...], random: np.random.Generator) -> Array:
    """Ones and then zeros along the last axis that has room for both."""
    axis = max((n for n, size in enumerate(shape) if size > 1), default=None)
    if axis is None:
        return np.ones(shape)
    length = shape[axis]
    kept = random.integers(length // 2, length, (*shape[:axis], 1))
    return np.reshape(np.arange(length) < kept, shape)


def _indices(
    domain: Domain,
    shape: tuple[int, ...],
    sizes: Mapping[str, int],
    dtype: np.dtype[np.generic],
    far: bool,
    random: np.random.Generator,
) -> Array:
    """The first and the last are among them. None repeats unless all do, as in a scatter."""
    largest = int(np.iinfo(dtype.name).max)
    stop = min(largest, *(sizes.get(n, 1) if isinstance(n, str) else n for n in domain.stops))
    start, last, count = domain.start, max(stop - 1, domain.start), math.prod(shape)
    inner = max(last - start - 1, 0)
    between = start + 1 + random.choice(inner, min(inner, count), replace=False)
    values = np.resize(np.concatenate(([last, start], between)), count)
    if far and domain.wraps and dtype.kind == "i":
        values[::2] -= stop
    if far and domain.clamps:
        values[-1:] = min(stop + 3, largest)
    return np.reshape(random.permutation(values), shape)
