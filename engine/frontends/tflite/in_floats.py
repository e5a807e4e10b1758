"""Edits quantized operators of a `.tflite` file so that they compute in f32. For workers."""

from typing import Any

import numpy as np

from passbench.engine.frontends.tflite.flatbuffer import LiteFile, dtype_of, is_quantized
from passbench.engine.frontends.tflite.layers import calls_subgraphs, tensors_in
from passbench.engine.model.arrays import Array

# These take quantized weights with float activations, which is dynamic-range quantization.
_WITH_DYNAMIC_RANGE = """
    BATCH_MATMUL BIDIRECTIONAL_SEQUENCE_LSTM BIDIRECTIONAL_SEQUENCE_RNN CONV_2D DEPTHWISE_CONV_2D
    EMBEDDING_LOOKUP FULLY_CONNECTED LSTM RNN SVDF TRANSPOSE_CONV UNIDIRECTIONAL_SEQUENCE_LSTM
    UNIDIRECTIONAL_SEQUENCE_RNN
""".split()
_ODD_WIDTHS = ("int4", "int32", "int64")


def dynamic_range_operators(file: LiteFile) -> list[tuple[Any, Any, str]]:
    """As LiteFile.operators. Old files call their weights uint8, which this changes to int8."""
    found = []
    for graph, operator, name in file.operators():
        if name not in _WITH_DYNAMIC_RANGE:
            continue
        operands = [graph.tensors[index] for index in tensors_in(operator.inputs)]
        weights = list(filter(is_quantized, operands))
        if weights and dtype_of(graph.tensors[operator.outputs[0]]) == "float32":
            found.append((graph, operator, name))
            for each in weights:
                if dtype_of(each) == "uint8" and not np.any(each.quantization.zeroPoint):
                    file.set_type(each, "int8")
    return found


def has_blocks(tensor: Any) -> bool:
    """Whether it has a scale for each run of values along its last axis."""
    return bool(tensor.quantization and tensor.quantization.details)


def is_narrow(tensor: Any) -> bool:
    return is_quantized(tensor) or dtype_of(tensor) == "float16"


def compute_in_floats(file: LiteFile, graph: Any, operator: Any) -> None:
    """Dequantizes its operands before it, and quantizes its results after it."""
    if any(is_quantized(graph.tensors[index]) for index in operator.outputs):
        file.emulated.add(operator)
    operator.inputs = [
        _dequantized(file, graph, operator, index) if index >= 0 else index
        for index in operator.inputs
    ]
    operator.outputs = [_to_quantize(file, graph, operator, index) for index in operator.outputs]
    operator.intermediates = None


def emulated_outputs(file: LiteFile, graph: Any) -> list[bool]:
    """For each output, whether it follows from a quantized operator that computes in floats."""
    is_elsewhere = not file.emulated.issubset(graph.operators or ())
    fed: set[int] = set()
    for operator in graph.operators or ():
        may_call_one = is_elsewhere and calls_subgraphs(operator)
        if (
            operator in file.emulated
            or may_call_one
            or fed.intersection(tensors_in(operator.inputs))
        ):
            fed.update(tensors_in(operator.outputs))
    return [index in fed for index in tensors_in(graph.outputs)]


def _dequantized(file: LiteFile, graph: Any, operator: Any, index: int) -> int:
    tensor = graph.tensors[index]
    if not is_narrow(tensor) or tensor.sparsity:
        return index
    # DEQUANTIZE takes neither.
    if file.is_constant(tensor) and (dtype_of(tensor) in _ODD_WIDTHS or has_blocks(tensor)):
        steps, scales = steps_and_scales(file, graph, tensor)
        return file.add_constant(graph, tensor, (steps * scales).astype(np.float32))
    result = file.add_tensor(graph, tensor, "float32")
    if tensor.isVariable:
        graph.tensors[result].isVariable = True
    else:
        name = "DEQUANTIZE" if is_quantized(tensor) else "CAST"
        file.add_operator(graph, graph.operators.index(operator), name, [index], result)
    return result


def _to_quantize(file: LiteFile, graph: Any, operator: Any, index: int) -> int:
    if not is_narrow(graph.tensors[index]):
        return index
    result = file.add_tensor(graph, graph.tensors[index], "float32")
    name = "QUANTIZE" if is_quantized(graph.tensors[index]) else "CAST"
    file.add_operator(graph, graph.operators.index(operator) + 1, name, [result], index)
    return result


def steps_and_scales(file: LiteFile, graph: Any, tensor: Any) -> tuple[Array, Array]:
    """The product of the two is a quantized constant's value. They have the same rank."""
    steps = file.array(tensor)
    given = tensor.quantization
    if has_blocks(tensor):
        scales = file.array(graph.tensors[given.details.scales]).astype(np.float32)
        blocks = scales.reshape(*steps.shape[:-1], -1)
        return steps, np.repeat(blocks, given.details.blockSize, -1)
    shape = [-1 if axis == given.quantizedDimension else 1 for axis in range(steps.ndim)]
    if given.zeroPoint is not None and np.any(given.zeroPoint):
        steps = steps.astype(np.int32) - np.reshape(given.zeroPoint, shape).astype(np.int32)
    return steps, np.reshape(given.scale, shape).astype(np.float32)
