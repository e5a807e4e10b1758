"""Edits operators that the converter lacks or gets wrong into others that it takes. For workers."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from passbench.engine.frontends.tflite.flatbuffer import LiteFile, dtype_of, is_dynamic, shape_of

_Activation = schema.ActivationFunctionType
_ACTIVATIONS = {
    _Activation.RELU: "RELU",
    _Activation.RELU6: "RELU6",
    _Activation.RELU_N1_TO_1: "RELU_N1_TO_1",
}
_POOLS = ("AVERAGE_POOL_2D", "L2_POOL_2D", "MAX_POOL_2D")
_OF_BOOLEANS = {
    **dict.fromkeys(("REDUCE_MAX", "SUM"), "REDUCE_ANY"),
    **dict.fromkeys(("REDUCE_MIN", "REDUCE_PROD"), "REDUCE_ALL"),
}


class _Layer:
    """An operator, and its first operand `x`."""

    def __init__(self, file: LiteFile, graph: Any, operator: Any, name: str) -> None:
        self.file = file
        self.graph = graph
        self.operator = operator
        self.name = name
        self.options = operator.builtinOptions
        self.x = graph.tensors[operator.inputs[0]]

    def put_before(self, name: str, *lists: list[int], place: int = 0) -> Any:
        """A new operator takes that operand and the lists. Its result replaces the operand."""
        inputs = list(self.operator.inputs)
        operand = self.graph.tensors[inputs[place]]
        others = self._constants(lists)
        between = self._tensor_like(operand)
        position = self._position()
        self.file.add_operator(self.graph, position, name, [inputs[place], *others], between)
        inputs[place] = between
        self.operator.inputs = inputs
        return self.graph.tensors[between]

    def put_after(self, name: str, *lists: list[int]) -> Any:
        """A new operator gives the result, from the tensor that is returned and the lists."""
        (result,) = self.operator.outputs
        between = self._tensor_like(self.graph.tensors[result])
        inputs = [between, *self._constants(lists)]
        self.file.add_operator(self.graph, self._position() + 1, name, inputs, result)
        self.operator.outputs = [between]
        return self.graph.tensors[between]

    def _constants(self, lists: Sequence[list[int]]) -> list[int]:
        return [self.file.add_constant(self.graph, self.x, np.array(x, np.int32)) for x in lists]

    def _tensor_like(self, tensor: Any) -> int:
        index = self.file.add_tensor(self.graph, tensor, dtype_of(tensor))
        self.graph.tensors[index].quantization = tensor.quantization
        return index

    def _position(self) -> int:
        return int(self.graph.operators.index(self.operator))


def replace_with_equivalents(file: LiteFile) -> None:
    for graph, operator, name in file.operators():
        for names, edit in _EDITS:
            if name in names:
                edit(_Layer(file, graph, operator, name))


def _activate_apart(pool: _Layer) -> None:
    """The converter drops a pool's fused activation."""
    if pool.options.fusedActivationFunction in _ACTIVATIONS:
        pool.put_after(_ACTIVATIONS[pool.options.fusedActivationFunction])
        pool.options.fusedActivationFunction = _Activation.NONE


def _pool_squares(pool: _Layer) -> None:
    pool.put_before("SQUARE")
    pool.file.set_builtin(pool.operator, "AVERAGE_POOL_2D")
    pool.put_after("SQRT")


