"""Makes smaller `.tflite` models out of some of a model's operators. For workers."""

import copy
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from passbench.engine.compiler.program import Reader
from passbench.engine.compiler.random_arrays import MOST_PLAIN_NUMBERS, random_like
from passbench.engine.frontends.tflite.flatbuffer import dtype_of
from passbench.engine.frontends.tflite.layers import (
    calls_subgraphs,
    graph_of,
    layers_of,
    load_model,
    subgraph_index,
    tensors_in,
    with_details,
)
from passbench.engine.jobs.control import Listener
from passbench.engine.model.graph import SourceGraph
from passbench.engine.model.model import Source

_FLOATS = ("float16", "float32", "float64")
_BYTES = ("int8", "uint8")
_WIDE_INTEGERS = ("int16", "int32", "int64", "uint16", "uint32", "uint64")


class TfliteCutter:
    """A ModelCutter. LiteRT can run its cuts, so they show the converter's faults too."""

    def __init__(
        self, emit: Listener, source: Source, read: Reader, entry: str, dims: Mapping[str, int]
    ) -> None:
        self._model = load_model(source)
        self._index = subgraph_index(self._model, entry)
        self._subgraph = self._model.subgraphs[self._index]
        layers = layers_of(self._model, self._subgraph)
        self._graph = graph_of(self._subgraph, with_details(self._model, self._subgraph, layers))
        self._operators = [*layers.values()]

    def graph(self) -> SourceGraph:
        return self._graph

    def write(
        self,
        kept: Sequence[int],
        outputs: Sequence[str],
        seen: Mapping[str, tuple[Any, tuple[int, ...]]],
        constants: object,
        path: Path,
        random: bool,
    ) -> tuple[list[str], int]:
        nodes = [self._graph.nodes[index] for index in kept]
        outside = {*self._graph.inputs, *self._graph.producers()}
        outside -= {name for node in nodes for name in node.outputs}
        inputs = list(dict.fromkeys(x for node in nodes for x in node.inputs if x in outside))
        operators = self._with_preparation({self._operators[index] for index in kept})
        model = copy.copy(self._model)
        model.signatureDefs = model.metadata = model.metadataBuffer = None
        model.description = None
        # Control flow calls the other subgraphs by index, and LiteRT runs the first.
        others = model.subgraphs[1:] if any(map(calls_subgraphs, operators)) else []
        model.subgraphs = [self._part(operators, inputs, outputs), *map(copy.copy, others)]
        weights = _keep_used_buffers(model, random)
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), b"TFL3")
        path.write_bytes(builder.Output())
        return inputs, weights

    def _with_preparation(self, chosen: set[Any]) -> list[Any]:
        """In order, with those operators that are no nodes and that they need."""
        are_nodes, needed, found = set(self._operators), set[int](), []
        for operator in reversed(self._subgraph.operators):
            results = tensors_in(operator.outputs)
            prepares = operator not in are_nodes and (not results or needed.intersection(results))
            if operator in chosen or prepares:
                found.append(operator)
                needed.update(tensors_in(operator.inputs))
        return found[::-1]

    def _part(self, operators: list[Any], inputs: Sequence[str], outputs: Sequence[str]) -> Any:
        """A subgraph with only the tensors that these operators use."""
        places: dict[int, int] = {}

        def renumbered(indices: Any) -> list[int] | None:
            if indices is None:
                return None
            return [places.setdefault(n, len(places)) if n >= 0 else n for n in map(int, indices)]

        part = copy.copy(self._subgraph)
        part.inputs, part.outputs = renumbered(inputs), renumbered(outputs)
        part.operators = [copy.copy(operator) for operator in operators]
        for operator in part.operators:
            operator.inputs = renumbered(operator.inputs)
            operator.outputs = renumbered(operator.outputs)
            operator.intermediates = renumbered(operator.intermediates)
        part.tensors = [self._subgraph.tensors[index] for index in places]
        return part


def _keep_used_buffers(model: Any, random: bool) -> int:
    """Returns how many learned numbers are left, which is none if they are made `random`."""
    original, model.buffers, weights = model.buffers, [schema.BufferT()], 0
    places: dict[int, int] = {}
    for subgraph in model.subgraphs:
        subgraph.tensors = [copy.copy(tensor) for tensor in subgraph.tensors or ()]
        for tensor in subgraph.tensors:
            data = original[tensor.buffer].data
            if data is not None and len(data) and tensor.buffer not in places:
                places[tensor.buffer] = len(model.buffers)
                model.buffers.append(buffer := schema.BufferT())
                buffer.data, left = _contents(tensor, np.frombuffer(data, np.uint8), random)
                weights += left
            tensor.buffer = places.get(tensor.buffer, 0)
    return weights


def _contents(tensor: Any, data: Any, random: bool) -> tuple[Any, int]:
    """The bytes of a constant, and the count of learned numbers in them."""
    dtype = dtype_of(tensor)
    if dtype not in (*_FLOATS, *_BYTES, *_WIDE_INTEGERS):
        if len(data) <= MOST_PLAIN_NUMBERS and dtype == "bool":
            return data, 0
        if not random:
            return data, len(data)
        # Any bytes are valid as these. A table of strings is empty if it starts with zeros.
        takes_bytes = dtype in ("bool", "int4")
        return random_like(data, str(tensor.name)) if takes_bytes else np.zeros_like(data), 0
    array = data.view(dtype)
    is_quantized = tensor.quantization is not None and tensor.quantization.scale is not None
    may_be_shape = dtype in _WIDE_INTEGERS and not is_quantized
    if array.size <= (MOST_PLAIN_NUMBERS if may_be_shape else 1):
        return data, 0
    if random:
        return random_like(array, str(tensor.name)).view(np.uint8), 0
    return data, array.size
