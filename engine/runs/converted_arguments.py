"""Gives a run's arguments the types of a build that demotes or promotes them."""

from collections.abc import Sequence

import numpy as np

from passbench.engine.errors import InputError
from passbench.engine.model.arrays import Array
from passbench.engine.model.model import Entry
from passbench.engine.pipeline.conversions import argument_types
from passbench.engine.pipeline.steps import Pipeline


def converted_arguments(pipeline: Pipeline, entry: Entry, arrays: Sequence[Array]) -> list[Array]:
    """Raises InputError for a value that is outside the range of its new type."""
    types = argument_types(pipeline)
    return [
        _converted(tensor.name, array, types[array.dtype.name])
        if array.dtype.name in types
        else array
        for tensor, array in zip(entry.inputs, arrays, strict=True)
    ]


def _converted(name: str, array: Array, dtype: str) -> Array:
    with np.errstate(over="ignore"):
        converted = array.astype(dtype)
    if array.dtype.kind in "iu":
        out_of_range = converted != array
    else:
        out_of_range = np.isinf(converted) & np.isfinite(array)
    if out_of_range.any():
        raise InputError(
            f"The input {name} holds {array[out_of_range][0]}, which does not fit in {dtype}. "
            f"This build's flags demote {array.dtype} to that."
        )
    return converted
