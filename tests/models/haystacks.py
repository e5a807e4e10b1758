"""The sample faults, buried among harmless nodes."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from tests.reference import FILES, load_onnx

# Together they neither wash an error out nor blow it up.
HARMLESS = ("Sub", "Tanh", "Add", "Mul", "Neg")


def _chain(graph, value, count, stem):
    """With residuals, so that a cut may cross several values."""
    values = [value]
    for n in range(count):
        op, name = HARMLESS[n % len(HARMLESS)], f"{stem}{n}"
        operands = [values[-1]]
        if op == "Add":
            operands.append(values[-2])
        elif op in ("Sub", "Mul"):
            weight = np.float32(0.7)
            graph.initializer.append(numpy_helper.from_array(np.asarray(weight), f"{name}_w"))
            operands.append(f"{name}_w")
        graph.node.append(helper.make_node(op, operands, [f"{name}_out"], name))
        values.append(f"{name}_out")
    return values[-1]


def buried(sample, folder, count=100):
    """The faulty node is called `needle`, and stands three fifths of the way in."""
    model = load_onnx(FILES / f"{sample}.onnxtxt")
    graph, nodes = (
        model.graph,
        [onnx.NodeProto.FromString(n.SerializeToString()) for n in model.graph.node],
    )
    graph.ClearField("node")
    nodes[0].input[0] = _chain(graph, "x", count * 3 // 5, "before")
    nodes[-1].name = "needle"
    graph.node.extend(nodes)
    graph.output[0].name = _chain(graph, "y", count - count * 3 // 5, "after")
    onnx.save(model, path := folder / f"{sample} é {count}.onnx")
    return path
