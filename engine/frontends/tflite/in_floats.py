"""Edits quantized operators of a `.tflite` file so that they compute in f32. For workers."""

from typing import Any

import numpy as np

from passbench.engine.frontends.tflite.flatbuffer import LiteFile, dtype_of, is_quantized
from passbench.engine.model.arrays import Array

# These take quantized weights with float activations, which is dynamic-range quantization.
_WITH_DYNAMIC_RANGE = """
    BATCH_MATMUL BIDIRECTIONAL_SEQUENCE_LSTM BIDIRECTIONAL_SEQUENCE_RNN CONV_2D DEPTHWISE_CONV_2D
    FULLY_CONNECTED LSTM RNN SVDF TRANSPOSE_CONV UNIDIRECTIONAL_SEQUENCE_LSTM
    UNIDIRECTIONAL_SEQUENCE_RNN
""".split()


def dynamic_range_operators(file: LiteFile) -> list[tuple[Any, Any]]:
    """Each after its subgraph."""
    return [
        (graph, operator)
        for graph, operator, name in file.operators()
        if name in _WITH_DYNAMIC_RANGE
        and dtype_of(graph.tensors[operator.outputs[0]]) == "float32"
        and any(is_quantized(graph.tensors[index]) for index in operator.inputs if index >= 0)
    ]


def compute_in_floats(file: LiteFile, graph: Any, operator: Any) -> None:
    """Dequantizes its operands before it, and quantizes its results after it."""
    operator.inputs = [
        _dequantized(file, graph, operator, index) if index >= 0 else index
        for index in operator.inputs
    ]
    operator.outputs = [_to_quantize(file, graph, operator, index) for index in operator.outputs]
    operator.intermediates = None


def _dequantized(file: LiteFile, graph: Any, operator: Any, index: int) -> int:
    tensor = graph.tensors[index]
    if not is_quantized(tensor) or tensor.sparsity:
        return index
    # DEQUANTIZE takes nothing else.
    is_plain = dtype_of(tensor) in ("int8", "uint8", "int16") and not tensor.quantization.details
    if file.is_constant(tensor) and not is_plain:
        steps, scales = steps_and_scales(file, graph, tensor)
        return file.add_constant(graph, tensor, (steps * scales).astype(np.float32))
    result = file.add_tensor(graph, tensor, "float32")
    if tensor.isVariable:
        graph.tensors[result].isVariable = True
    else:
        file.add_operator(graph, graph.operators.index(operator), "DEQUANTIZE", [index], result)
    return result


def _to_quantize(file: LiteFile, graph: Any, operator: Any, index: int) -> int:
    if not is_quantized(graph.tensors[index]):
        return index
    result = file.add_tensor(graph, graph.tensors[index], "float32")
    file.add_operator(graph, graph.operators.index(operator) + 1, "QUANTIZE", [result], index)
    return result


def steps_and_scales(file: LiteFile, graph: Any, tensor: Any) -> tuple[Array, Array]:
    """The product of the two is a quantized constant's value. They have the same rank."""
    steps = file.array(tensor)
    given = tensor.quantization
    if given.details:
        scales = file.array(graph.tensors[given.details.scales]).astype(np.float32)
        blocks = scales.reshape(*steps.shape[:-1], -1)
        return steps, np.repeat(blocks, given.details.blockSize, -1)
    shape = [-1 if axis == given.quantizedDimension else 1 for axis in range(steps.ndim)]
    if given.zeroPoint is not None and np.any(given.zeroPoint):
        steps = steps.astype(np.int32) - np.reshape(given.zeroPoint, shape).astype(np.int32)
    return steps, np.reshape(given.scale, shape).astype(np.float32)
