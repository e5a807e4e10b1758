"""The worker that writes one of the self-test's networks as an ONNX file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, assert_never

import numpy as np
import onnx
from onnx import helper, numpy_helper

from passbench.engine.jobs.control import Listener
from passbench.engine.model.arrays import Array
from passbench.resources.export.networks import (
    Attention,
    Conv,
    Dense,
    Layer,
    LayerNorm,
    Network,
    Residual,
)
from passbench.resources.export.seeded import Weights

_OPSET = 20
_IR_VERSION = 9


def write_onnx(emit: Listener, network: Network, path: Path) -> None:
    graph = _Graph()
    output = graph.apply(network.layers(Weights()), "input")
    inputs = [helper.make_tensor_value_info("input", onnx.TensorProto.FLOAT, network.input_shape)]
    outputs = [helper.make_tensor_value_info(output, onnx.TensorProto.FLOAT, None)]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "main", inputs, outputs, graph.weights),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
    )
    onnx.save(onnx.shape_inference.infer_shapes(model), path)


class _Graph:
    """Its methods take and give the names of values."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []

    def apply(self, layers: Sequence[Layer], x: str) -> str:
        for layer in layers:
            x = self._layer(layer, x)
        return x

    def _layer(self, layer: Layer, x: str) -> str:
        match layer:
            case Conv(weight, bias, stride, groups):
                pads = [weight.shape[-1] // 2] * 4
                strides = [stride] * 2
                return self._op("Conv", x, weight, bias, pads=pads, strides=strides, group=groups)
            case Dense(weight, bias):
                return self._op("Add", self._op("MatMul", x, weight.T), bias)
            case LayerNorm(scale, bias):
                return self._op("LayerNormalization", x, scale, bias)
            case Attention():
                return self._attention(layer, x)
            case Residual(branch, shortcut):
                return self._op("Add", self.apply(branch, x), self.apply(shortcut, x))
            case "relu":
                return self._op("Relu", x)
            case "relu6":
                return self._op("Clip", x, np.array(0, np.float32), np.array(6, np.float32))
            case "gelu":
                return self._op("Gelu", x)
            case "max_pool":
                return self._op("MaxPool", x, kernel_shape=[3, 3], pads=[1] * 4, strides=[2, 2])
            case "mean":
                return self._op("Flatten", self._op("GlobalAveragePool", x))
        assert_never(layer)

    def _attention(self, layer: Attention, x: str) -> str:
        width = len(layer.query.bias)
        head_width = width // layer.heads

        def heads(projection: Dense, order: list[int]) -> str:
            shape = np.array([0, 0, layer.heads, head_width])
            split = self._op("Reshape", self._layer(projection, x), shape)
            return self._op("Transpose", split, perm=order)

        query = heads(layer.query, [0, 2, 1, 3])
        key = heads(layer.key, [0, 2, 3, 1])
        value = heads(layer.value, [0, 2, 1, 3])
        scale = np.array(head_width**-0.5, np.float32)
        scores = self._op("Mul", self._op("MatMul", query, key), scale)
        mixed = self._op("MatMul", self._op("Softmax", scores), value)
        joined = self._op("Transpose", mixed, perm=[0, 2, 1, 3])
        return self._op("Reshape", joined, np.array([0, 0, width]))

    def _op(self, kind: str, *operands: str | Array, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in operands]
        name = f"{kind.lower()}{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [name], name, **attributes))
        return name

    def _constant(self, array: Array) -> str:
        name = f"weight{len(self.weights)}"
        self.weights.append(numpy_helper.from_array(array, name))
        return name
