"""Keeps ONNX Runtime from rounding the activations of MatMulNBits, as a model may allow it to."""

import onnx

from passbench.engine.frontends.onnx.program import nodes_in


def at_full_accuracy(data: bytes) -> bytes:
    """The same model with no `accuracy_level`. Weights in other files stay there."""
    model = onnx.ModelProto.FromString(data)
    for node in nodes_in(model):
        for attribute in node.attribute if node.op_type == "MatMulNBits" else ():
            if attribute.name == "accuracy_level":
                attribute.i = 0
    return bytes(model.SerializeToString())
