"""Reads, edits and packs a `.tflite` file as plain objects. For workers."""

import copy
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from passbench.engine.model.arrays import Array
from passbench.engine.storage.files import read_bytes
from passbench.engine.storage.limits import MODEL_BYTES

_ALIGNMENT = 64


def names_in(enumeration: type) -> dict[int, str]:
    return {code: name for name, code in vars(enumeration).items() if name.isupper()}


_OPERATORS = names_in(schema.BuiltinOperator)
_TYPES = names_in(schema.TensorType)


def text_of(data: bytes | None) -> str:
    return (data or b"").decode(errors="replace")


def name_of(code: Any) -> str:
    """An operator's. Older files have only the deprecated field."""
    builtin = max(code.builtinCode, code.deprecatedBuiltinCode)
    return text_of(code.customCode) or _OPERATORS.get(builtin, f"operator {builtin}")


def options_of(operator: Any) -> dict[str, Any]:
    return vars(operator.builtinOptions) if operator.builtinOptions else {}


def dtype_of(tensor: Any) -> str:
    return _TYPES.get(tensor.type, "unknown").lower()


def shape_of(tensor: Any) -> list[int]:
    """At the sizes that the file has for its dynamic dimensions."""
    return [int(size) for size in (() if tensor.shape is None else tensor.shape)]


def is_dynamic(tensor: Any) -> bool:
    return tensor.shapeSignature is not None and -1 in tensor.shapeSignature


def is_quantized(tensor: Any) -> bool:
    """A float tensor may still have the range that it was seen to take."""
    given = tensor.quantization
    has_scales = given and (given.details or (given.scale is not None and len(given.scale)))
    return bool(has_scales) and "int" in dtype_of(tensor)


def constant_array(data: Any, tensor: Any) -> Array:
    """From its buffer's bytes. Integers of 4 bits become int8."""
    shape = shape_of(tensor)
    if dtype_of(tensor) != "int4":
        return np.frombuffer(data, dtype_of(tensor)).reshape(shape)
    pairs = np.frombuffer(data, np.int8)
    return np.stack([pairs << 4 >> 4, pairs >> 4], 1).ravel()[: np.prod(shape)].reshape(shape)


