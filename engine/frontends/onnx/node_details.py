"""The attributes and the weights of an ONNX graph's nodes. For workers."""

from collections.abc import Iterable
from functools import partial

import numpy as np
import onnx

from passbench.engine.frontends.onnx.program import OnnxProgram
from passbench.engine.model.arrays import Array
from passbench.engine.model.model import describe_array
from passbench.engine.model.weights import Weight, WeightReader, as_text

_NUMBERS = {"value_int": "int64", "value_float": "float32"}


def attributes_of(node: onnx.NodeProto) -> tuple[tuple[str, str], ...]:
    return tuple((attribute.name, _value_of(attribute)) for attribute in node.attribute)


class GraphWeights:
    """Its initializers, and the tensors of its Constant nodes. Each is read once."""

    def __init__(self, program: OnnxProgram, graph: onnx.GraphProto) -> None:
        self._program = program
        self._reader = WeightReader()
        self._tensors = {tensor.name: tensor for tensor in graph.initializer}
        self._known: dict[str, Weight] = {}
        for node in graph.node:
            if node.output and node.output[0] not in self._tensors:
                self._note(node)

    def among(self, operands: Iterable[str]) -> tuple[Weight, ...]:
        return tuple(self._weight(x) for x in dict.fromkeys(operands) if x in self._tensors)

    def _note(self, node: onnx.NodeProto) -> None:
        """An exporter hands a weight that several nodes share on through Identity."""
        if node.op_type == "Identity" and node.input and node.input[0] in self._tensors:
            self._tensors[node.output[0]] = self._tensors[node.input[0]]
        elif node.op_type == "Constant" and node.attribute:
            value = onnx.helper.get_attribute_value(node.attribute[0])
            if dtype := _NUMBERS.get(node.attribute[0].name.rstrip("s")):
                value = onnx.numpy_helper.from_array(np.array(value, dtype))
            if isinstance(value, onnx.TensorProto):
                self._tensors[node.output[0]] = value

    def _weight(self, name: str) -> Weight:
        if name not in self._known:
            tensor = self._tensors[name]
            read = partial(self._array_of, tensor)
            dtype = _name_of_type(tensor.data_type)
            self._known[name] = self._reader.describe(name, dtype, tensor.dims, read)
        return self._known[name]

    def _array_of(self, tensor: onnx.TensorProto) -> Array | None:
        held = self._program.held(tensor)
        if isinstance(held, onnx.TensorProto):
            tensor = held
        elif held is not None:
            raw = held.tobytes()
            tensor = onnx.TensorProto(data_type=tensor.data_type, dims=tensor.dims, raw_data=raw)
        try:
            return onnx.numpy_helper.to_array(tensor)
        except (ValueError, TypeError, KeyError):
            return None


def _name_of_type(code: int) -> str:
    if code not in onnx.helper.get_all_tensor_dtypes():
        return str(code)
    return str(onnx.helper.tensor_dtype_to_np_dtype(code))


def _value_of(attribute: onnx.AttributeProto) -> str:
    if attribute.type == attribute.GRAPH:
        return f"a graph of {len(attribute.g.node)} nodes"
    if attribute.type == attribute.TENSOR:
        return describe_array(_name_of_type(attribute.t.data_type), tuple(attribute.t.dims))
    if attribute.name in ("to", "dtype") and attribute.type == attribute.INT:
        return _name_of_type(attribute.i)
    return as_text(onnx.helper.get_attribute_value(attribute))
