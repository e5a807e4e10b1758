"""Models with things in them that their authors would not hand on."""

import numpy as np
import onnx

AUTHOR, SOURCE_LINE = "ann_lee", "secret_recipe(x)"
BIAS = np.float32([7.31, 8.31, 9.31])
# Only the largest, times the largest input, is beyond f16.
SPECIAL = np.float32([1, 2, 3, 300])
IN_F16 = "--iree-input-demote-f32-to-f16"


def annotated(model):
    """With a stack trace wherever an exporter may leave one."""
    trace = f'File "/home/{AUTHOR}/net.py", line 7, in forward\n    y = {SOURCE_LINE}["a"]'
    graph = model.graph
    nodes = (*graph.node, *(node for function in model.functions for node in function.node))
    values = (*graph.input, *graph.output, *graph.initializer)
    for part in (model, graph, *model.functions, *nodes, *values):
        part.doc_string = trace
        part.metadata_props.add(key="pkg.torch.onnx.stack_trace", value=trace)
    for attribute in (each for node in nodes for each in node.attribute):
        attribute.doc_string = trace
    return model


def needing_its_weights(folder):
    """A model and its inputs. It goes wrong with IN_F16, and would not with random weights."""
    model = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["": 17]>
        g (float[4] x) => (float[4] y) { y = Mul(x, w) }""")
    model.graph.initializer.append(onnx.numpy_helper.from_array(SPECIAL, "w"))
    onnx.save(annotated(model), folder / "special.onnx")
    np.save(folder / "x.npy", np.float32([0.25, 0.5, 0.75, 220]))
    return folder / "special.onnx", folder / "x.npy"
