"""The operators of a `.tflite` file as source nodes. For workers."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from ai_edge_litert import schema_py_generated as schema

from passbench.engine.compiler.mlir.marks import Mark, put_mark
from passbench.engine.compiler.mlir.signature import exported_functions
from passbench.engine.frontends.tflite.flatbuffer import dtype_of, name_of, text_of
from passbench.engine.frontends.tflite.node_details import attributes_of, weight_of
from passbench.engine.model.graph import Node, SourceGraph, UniqueNames
from passbench.engine.model.model import Source, describe_array
from passbench.engine.model.weights import WeightReader
from passbench.engine.storage.files import read_bytes
from passbench.engine.storage.limits import MODEL_BYTES

# With no operand but constants, these only unpack a weight or set up the model's variables.
_PREPARING = ("DEQUANTIZE", "DENSIFY", "VAR_HANDLE", "CALL_ONCE")


def load_model(source: Source) -> Any:
    """The FlatBuffer as plain objects, with each buffer's data in the buffer."""
    data = read_bytes(Path(source.path), MODEL_BYTES)
    model = schema.ModelT.InitFromPackedBuf(data, 0)
    for buffer in model.buffers or ():
        # A converter may put the weights behind the FlatBuffer.
        if buffer.offset > 1:
            buffer.data = data[buffer.offset : buffer.offset + buffer.size]
            buffer.offset = buffer.size = 0
    return model


def subgraph_index(model: Any, entry: str) -> int:
    """The converter names a function after its subgraph, and not after its signature's key."""
    signed = [int(signature.subgraphIndex) for signature in model.signatureDefs or ()]
    names = {text_of(model.subgraphs[index].name) or f"fn_{index}": index for index in signed}
    return names.get(entry, 0)


def tensors_in(indices: Any) -> list[int]:
    """An operand that is left out has the index -1."""
    return [int(index) for index in (() if indices is None else indices) if index >= 0]


def tensors_of(graph: Any, operator: Any) -> list[Any]:
    """Its operands and its results."""
    indices = (*tensors_in(operator.inputs), *tensors_in(operator.outputs))
    return [graph.tensors[index] for index in indices]


def calls_subgraphs(operator: Any) -> bool:
    options = (each for each in (operator.builtinOptions, operator.builtinOptions2) if each)
    return any("subgraph" in field.lower() for each in options for field in vars(each))


def result_names(graph: Any, operator: Any) -> list[str]:
    return [text_of(graph.tensors[index].name) for index in tensors_in(operator.outputs)]


def names_at(op: Any) -> list[str]:
    """The converter locates an op by the names of its operator's results."""
    parts = getattr(op.location, "locations", [op.location])
    return [part.name_str for part in parts if hasattr(part, "name_str")]


def layers_of(model: Any, subgraph: Any) -> dict[Node, Any]:
    """Each node with its operator. It is named after its first result, and a value by its index."""
    names, layers = UniqueNames(), {}
    varying = set(tensors_in(subgraph.inputs))
    for operator in subgraph.operators or ():
        op = name_of(model.operatorCodes[operator.opcodeIndex])
        inputs, outputs = tensors_in(operator.inputs), tensors_in(operator.outputs)
        if varying.isdisjoint(inputs) and op in _PREPARING:
            continue
        varying.update(outputs)
        first = subgraph.tensors[outputs[0]] if outputs else None
        node = Node(
            names.take((first and text_of(first.name)) or op),
            op,
            tuple(map(str, inputs)),
            tuple(map(str, outputs)),
            _described(first) if first else "",
        )
        layers[node] = operator
    return layers


def with_details(model: Any, subgraph: Any, layers: dict[Node, Any]) -> list[Node]:
    """A weight that is unpacked before its use shows as it is stored."""
    are_nodes = set(layers.values())
    stored: dict[int, int] = {}
    for operator in subgraph.operators or ():
        if operator not in are_nodes and (packed := tensors_in(operator.inputs)):
            stored |= dict.fromkeys(tensors_in(operator.outputs), stored.get(packed[0], packed[0]))
    reader = WeightReader()
    nodes = []
    for node, operator in layers.items():
        operands = (subgraph.tensors[stored.get(n, n)] for n in tensors_in(operator.inputs))
        weights = tuple(filter(None, (weight_of(model, each, reader) for each in operands)))
        result = subgraph.tensors[int(node.outputs[0])] if node.outputs else None
        nodes.append(replace(node, attributes=attributes_of(operator, result), weights=weights))
    return nodes


def graph_of(subgraph: Any, nodes: list[Node]) -> SourceGraph:
    inputs, outputs = tensors_in(subgraph.inputs), tensors_in(subgraph.outputs)
    return SourceGraph(tuple(nodes), tuple(map(str, inputs)), tuple(map(str, outputs)))


def mark_nodes(module: Any, source: Source) -> None:
    model = load_model(source)
    for function in exported_functions(module):
        subgraph = model.subgraphs[subgraph_index(model, function.attributes["sym_name"].value)]
        marks: dict[str, Mark] = {}
        for node, operator in layers_of(model, subgraph).items():
            for name in result_names(subgraph, operator):
                marks.setdefault(name, Mark(node.name, node.op))
        for op in function.regions[0].blocks[0]:
            if mark := next((marks[name] for name in names_at(op) if name in marks), None):
                put_mark(mark, op.operation)


def _described(tensor: Any) -> str:
    sizes = tensor.shape if tensor.shapeSignature is None else tensor.shapeSignature
    shape = tuple(int(size) if size >= 0 else "?" for size in (() if sizes is None else sizes))
    return describe_array(dtype_of(tensor), shape)