def _crop_to_windows(layer: _Layer) -> None:
    """TOSA refuses an image whose last rows no window reaches."""
    options = layer.options
    if layer.name == "CONV_3D":
        window = np.array(shape_of(layer.graph.tensors[layer.operator.inputs[1]])[:3])
        dilations = [options.dilationDFactor, options.dilationHFactor, options.dilationWFactor]
        reach = (window - 1) * dilations + 1
        strides = [options.strideD, options.strideH, options.strideW]
    elif options.padding != schema.Padding.SAME:
        return
    elif "POOL" in layer.name:
        reach = np.array([options.filterHeight, options.filterWidth])
        strides = [options.strideH, options.strideW]
    else:
        window = np.array(shape_of(layer.graph.tensors[layer.operator.inputs[1]])[1:3])
        reach = (window - 1) * [options.dilationHFactor, options.dilationWFactor] + 1
        strides = [options.strideH, options.strideW]
    signature = layer.x.shapeSignature
    batch, *lengths, channels = shape_of(layer.x) if signature is None else signature
    counts = np.array(shape_of(layer.graph.tensors[layer.operator.outputs[0]])[1:-1])
    ends = (counts - 1) * strides + reach
    reached = np.minimum(ends, lengths).tolist()
    # The converter crops for these itself, unless it also has to pad.
    is_left_to_converter = layer.name.endswith("CONV_2D") and (ends <= lengths).all()
    if reached == lengths or min(lengths) < 0 or is_left_to_converter:
        return
    cropped = layer.put_before("SLICE", [0] * (len(lengths) + 2), [-1, *reached, -1])
    cropped.shape = [layer.x.shape[0], *reached, layer.x.shape[-1]]
    cropped.shapeSignature = [batch, *reached, channels]


def _broadcast_batches(product: _Layer) -> None:
    """The converter repeats a single matrix, and no other batch."""
    operands = [product.graph.tensors[index] for index in product.operator.inputs]
    batches = [tuple(shape_of(each)[:-2]) for each in operands]
    if any(map(is_dynamic, operands)) or min(map(math.prod, batches)) == 1:
        return
    common = np.broadcast_shapes(*batches)
    for place, operand in enumerate(operands):
        if batches[place] != common:
            shape = [*common, *shape_of(operand)[-2:]]
            repeated = product.put_before("BROADCAST_TO", shape, place=place)
            repeated.shape = shape
            repeated.shapeSignature = None


def _multiply_as_rows(product: _Layer) -> None:
    """The converter cannot repeat a matrix for a dynamic batch, so the batch becomes more rows."""
    matrix = product.graph.tensors[product.operator.inputs[1]]
    result = product.graph.tensors[product.operator.outputs[0]]
    is_transposed = product.options and product.options.adjX
    if is_transposed or len(shape_of(matrix)) != 2 or not is_dynamic(product.x):
        return
    shape = [int(size) for size in result.shapeSignature] if is_dynamic(result) else []
    depth = product.x.shapeSignature[-1]
    if len(shape) < 3 or shape.count(-1) > 1 or -1 in (depth, shape[-1]):
        return
    for rows in (product.put_before("RESHAPE", [-1, depth]), product.put_after("RESHAPE", shape)):
        *leading, width = shape_of(rows)
        rows.shape = [math.prod(leading), width]
        rows.shapeSignature = [-1, width]


def _count_axis_from_start(gather: _Layer) -> None:
    if gather.options and gather.options.axis < 0:
        gather.options.axis += len(shape_of(gather.x))
        gather.file.is_edited = True


def _compare_booleans_as_bytes(layer: _Layer) -> None:
    """To TOSA's lowering, true is -1."""
    if dtype_of(layer.x) == "bool":
        layer.file.set_type(layer.put_before("CAST"), "int8")


def _reduce_logically(layer: _Layer) -> None:
    if dtype_of(layer.x) == "bool":
        layer.file.set_builtin(layer.operator, _OF_BOOLEANS[layer.name])


_EDITS: tuple[tuple[tuple[str, ...], Callable[[_Layer], None]], ...] = (
    (_POOLS, _activate_apart),
    ((*_POOLS, "CONV_2D", "CONV_3D", "DEPTHWISE_CONV_2D"), _crop_to_windows),
    (("L2_POOL_2D",), _pool_squares),
    (("BATCH_MATMUL",), _broadcast_batches),
    (("BATCH_MATMUL",), _multiply_as_rows),
    (("GATHER",), _count_axis_from_start),
    (("ARG_MAX", "ARG_MIN"), _compare_booleans_as_bytes),
    (tuple(_OF_BOOLEANS), _reduce_logically),
)