class LiteFile:
    """An edit may add tensors and buffers, and moves none."""

    def __init__(self, path: str) -> None:
        self._data = read_bytes(Path(path), MODEL_BYTES)
        self.model = schema.ModelT.InitFromPackedBuf(self._data, 0)
        self.is_edited = False
        # The operators that were quantized, and now compute in floats.
        self.emulated: set[Any] = set()
        self._true_dtypes: dict[Any, str] = {}

    def operators(self) -> Iterator[tuple[Any, Any, str]]:
        """Each after its subgraph and before its name. Those that are added meanwhile are not."""
        for graph in self.model.subgraphs:
            for operator in list(graph.operators or ()):
                yield graph, operator, name_of(self.model.operatorCodes[operator.opcodeIndex])

    def is_custom(self, operator: Any) -> bool:
        return bool(self.model.operatorCodes[operator.opcodeIndex].customCode)

    def is_constant(self, tensor: Any) -> bool:
        buffer = self.model.buffers[tensor.buffer]
        return bool(buffer.offset > 1 or (buffer.data is not None and len(buffer.data)))

    def array(self, tensor: Any) -> Array:
        """A constant's values. Integers of 4 bits become int8."""
        buffer = self.model.buffers[tensor.buffer]
        # A converter may put the weights behind the FlatBuffer.
        is_behind = buffer.offset > 1
        data = self._data[buffer.offset : buffer.offset + buffer.size] if is_behind else buffer.data
        return constant_array(data, tensor)

    def with_outputs(self, tensors: list[int]) -> "LiteFile":
        """A copy whose first subgraph gives these."""
        other = copy.copy(self)
        other.model = copy.copy(self.model)
        main = copy.copy(self.model.subgraphs[0])
        main.outputs = tensors
        other.model.subgraphs = [main, *self.model.subgraphs[1:]]
        other.model.signatureDefs = None
        return other

    def with_own_operators(self) -> "LiteFile":
        """A copy whose operators can be edited."""
        other = copy.copy(self)
        other.model = copy.copy(self.model)
        other.model.operatorCodes = list(self.model.operatorCodes)
        other.model.subgraphs = list(map(copy.copy, self.model.subgraphs))
        for graph in other.model.subgraphs:
            graph.operators = list(map(copy.copy, graph.operators or ()))
        return other

    def stand_in(self, tensor: Any, dtype: str) -> None:
        """The tensor gets that type, and its true one is remembered."""
        self._true_dtypes[tensor] = dtype_of(tensor)
        self.set_type(tensor, dtype)

    def is_stand_in(self, tensor: Any) -> bool:
        return tensor in self._true_dtypes

    def true_dtype(self, tensor: Any) -> str:
        return self._true_dtypes.get(tensor) or dtype_of(tensor)

    def set_type(self, tensor: Any, dtype: str) -> None:
        self.is_edited = True
        tensor.type = getattr(schema.TensorType, dtype.upper())

    def add_tensor(self, graph: Any, like: Any, dtype: str) -> int:
        """With the name and shape of another, and no scales."""
        tensor = schema.TensorT()
        tensor.name = (like.name or b"") + b"/" + dtype.encode()
        self.set_type(tensor, dtype)
        tensor.shape = like.shape
        tensor.shapeSignature = like.shapeSignature
        tensor.hasRank = True
        graph.tensors.append(tensor)
        return len(graph.tensors) - 1

    def add_constant(self, graph: Any, like: Any, array: Array) -> int:
        index = self.add_tensor(graph, like, array.dtype.name)
        buffer = schema.BufferT()
        buffer.data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
        self.model.buffers.append(buffer)
        tensor = graph.tensors[index]
        tensor.shape = list(array.shape)
        tensor.shapeSignature = None
        tensor.buffer = len(self.model.buffers) - 1
        return index

    def add_operator(
        self, graph: Any, position: int, name: str, inputs: Sequence[int], output: int
    ) -> None:
        operator = schema.OperatorT()
        self.set_builtin(operator, name)
        operator.inputs = list(inputs)
        operator.outputs = [output]
        graph.operators.insert(position, operator)

    def set_builtin(self, operator: Any, name: str) -> None:
        """It keeps its operands and its options."""
        operator.opcodeIndex = self._add_code(getattr(schema.BuiltinOperator, name))

    def make_custom(self, operator: Any, name: str, options: bytes) -> None:
        operator.opcodeIndex = self._add_code(schema.BuiltinOperator.CUSTOM, name.encode())
        operator.builtinOptionsType = schema.BuiltinOptions.NONE
        operator.builtinOptions = None
        operator.builtinOptions2Type = schema.BuiltinOptions2.NONE
        operator.builtinOptions2 = None
        operator.customOptions = np.frombuffer(options, np.uint8)

    def _add_code(self, builtin: int, custom: bytes | None = None) -> int:
        self.is_edited = True
        code = schema.OperatorCodeT()
        code.builtinCode = builtin
        code.deprecatedBuiltinCode = min(builtin, 127)
        code.customCode = custom
        self.model.operatorCodes.append(code)
        return len(self.model.operatorCodes) - 1

    def packed(self) -> bytes:
        """Weights that lie behind the FlatBuffer stay there, in a copy of the whole original."""
        behind = [buffer for buffer in self.model.buffers or () if buffer.offset > 1]
        packed = pack(self.model)
        if behind:
            start = -(-len(packed) // _ALIGNMENT) * _ALIGNMENT
            for buffer in behind:
                buffer.offset += start
            packed = pack(self.model).ljust(start, b"\0") + self._data
            for buffer in behind:
                buffer.offset -= start
        return packed


def pack(model: Any) -> bytes:
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())
