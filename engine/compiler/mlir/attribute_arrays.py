"""Reads the elements of an attribute as an array."""

import io
from typing import Any

import numpy as np
from iree.compiler import ir

from passbench.engine.compiler.diagnostics import StepFailed
from passbench.engine.model.arrays import Array

DTYPES: dict[str, Any] = {
    "f16": np.float16,
    "f32": np.float32,
    "f64": np.float64,
    "i1": np.bool_,
    "i8": np.int8,
    "i16": np.int16,
    "i32": np.int32,
    "i64": np.int64,
    "index": np.int64,
}

_RESOURCE_SECTION, _IS_ALIGNED = 5, 0x80


def read_attribute(attribute: Any) -> Array:
    dtype, shape = DTYPES[str(attribute.type.element_type)], attribute.type.shape
    if not isinstance(attribute, ir.DenseElementsAttr):
        return read_resource(attribute, dtype).reshape(shape)
    if dtype is np.bool_:
        return np.array(list(attribute), dtype).reshape(shape)
    return np.frombuffer(memoryview(attribute), dtype).reshape(shape)


def read_resource(attribute: Any, dtype: Any) -> Array:
    """The bindings cannot read one. In bytecode, its data ends the section of resources."""
    holder = ir.Module.create().operation
    holder.attributes["passbench.weights"] = attribute
    holder.write_bytecode(file := io.BytesIO())
    data, count = file.getbuffer(), int(np.prod(attribute.type.shape))
    # After the magic number and the version comes the producer's name, and then the sections.
    place = bytes(data[:256]).index(0, 5) + 1
    while True:
        kind = data[place]
        length, place = _varint(data, place + 1)
        if kind & _IS_ALIGNED:
            alignment, place = _varint(data, place)
            place += -place % alignment
        place += length
        if kind & ~_IS_ALIGNED == _RESOURCE_SECTION:
            if length < count * np.dtype(dtype).itemsize:
                raise StepFailed("The module has weights whose data was left out.")
            return np.frombuffer(data, dtype, count, place - count * np.dtype(dtype).itemsize)


def _varint(data: memoryview, place: int) -> tuple[int, int]:
    """Its first byte has a trailing zero for each byte that follows."""
    size = (data[place] & -data[place]).bit_length()
    return int.from_bytes(data[place : place + size], "little") >> size, place + size
