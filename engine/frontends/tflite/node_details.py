"""The options and the weights of a `.tflite` file's operators. For workers."""

import re
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from passbench.engine.frontends.tflite.flatbuffer import (
    constant_array,
    dtype_of,
    is_quantized,
    names_in,
    shape_of,
    text_of,
)
from passbench.engine.model.arrays import Array
from passbench.engine.model.weights import Weight, WeightReader, as_text

_ENUMERATIONS = {
    "padding": names_in(schema.Padding),
    "fusedActivationFunction": names_in(schema.ActivationFunctionType),
    "weightsFormat": names_in(schema.FullyConnectedOptionsWeightsFormat),
    **dict.fromkeys(
        ("outputType", "outType", "inDataType", "outDataType", "quantizedBiasType"),
        names_in(schema.TensorType),
    ),
}


def attributes_of(operator: Any, result: Any) -> tuple[tuple[str, str], ...]:
    """Its options as the schema names them, and how its first result is quantized."""
    found = []
    for options in filter(None, (operator.builtinOptions, operator.builtinOptions2)):
        for field, value in vars(options).items():
            if isinstance(value, np.ndarray):
                found.append((field, value.tolist()))
            elif isinstance(value, int) and field in _ENUMERATIONS:
                found.append((field, _ENUMERATIONS[field].get(value, value)))
            elif value is not None:
                found.append((field, value))
    if result and is_quantized(result):
        given = result.quantization
        for field, numbers in (("resultScale", given.scale), ("resultZeroPoint", given.zeroPoint)):
            found += [] if numbers is None else [(field, np.asarray(numbers).tolist())]
    return tuple((re.sub("([A-Z])", r"_\1", name).lower(), as_text(value)) for name, value in found)


def weight_of(model: Any, tensor: Any, reader: WeightReader) -> Weight | None:
    """None if the tensor is no constant. The figures of a quantized one are of its integers."""
    data = model.buffers[tensor.buffer].data
    if data is None or not len(data):
        return None

    def read() -> Array | None:
        try:
            return constant_array(data, tensor)
        except (TypeError, ValueError):
            return None

    return reader.describe(text_of(tensor.name), dtype_of(tensor), shape_of(tensor), read)
