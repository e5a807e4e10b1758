"""Infers types and shapes one node at a time, so that a rewrite sees those of what it just made."""

import itertools
import math
from collections import Counter
from collections.abc import Container, Mapping, Sequence
from typing import Any

import onnx
import onnx_ir as ir

from passbench.engine.rewrites.elements import elements_of, follow
from passbench.engine.rewrites.values import Size, bodies_of, shape_of, tensor_of

Shape = tuple[Size, ...] | None
Inferred = list[tuple[ir.TypeProtocol | None, Shape]]

# ONNX reads operands such as axes and scales, which are never larger than this.
_OPERAND_ELEMENTS = 64
_SEEN = "inferred from"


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
            _type_arguments(node, bodies[0])
            refined = [inner for body in bodies for inner in self.infer_graph(body)]
            inferred = _from_bodies(node, bodies)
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
            if inferred and not node.domain and (shape := _from_elements(node)) is not None:
                inferred[0] = (inferred[0][0], _merged(inferred[0][1], shape))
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
            schema = onnx.defs.get_schema(node.op_type, self._opsets[node.domain], node.domain)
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


def merge_into(
    value: ir.Value, type: ir.TypeProtocol | None, shape: Shape, overrule: bool = True
) -> bool:
    """Add to what is known of `value`, and say whether that changed it."""
    before = (value.type, shape_of(value))
    merged = _merged(before[1], shape) if overrule else _merged(shape, before[1])
    after = ((type or value.type) if overrule else (value.type or type), merged)
    if after == before:
        return False
    value.type, value.shape = after[0], None if merged is None else ir.Shape(merged)
    return True


def _merged(old: Shape, new: Shape) -> Shape:
    if old is None or new is None or len(old) != len(new):
        return old if new is None else new
    pairs = zip(old, new, strict=True)
    return tuple(
        a if b is None or (isinstance(a, int) and not isinstance(b, int)) else b for a, b in pairs
    )


def _facts(value: ir.Value | None) -> object:
    if value is None:
        return None
    tensor = tensor_of(value)
    if tensor is not None and "bytes" not in value.meta:
        small = tensor.size <= _OPERAND_ELEMENTS and tensor.dtype != ir.DataType.STRING
        value.meta["bytes"] = tensor.tobytes() if small else None
    return repr(value.type), shape_of(value), value.meta.get("bytes"), elements_of(value)


def _from_proto(proto: onnx.TypeProto | None) -> tuple[ir.TypeProtocol | None, Shape]:
    if proto is None:
        return None, None
    shape = ir.serde.deserialize_type_proto_for_shape(proto)
    sizes = None if shape is None else shape_of(ir.Value(shape=shape))
    return ir.serde.deserialize_type_proto_for_type(proto), sizes


def _from_elements(node: ir.Node) -> Shape:
    """The shape of an op that takes it from an operand of which only some elements are known."""
    if node.op_type not in _SHAPED_BY:
        return None
    operand = node.inputs[_SHAPED_BY[node.op_type]]
    length = shape_of(operand) if operand else None
    sizes = elements_of(operand)
    if sizes is None and length and isinstance(length[0], int):
        sizes = (None,) * length[0]
    source = shape_of(node.inputs[0]) if node.inputs[0] else None
    if sizes is None or node.op_type == "ConstantOfShape":
        return sizes
    if node.op_type == "Range":
        counts = [elements_of(value) for value in node.inputs[::2]] == [(0,), (1,)]
        return sizes if counts and isinstance(sizes[0], str) else (None,)
    if node.op_type == "Expand":
        return None if source is None else _broadcast(source, sizes)
    return _reshaped(source, sizes, node.attributes.get_int("allowzero", 0))


_SHAPED_BY = {"ConstantOfShape": 0, "Expand": 1, "Range": 1, "Reshape": 1}


def _broadcast(a: Sequence[Size], b: Sequence[Size]) -> Shape:
    rank = max(len(a), len(b))
    pairs = zip([1] * (rank - len(a)) + list(a), [1] * (rank - len(b)) + list(b), strict=True)
    return tuple(
        y if x in (1, y) else x if y == 1 or isinstance(x, int) else y if type(y) is int else None
        for x, y in pairs
    )


