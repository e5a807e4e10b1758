"""Writes nodes as a TFLite FlatBuffer.

Among a node's arguments, a number or a list is a constant of int32, None is an absent operand, and
a tuple is the shape of a recurrent layer's state. Its attributes are its `options`, the type that
it `gives` for each result, the `quantizations` of its arguments, and the `result_quantization`.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from passbench.engine.fuzzing.generators.tflite_options import table_of
from passbench.engine.fuzzing.programs import Node, Ref, Shape, is_dynamic, shape_of
from passbench.engine.model.arrays import Array

# The scales, the zero point, and the axis that the scales are along.
Quantization = tuple[tuple[float, ...], int, int]

_FIRST_VERSIONS = {"BROADCAST_TO": 2}
# Codes past this do not fit the field that older readers look at.
_LAST_SHORT_CODE = 127


class LiteWriter:
    def __init__(self) -> None:
        self._graph = _made(
            "SubGraph", name="main", tensors=[], inputs=[], outputs=[], operators=[]
        )
        self._buffers = [_made("Buffer")]
        self._ops: list[str] = []
        self._places: dict[str, int] = {}

    def add_input(self, name: str, arrays: Sequence[Array]) -> None:
        """With its array in each run."""
        self._graph.inputs.append(self.add_tensor(name, shape_of(arrays), arrays[0].dtype.name))

    def add_output(self, name: str) -> None:
        self._graph.outputs.append(self._places[name])

    def add_constant(self, name: str, array: Array) -> int:
        place = self.add_tensor(name, shape_of([array]), array.dtype.name)
        self._graph.tensors[place].buffer = len(self._buffers)
        self._buffers.append(_made("Buffer", data=array.flatten().view(np.uint8)))
        return place

    def add_tensor(self, name: str, shape: Shape, dtype: str) -> int:
        type = getattr(schema.TensorType, dtype.upper())
        lengths = [size[0] for size in shape]
        tensor = _made("Tensor", name=name, shape=lengths, type=type, hasRank=True)
        if any(map(is_dynamic, shape)):
            tensor.shapeSignature = [-1 if is_dynamic(size) else size[0] for size in shape]
        self._places[name] = len(self._graph.tensors)
        self._graph.tensors.append(tensor)
        return self._places[name]

    def add_node(self, node: Node, shapes: Sequence[Shape], prefix: str = "") -> None:
        """`shapes` are those of its results. The names of its tensors start with the prefix."""
        if node.op not in self._ops:
            self._ops.append(node.op)
        operator = _made("Operator", opcodeIndex=self._ops.index(node.op))
        operator.inputs = [self._operand(each, prefix) for each in node.arguments]
        results = zip(node.results, shapes, node.attributes["gives"], strict=True)
        operator.outputs = [
            self.add_tensor(prefix + name, shape, dtype) for name, shape, dtype in results
        ]
        quantizations = node.attributes.get("quantizations", ())
        for place, quantization in zip(operator.inputs, quantizations, strict=False):
            self._quantize(place, quantization)
        for place, dtype in zip(operator.outputs, node.attributes["gives"], strict=True):
            if dtype == node.attributes["gives"][0]:
                self._quantize(place, node.attributes.get("result_quantization"))
        if table := table_of(node.op):
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, table)
            operator.builtinOptions = _made(table, **node.attributes["options"])
        self._graph.operators.append(operator)

    def packed(self) -> bytes:
        codes = list(map(_code_of, self._ops))
        model = _made(
            "Model", version=3, operatorCodes=codes, subgraphs=[self._graph], buffers=self._buffers
        )
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), b"TFL3")
        return bytes(builder.Output())

    def _operand(self, argument: Any, prefix: str) -> int:
        name = f"{prefix}operand{len(self._graph.tensors)}"
        if argument is None:
            return -1
        if isinstance(argument, Ref):
            return self._places[prefix + argument.name]
        if not isinstance(argument, tuple):
            return self.add_constant(name, np.array(argument, np.int32))
        place = self.add_tensor(name, tuple((length,) for length in argument), "float32")
        self._graph.tensors[place].isVariable = True
        return place

    def _quantize(self, place: int, quantization: Quantization | None) -> None:
        if quantization:
            scales, zero, axis = quantization
            self._graph.tensors[place].quantization = _made(
                "QuantizationParameters",
                scale=np.array(scales, np.float32),
                zeroPoint=np.full(len(scales), zero, np.int64),
                quantizedDimension=axis,
            )


def model_of_node(node: Node, operands: Mapping[str, Array]) -> bytes:
    """All its operands are inputs, and LiteRT finds the shapes of its results."""
    writer = LiteWriter()
    for name, array in operands.items():
        writer.add_input(name, [array])
    writer.add_node(node, [()] * len(node.results))
    for name in node.results:
        writer.add_output(name)
    return writer.packed()


def _code_of(op: str) -> Any:
    code = getattr(schema.BuiltinOperator, op)
    return _made(
        "OperatorCode",
        builtinCode=code,
        deprecatedBuiltinCode=min(code, _LAST_SHORT_CODE),
        version=_FIRST_VERSIONS.get(op, 1),
    )


def _made(table: str, **fields: Any) -> Any:
    value = getattr(schema, f"{table}T")()
    vars(value).update(fields)
    return value
