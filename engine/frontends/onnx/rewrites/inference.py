"""Infers types and shapes one node at a time, so that a rewrite sees those of what it just made."""

import itertools
from collections.abc import Container, Mapping

import onnx
import onnx_ir as ir

from passbench.engine.frontends.onnx.rewrites.bodies import type_arguments, types_from_bodies
from passbench.engine.frontends.onnx.rewrites.elements import elements_of, follow
from passbench.engine.frontends.onnx.rewrites.shapes import (
    Inferred,
    Shape,
    merge_into,
    merged_shape,
    shape_from_elements,
)
from passbench.engine.frontends.onnx.rewrites.values import (
    Size,
    bodies_of,
    kind_of,
    shape_of,
    tensor_of,
)

# ONNX reads operands such as axes and scales, which are never larger than this.
_OPERAND_ELEMENTS = 64
_SEEN = "inferred from"
# Before this opset, ONNX counts a last window that starts in the padding. No runtime computes it.
_MENDED_IN = dict.fromkeys(("AveragePool", "LpPool", "MaxPool"), 22)


class Inference:
    """Remembers its answers: layers repeat, and most nodes are the same from round to round."""

    def __init__(self, opsets: Mapping[str, int], dimensions: Container[Size]) -> None:
        self._names = (name for n in itertools.count(1) if (name := f"size{n}") not in dimensions)
        self._opsets = opsets
        self._answers: dict[object, Inferred] = {}

    def infer_graph(self, graph: ir.Graph) -> list[ir.Node]:
        """Returns the nodes of whose outputs more is known now."""
        return [refined for node in graph for refined in self.infer(node)]

    def infer(self, node: ir.Node) -> list[ir.Node]:
        refined: list[ir.Node] = []
        if bodies := bodies_of(node):
            type_arguments(node, bodies[0])
            refined = [inner for body in bodies for inner in self.infer_graph(body)]
            inferred = types_from_bodies(node, bodies)
        else:
            operands = tuple(_facts(value) for value in node.inputs)
            if node.meta.get(_SEEN) == operands:
                return []
            node.meta[_SEEN] = operands
            inferred = self._from_schema(node, operands)
        changes = [merge_into(v, *found) for v, found in zip(node.outputs, inferred, strict=False)]
        changes += [self._name_sizes(value) for value in node.outputs]
        follow(node)
        return [*refined, node] if any(changes) else refined

    def _name_sizes(self, value: ir.Value) -> bool:
        """With a name, an unknown size can be recognised where it turns up again."""
        shape = shape_of(value)
        if shape is None or None not in shape:
            return False
        value.shape = ir.Shape(next(self._names) if size is None else size for size in shape)
        return True

    def _from_schema(self, node: ir.Node, operands: tuple[object, ...]) -> Inferred:
        if node.op_type == "Constant" and (tensor := tensor_of(node.outputs[0])) is not None:
            return [(ir.TensorType(tensor.dtype), tuple(tensor.shape.numpy()))]
        attributes = repr([(name, each.value) for name, each in node.attributes.items()])
        outputs = tuple(bool(value.name) for value in node.outputs)
        key = (node.domain, node.op_type, attributes, operands, outputs)
        if key not in self._answers:
            inferred = self._ask_onnx(node)
            if inferred and not node.domain and (shape := shape_from_elements(node)) is not None:
                inferred[0] = (inferred[0][0], merged_shape(inferred[0][1], shape))
            self._answers[key] = inferred
        return self._answers[key]

    def _ask_onnx(self, node: ir.Node) -> Inferred:
        types, data = {}, {}
        for value in filter(None, node.inputs):
            if value.type is None:
                return []
            types[value.name or ""] = proto = ir.serde.serialize_type(value.type)
            if value.shape is not None:
                ir.serde.serialize_shape_into(proto, value.shape)
            if (tensor := tensor_of(value)) is not None and tensor.size <= _OPERAND_ELEMENTS:
                data[value.name or ""] = ir.serde.serialize_tensor(tensor)
        try:
            version = max(self._opsets[node.domain], _MENDED_IN.get(kind_of(node), 0))
            schema = onnx.defs.get_schema(node.op_type, version, node.domain)
            found = onnx.shape_inference.infer_node_outputs(
                schema, ir.serde.serialize_node(node), types, data
            )
        except (
            KeyError,
            onnx.defs.SchemaError,
            onnx.checker.ValidationError,
            onnx.shape_inference.InferenceError,
        ):
            # The compiler has the last word on a node that ONNX does not know or accept.
            return []
        return [_from_proto(found.get(value.name or "")) for value in node.outputs]


def _facts(value: ir.Value | None) -> object:
    if value is None:
        return None
    tensor = tensor_of(value)
    if tensor is not None and "bytes" not in value.meta:
        small = tensor.size <= _OPERAND_ELEMENTS and tensor.dtype != ir.DataType.STRING
        value.meta["bytes"] = tensor.tobytes() if small else None
    return repr(value.type), shape_of(value), value.meta.get("bytes"), elements_of(value)


def _from_proto(proto: onnx.TypeProto | None) -> tuple[ir.TypeProtocol | None, Shape]:
    # onnx-ir has no type for the maps that ZipMap gives.
    if proto is None or proto.sequence_type.elem_type.HasField("map_type"):
        return None, None
    shape = ir.serde.deserialize_type_proto_for_shape(proto)
    sizes = None if shape is None else shape_of(ir.Value(shape=shape))
    return ir.serde.deserialize_type_proto_for_type(proto), sizes