def _reshaped(source: Shape, sizes: Sequence[Size], allow_zero: int) -> Shape:
    shape = list(sizes)
    for axis, size in enumerate(sizes):
        if size == 0 and not allow_zero:
            shape[axis] = source[axis] if source and axis < len(source) else None
    if -1 in shape:
        shape[shape.index(-1)] = _quotient(source, [size for size in shape if size != -1])
    return tuple(shape)


def _quotient(whole: Shape, part: Sequence[Size]) -> Size:
    if whole is None or None in whole or None in part:
        return None
    names = Counter(size for size in whole if isinstance(size, str))
    names.subtract(size for size in part if isinstance(size, str))
    top, bottom = (math.prod(s for s in each if isinstance(s, int)) for each in (whole, part))
    left = {name: power for name, power in names.items() if power}
    if not left:
        return top // bottom if bottom else None
    return next(iter(left)) if top == bottom and list(left.values()) == [1] else None


def _type_arguments(node: ir.Node, body: ir.Graph) -> None:
    """Give a body's arguments what their operands tell. A Loop's may change shape as it runs."""
    if node.op_type == "Loop":
        for argument, dtype in zip(body.inputs, ("INT64", "BOOL"), strict=False):
            merge_into(argument, ir.TensorType(ir.DataType[dtype]), (), overrule=False)
        for argument, value in zip(body.inputs[2:], node.inputs[2:], strict=False):
            rank = None if value is None or value.shape is None else (None,) * len(value.shape)
            merge_into(argument, value.type if value else None, rank, overrule=False)
    elif node.op_type == "Scan" and not node.domain and len(body.inputs) == len(node.inputs):
        count = node.attributes.get_int("num_scan_inputs", 0)
        states: list[Any] = [None] * (len(node.inputs) - count)
        axes = [*states, *node.attributes.get_ints("scan_input_axes", [0] * count)]
        for argument, value, axis in zip(body.inputs, node.inputs, axes, strict=False):
            shape = shape_of(value) if value else None
            if shape and axis is not None:
                shape = tuple(s for index, s in enumerate(shape) if index != axis % len(shape))
            merge_into(argument, value.type if value else None, shape)


def _from_bodies(node: ir.Node, bodies: list[ir.Graph]) -> Inferred:
    results = [[(value.type, shape_of(value)) for value in body.outputs] for body in bodies]
    if node.op_type == "If":
        return [(a[0] or b[0], _common(a[1], b[1])) for a, b in zip(*results, strict=False)]
    if node.op_type == "Loop":
        initial = [shape_of(value) if value else None for value in node.inputs[2:]]
        carried, stacked = results[0][1 : 1 + len(initial)], results[0][1 + len(initial) :]
        return [
            *((type, _common(a, b)) for (type, a), b in zip(carried, initial, strict=False)),
            *((type, None if shape is None else (None, *shape)) for type, shape in stacked),
        ]
    if node.op_type != "Scan" or node.domain:
        return []
    carried_count = len(node.inputs) - node.attributes.get_int("num_scan_inputs", 0)
    rows, sequence = results[0][carried_count:], node.inputs[carried_count]
    sizes = shape_of(sequence) if sequence else None
    length = sizes[node.attributes.get_ints("scan_input_axes", [0])[0]] if sizes else None
    axes = node.attributes.get_ints("scan_output_axes", [0] * len(rows))
    return results[0][:carried_count] + [
        (type, None if shape is None else _inserted(shape, axis, length))
        for (type, shape), axis in zip(rows, axes, strict=False)
    ]


def _inserted(shape: Sequence[Size], axis: int, size: Size) -> Shape:
    axis %= len(shape) + 1
    return (*shape[:axis], size, *shape[axis:])


def _common(a: Shape, b: Shape) -> Shape:
    if a is None or b is None or len(a) != len(b):
        return None
    return tuple(x if x == y else None for x, y in zip(a, b, strict=True))
