"""The types that go into and come out of the bodies of If, Loop and Scan."""

from collections.abc import Sequence
from typing import Any

import onnx_ir as ir

from passbench.engine.frontends.onnx.rewrites.shapes import Inferred, Shape, merge_into
from passbench.engine.frontends.onnx.rewrites.values import Size, shape_of


def type_arguments(node: ir.Node, body: ir.Graph) -> None:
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


def types_from_bodies(node: ir.Node, bodies: list[ir.Graph]) -> Inferred:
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
