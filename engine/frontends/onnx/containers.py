"""The inputs and outputs that are no tensors in the file, and are tensors once compiled."""

import onnx

from passbench.engine.frontends.onnx.conventions import ML


def with_tensor_types(model: onnx.ModelProto) -> onnx.ModelProto:
    """An optional input becomes a required one, and the maps of a ZipMap become a matrix's rows.

    Only the types change. The rewrites then replace the ops on these values.
    """
    types = _optional_inputs(model.graph) | _zipped_outputs(model.graph)
    if not types:
        return model
    retyped = onnx.ModelProto()
    retyped.CopyFrom(model)
    for value in (*retyped.graph.input, *retyped.graph.output, *retyped.graph.value_info):
        if value.name in types:
            value.type.CopyFrom(types[value.name])
    return retyped


def _optional_inputs(graph: onnx.GraphProto) -> dict[str, onnx.TypeProto]:
    elements = {value.name: value.type.optional_type.elem_type for value in graph.input}
    return {name: type for name, type in elements.items() if type.HasField("tensor_type")}


def _zipped_outputs(graph: onnx.GraphProto) -> dict[str, onnx.TypeProto]:
    types: dict[str, onnx.TypeProto] = {}
    outputs = {value.name for value in graph.output}
    for node in graph.node:
        if (node.domain, node.op_type) == (ML, "ZipMap") and outputs.issuperset(node.output):
            labels = sum(len(each.ints) + len(each.strings) for each in node.attribute)
            matrix = onnx.helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, [None, labels])
            types |= dict.fromkeys(node.output, matrix)
    return types
