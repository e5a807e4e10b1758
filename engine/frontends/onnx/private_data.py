"""Finds and removes what an ONNX model tells of its author and of what it has learned."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import onnx

from passbench.engine.compiler.random_arrays import MOST_PLAIN_NUMBERS, random_like

# Exporters leave stack traces and lines of source code in these, on any part of a model.
_NOTES = ("doc_string", "metadata_props")
_CLASSICAL_ML = "ai.onnx.ml"


def remove_notes(model: onnx.ModelProto) -> None:
    for part in _parts_of(model):
        for name in _NOTES:
            if name in part.DESCRIPTOR.fields_by_name:
                part.ClearField(name)


def count_weights(model: onnx.ModelProto) -> int:
    in_tensors = sum(math.prod(tensor.dims) for tensor in _learned_tensors(model))
    return in_tensors + sum(map(len, _learned_lists(model)))


def replace_weights(model: onnx.ModelProto) -> None:
    for number, tensor in enumerate(_learned_tensors(model)):
        array = random_like(onnx.numpy_helper.to_array(tensor), tensor.name or str(number))
        tensor.CopyFrom(onnx.numpy_helper.from_array(array, tensor.name))
    for number, values in enumerate(_learned_lists(model)):
        if isinstance(values[0], bytes):
            values[:] = [f"text{place}".encode() for place in range(len(values))]
        else:
            values[:] = random_like(np.array(values), str(number)).tolist()


def _parts_of(message: Any) -> Iterator[Any]:
    """It, and each message inside it at any depth."""
    yield message
    for field in (each for each in message.DESCRIPTOR.fields if each.message_type):
        value = getattr(message, field.name)
        if not hasattr(value, "DESCRIPTOR"):
            yield from (part for inner in value for part in _parts_of(inner))
        elif message.HasField(field.name):
            yield from _parts_of(value)


def _learned_tensors(model: onnx.ModelProto) -> list[onnx.TensorProto]:
    return [x for x in _parts_of(model) if isinstance(x, onnx.TensorProto) and _is_learned(x)]


def _is_learned(tensor: onnx.TensorProto) -> bool:
    """Shapes, axes and single numbers say what the model does, and not what it has learned."""
    dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type)
    may_be_shape = dtype.kind == "b" or (dtype.kind in "iu" and dtype.itemsize > 1)
    return math.prod(tensor.dims) > (MOST_PLAIN_NUMBERS if may_be_shape else 1)


def _learned_lists(model: onnx.ModelProto) -> list[Any]:
    """Trees, linear models and vocabularies have theirs in attributes, and so may a Constant."""
    found = []
    for node in (part for part in _parts_of(model) if isinstance(part, onnx.NodeProto)):
        for attribute in node.attribute:
            if node.domain == _CLASSICAL_ML or node.op_type in ("Constant", "TfIdfVectorizer"):
                found.append(attribute.floats)
            if attribute.name.endswith(("_strings", "_vocabulary", "stopwords")):
                found.append(attribute.strings)
    return [values for values in found if len(values) > 1]
