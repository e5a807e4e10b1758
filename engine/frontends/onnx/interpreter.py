"""Runs MLIR of the ONNX dialect in ONNX Runtime, as the graph that it spells. For workers.

That tells a fault of the import from one of the conversion to the Torch dialect.
"""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from iree.compiler import ir

from passbench.engine.compiler.mlir.attribute_arrays import read_resource
from passbench.engine.compiler.mlir.types import tensor_of
from passbench.engine.errors import ModelError, first_line
from passbench.engine.jobs.control import Listener
from passbench.engine.model.arrays import Array

_ATTRIBUTE_PREFIX = "torch.onnx."
# Every release of ONNX Runtime that Passbench takes reads this one.
_IR_VERSION = 10


def run(emit: Listener, file: Path, entry: str, arrays: list[Array]) -> list[Array]:
    """Raises ModelError for IR with a body, or with an op that is not ONNX's."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    inputs = {f"input{number}": array for number, array in enumerate(arrays)}
    try:
        with ir.Context(), ir.Location.unknown():
            module = ir.Module.parse(file.read_text("utf-8"))
            function = next(op for op in module.body if op.attributes["sym_name"].value == entry)
            model = _model_of(function, inputs).SerializeToString()
        session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        return [np.asarray(result) for result in session.run(None, inputs)]
    except Exception as error:  # ONNX Runtime's errors have no common base.
        raise ModelError(f"ONNX Runtime cannot run this IR: {first_line(error)}") from error


def _model_of(function: Any, inputs: dict[str, Array]) -> onnx.ModelProto:
    block = function.regions[0].blocks[0]
    names = dict(zip(block.arguments, inputs, strict=True))
    *body, end = (view.operation for view in block)
    nodes = []
    for number, op in enumerate(body):
        if op.name == "torch.constant.none":
            names[op.result] = ""
            continue
        names |= {result: f"value{number}.{n}" for n, result in enumerate(op.results)}
        nodes.append(_node_of(op, names))
    declared = [
        onnx.helper.make_tensor_value_info(
            name, onnx.helper.np_dtype_to_tensor_dtype(array.dtype), array.shape
        )
        for name, array in inputs.items()
    ]
    outputs = [onnx.ValueInfoProto(name=names[value]) for value in end.operands]
    graph = onnx.helper.make_graph(nodes, "main", declared, outputs)
    version = function.attributes["torch.onnx_meta.opset_version"].value
    opset = onnx.helper.make_opsetid("", version)
    return onnx.helper.make_model(graph, opset_imports=[opset], ir_version=_IR_VERSION)


def _node_of(op: Any, names: dict[Any, str]) -> onnx.NodeProto:
    if op.name != "torch.operator" or len(op.regions):
        raise ModelError(f"{op.name} is no plain node of ONNX.")
    attributes = {
        name.removeprefix(_ATTRIBUTE_PREFIX): _value_of(op.attributes[name])
        for name in op.attributes
        if name.startswith(_ATTRIBUTE_PREFIX)
    }
    kind = op.attributes["name"].value.removeprefix("onnx.")
    operands = [names[value] for value in op.operands]
    results = [names[value] for value in op.results]
    return onnx.helper.make_node(kind, operands, results, **attributes)


def _value_of(attribute: Any) -> Any:
    if isinstance(attribute, ir.ArrayAttr):
        return [_value_of(each) for each in attribute]
    if isinstance(attribute, ir.IntegerAttr | ir.FloatAttr | ir.StringAttr):
        return attribute.value
    dtype = np.dtype(tensor_of("", str(attribute.type)).dtype)
    shape = attribute.type.shape
    if isinstance(attribute, ir.DenseElementsAttr):
        array = np.broadcast_to(np.array(attribute), shape).astype(dtype)
    else:
        array = read_resource(attribute, dtype).reshape(shape)
    return onnx.numpy_helper.from_array(array)
