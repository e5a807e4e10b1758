"""What a node or a value of an onnx-ir graph says about itself."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import onnx_ir as ir
from numpy.typing import NDArray

from passbench.engine.frontends.onnx.conventions import SOURCES

Array = NDArray[Any]
# A size is a number, a name (an input's dimension, or one that inference gave), or unknown.
Size = int | str | None

RANDOM = frozenset(
    "Bernoulli Dropout Multinomial RandomNormal RandomNormalLike RandomUniform "
    "RandomUniformLike".split()
)


def shape_of(value: ir.Value) -> tuple[Size, ...] | None:
    if value.shape is None:
        return None
    return tuple(size if isinstance(size, int) else size.value for size in value.shape.dims)


def tensor_of(value: ir.Value) -> ir.TensorProtocol | None:
    """The value's constant, whether an initializer or a Constant node holds it."""
    node = value.producer() if value.const_value is None else None
    if node and kind_of(node) == "Constant" and "sparse_value" not in node.attributes:
        given = node.attributes.get("value")
        value.const_value = given.value if given else ir.convenience.get_const_tensor(value)
    return value.const_value


def array_of(value: ir.Value) -> Array | None:
    tensor = tensor_of(value)
    return None if tensor is None else np.asarray(tensor.numpy())


def is_used(value: ir.Value) -> bool:
    return bool(value.uses()) or value.is_graph_output()


def kind_of(node: ir.Node) -> str:
    """The op's name, after its domain unless that is ONNX's own."""
    return f"{node.domain}.{node.op_type}" if node.domain else node.op_type


def bodies_of(node: ir.Node) -> list[ir.Graph]:
    return [a.value for a in node.attributes.values() if a.type == ir.AttributeType.GRAPH]


def nodes_in(graph: Iterable[ir.Node]) -> Iterator[ir.Node]:
    """Every node, each after those in its bodies."""
    for node in graph:
        for body in bodies_of(node):
            yield from nodes_in(body)
        yield node


def graphs_in(graph: ir.Graph) -> list[ir.Graph]:
    return [graph, *(body for node in nodes_in(graph) for body in bodies_of(node))]


def label_of(node: ir.Node) -> str:
    """The node's name or, since names are optional, that of its first output."""
    return node.name or next((value.name for value in node.outputs if value.name), node.op_type)


def sources_of(node: ir.Node) -> list[str]:
    """The labels of the nodes in the model's file that this one stands for."""
    recorded = node.metadata_props.get(SOURCES)
    return json.loads(recorded) if recorded else [label_of(node)]
