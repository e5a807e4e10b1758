"""A source node's attributes and weights, against what each format's own library reads."""

import numpy as np
import onnx
import pytest
import torch
from ai_edge_litert.interpreter import Interpreter

from passbench.engine import Control, open_model
from passbench.engine.blame.cutter import source_graph
from passbench.engine.model.weights import WeightReader
from tests.reference import CNN, FILES


def first_node(path, op):
    model = open_model(path)
    graph = source_graph(model, model.entry().name, Control())
    return next(node for node in graph.nodes if op in node.op.lower())


def assert_describes(weight, array):
    assert weight.type == f"{array.dtype}{list(array.shape)}" and weight.bytes == array.nbytes
    found = weight.figures
    expected = [array.min(), array.max(), array.mean(), array.std()]
    assert [found.min, found.max, found.mean, found.std] == pytest.approx(expected, abs=1e-6)


def test_onnx():
    graph = onnx.load(CNN).graph
    own = next(node for node in graph.node if node.op_type == "Conv")
    node = first_node(CNN, "conv")
    values = {each.name: str(onnx.helper.get_attribute_value(each)) for each in own.attribute}
    assert dict(node.attributes) == values != {}
    (tensor,) = (each for each in graph.initializer if each.name == own.input[1])
    assert_describes(node.weights[0], onnx.numpy_helper.to_array(tensor))


def test_pytorch(tmp_path):
    layer = torch.nn.Conv2d(4, 6, 3, stride=(2, 1), groups=2)
    program = torch.export.export(layer, (torch.zeros(1, 4, 8, 8),))
    torch.export.save(program, tmp_path / "conv.pt2")
    node = first_node(tmp_path / "conv.pt2", "conv")
    assert {("stride", "[2, 1]"), ("groups", "2")} <= set(node.attributes)
    assert [weight.name for weight in node.weights] == ["weight", "bias"]
    assert_describes(node.weights[0], layer.weight.detach().numpy())


def test_tflite():
    path = FILES / "cnn_int8.tflite"
    node = first_node(path, "conv")
    assert {("padding", "SAME"), ("fused_activation_function", "RELU")} <= set(node.attributes)
    array = Interpreter(str(path)).get_tensor(int(node.inputs[1]))
    assert_describes(node.weights[0], array)


def test_stablehlo():
    node = first_node(FILES / "jax_cnn.mlir", "convolution")
    assert ("feature_group_count", "1") in node.attributes
    (weight,) = node.weights
    assert weight.type == "float32[4, 3, 3, 3]" and weight.figures.std > 0


def test_figures_leave_out_what_is_not_finite_and_huge_weights_are_not_read():
    mask = np.float32([-np.inf, np.nan, 0, 2] * 4)
    figures = WeightReader().describe("mask", "float32", mask.shape, lambda: mask).figures
    assert (figures.min, figures.max, figures.zeros) == (0, 2, 0.5)
    huge = WeightReader().describe("table", "bfloat16", (1 << 20, 4096), pytest.fail)
    assert (huge.bytes, huge.figures) == (1 << 33, None)
