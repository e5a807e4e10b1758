"""Finds a pooling window that is larger than its image.

By ONNX's formula the result is then empty. ONNX Runtime rounds towards zero and gives one row, so
it is no reference at such a size.
"""

from collections.abc import Mapping
from contextlib import suppress

import onnx

from passbench.engine.frontends.onnx.reader import shape_of

_POOLS = ("MaxPool", "AveragePool", "LpPool")


def oversized_pool(model: onnx.ModelProto, shapes: Mapping[str, tuple[int, ...]]) -> str | None:
    """The name of the first such node, for inputs of these shapes. It pins `model` to them."""
    graph = model.graph
    inputs = [value for value in graph.input if value.name in shapes]
    if all(shape_of(value) == shapes[value.name] for value in inputs):
        return None
    for value in inputs:
        for axis, size in zip(value.type.tensor_type.shape.dim, shapes[value.name], strict=False):
            axis.dim_value = size
    graph.ClearField("value_info")
    with suppress(onnx.shape_inference.InferenceError):
        graph = onnx.shape_inference.infer_shapes(model, data_prop=True).graph
    known = {value.name: shape_of(value) for value in (*graph.input, *graph.value_info)}
    for node in graph.node:
        if node.op_type in _POOLS and _is_oversized(node, known.get(node.input[0], ())[2:]):
            return str(node.name or node.output[0])
    return None


def _is_oversized(node: onnx.NodeProto, image: tuple[int | str, ...]) -> bool:
    given = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
    kernel, rank = given["kernel_shape"], len(image)
    if given.get("ceil_mode") or given.get("auto_pad", b"").startswith(b"SAME"):
        return False
    pads, dilations = given.get("pads") or [0] * 2 * rank, given.get("dilations") or [1] * rank
    return any(
        size + pads[n] + pads[rank + n] <= (kernel[n] - 1) * dilations[n]
        for n, size in enumerate(image)
        if isinstance(size, int)
    )
