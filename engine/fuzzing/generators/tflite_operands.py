"""What TFLite's operators take and give, which its schema does not say.

An operator that is not listed here is tried with one operand and with two.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from passbench.engine.fuzzing.arguments import Arguments
from passbench.engine.fuzzing.draft import Draft, Value
from passbench.engine.fuzzing.generator import Rejected
from passbench.engine.fuzzing.programs import Shape, Size, fixed, is_dynamic
from passbench.engine.fuzzing.tensors import by_run


@dataclass
class OperatorCall:
    """Of an operator on `x`, while it is drawn. `gives` has the types of its results."""

    draft: Draft
    guess: Arguments
    op: str
    x: Value
    options: dict[str, Any]
    gives: list[str]

    def axis(self) -> int:
        self.require_rank(1, 5)
        return self.draft.random.randrange(self.x.rank)

    def signed(self, axis: int) -> int:
        return axis - self.x.rank if self.draft.chance(0.3) else axis

    def length(self, axis: int) -> int:
        if is_dynamic(self.x.shape[axis]):
            raise Rejected
        return self.x.shape[axis][0]

    def each(self, count: int, *choices: int) -> list[int]:
        return [self.draft.pick(*choices) for _ in range(count)]

    def tensor(self, shape: Shape) -> Value:
        return self.draft.tensor(shape, self.x.dtype, constant=self.draft.chance(0.4))

    def weights(self, *lengths: int) -> Value:
        """Floats, which are quantized later if the layer is."""
        depth = max(math.prod(lengths[1:]), 1)
        return self.draft.constant(self.draft.numbers.normal(0, depth**-0.5, lengths), "float32")

    def indices(self, shape: Shape, stops: Any) -> Value:
        arrays = [self.draft.numbers.integers(0, stops, each) for each in by_run(shape)]
        given = [np.asarray(each, np.int32) for each in arrays]
        return self.draft.given(given, constant=self.draft.chance(0.3))

    def require_type(self, *dtypes: str) -> None:
        if self.x.dtype not in dtypes:
            raise Rejected

    def require_rank(self, least: int, most: int) -> None:
        """Many kernels abort on another rank."""
        if not least <= self.x.rank <= most:
            raise Rejected


# It gives the operands, and may change the call's options and results to suit them.
Operands = Callable[[OperatorCall], list[Any]]
_OPERANDS: dict[str, Operands] = {}
_LEAST_TO_SQUARE = 1e-12
_WHOLE_TYPES = {schema.TensorType.INT32: "int32", schema.TensorType.INT64: "int64"}


def operands_of(call: OperatorCall) -> list[Any]:
    return _OPERANDS.get(call.op, _one_or_two)(call)


def _of(ops: str) -> Callable[[Operands], Operands]:
    def register(operands: Operands) -> Operands:
        _OPERANDS.update(dict.fromkeys(ops.split(), operands))
        return operands

    return register


def _one_or_two(call: OperatorCall) -> list[Any]:
    return [call.x] if call.draft.chance(0.5) else _pair(call)


@_of("POW")
def _pair(call: OperatorCall) -> list[Any]:
    call.require_rank(0, 4)
    return call.draft.random.sample([call.x, call.tensor(_broadcast_shape(call))], 2)


@_of("EQUAL NOT_EQUAL LESS LESS_EQUAL GREATER GREATER_EQUAL")
def _comparison(call: OperatorCall) -> list[Any]:
    call.gives = ["bool"]
    return _pair(call)


@_of("CAST BITCAST")
def _conversion(call: OperatorCall) -> list[Any]:
    call.gives = [call.guess.dtype()]
    return [call.x]


@_of("QUANTIZE")
def _quantization(call: OperatorCall) -> list[Any]:
    call.gives = [call.draft.pick("int8", "int8", "uint8", "int16")]
    return [call.x]


@_of("DEQUANTIZE REAL IMAG COMPLEX_ABS")
def _to_floats(call: OperatorCall) -> list[Any]:
    call.gives = ["float32"]
    return [call.x]


@_of("SHAPE RANK BUCKETIZE")
def _to_integers(call: OperatorCall) -> list[Any]:
    call.gives = [_WHOLE_TYPES.get(call.options.get("outType"), "int32")]
    return [call.x]


@_of("WHERE")
def _places(call: OperatorCall) -> list[Any]:
    call.require_rank(1, 4)
    call.gives = ["int64"]
    return [call.x]


@_of("SOFTMAX LOG_SOFTMAX L2_NORMALIZATION")
def _along_rows(call: OperatorCall) -> list[Any]:
    call.require_rank(1, 4)
    if "beta" in call.options:
        call.options["beta"] = call.draft.pick(1.0, 1.0, 0.5, 2.0)
    return [call.x]


@_of("FAKE_QUANT")
def _with_range(call: OperatorCall) -> list[Any]:
    call.require_type("float32")
    call.options |= {"min": call.draft.pick(0.0, -1.0, -2.5), "max": call.draft.pick(1.0, 6.0)}
    return [call.x]


@_of("SELECT SELECT_V2")
def _selection(call: OperatorCall) -> list[Any]:
    call.require_rank(0, 4)
    broadcasts = call.op == "SELECT_V2"
    mask, other = (_broadcast_shape(call) if broadcasts else call.x.shape for _ in range(2))
    return [call.draft.tensor(mask, "bool"), call.x, call.tensor(other)]


@_of("PRELU")
def _slopes(call: OperatorCall) -> list[Any]:
    """The slopes have every axis but the batch, as the converters demand."""
    call.require_rank(2, 4)
    shape = tuple(call.draft.pick(size, fixed(1)) for size in call.x.shape[1:])
    return [call.x, call.tensor(shape)]


@_of("ATAN2")
def _unbroadcast_pair(call: OperatorCall) -> list[Any]:
    """The kernel would read past the end of a smaller operand."""
    return [call.x, call.tensor(call.x.shape)]


@_of("ADD_N PACK")
def _alike(call: OperatorCall) -> list[Any]:
    parts = [call.x, *(call.tensor(call.x.shape) for _ in range(call.draft.pick(1, 2)))]
    if call.op == "PACK":
        call.options["valuesCount"] = len(parts)
    return parts


@_of("CONCATENATION")
def _joined(call: OperatorCall) -> list[Any]:
    call.require_rank(1, 5)
    call.options["fusedActivationFunction"] = schema.ActivationFunctionType.NONE
    return list(call.guess.neighbours())


@_of("MEAN SUM REDUCE_MAX REDUCE_MIN REDUCE_PROD REDUCE_ALL REDUCE_ANY REVERSE_V2")
def _with_axes(call: OperatorCall) -> list[Any]:
    call.require_rank(1, 5)
    return [call.x, call.guess.integers("axis")]


@_of("ARG_MAX ARG_MIN CUMSUM EXPAND_DIMS")
def _with_axis(call: OperatorCall) -> list[Any]:
    call.gives = [_WHOLE_TYPES.get(call.options.get("outputType"), call.x.dtype)]
    return [call.x, call.signed(call.axis())]


@_of("TOPK_V2")
def _largest(call: OperatorCall) -> list[Any]:
    call.require_rank(1, 5)
    call.gives.append("int32")
    return [call.x, call.draft.random.randint(1, call.length(-1))]


@_of("TRANSPOSE")
def _permuted(call: OperatorCall) -> list[Any]:
    call.require_rank(1, 5)
    return [call.x, call.guess.integers("perm")]


@_of("RESHAPE BROADCAST_TO")
def _with_shape(call: OperatorCall) -> list[Any]:
    call.require_rank(1, 5)
    return [call.x, call.guess.integers("shape")]


@_of("SQUEEZE")
def _squeezed(call: OperatorCall) -> list[Any]:
    ones = [axis for axis, size in enumerate(call.x.shape) if size == fixed(1)]
    if not ones:
        raise Rejected
    call.options["squeezeDims"] = [call.signed(call.draft.pick(*ones))]
    return [call.x]


@_of("TILE")
def _repeated(call: OperatorCall) -> list[Any]:
    call.require_rank(1, 5)
    return [call.x, call.each(call.x.rank, 1, 1, 2, 3)]


@_of("FILL")
def _filled(call: OperatorCall) -> list[Any]:
    return [call.each(call.draft.pick(1, 2, 3), 1, 2, 5), call.draft.tensor((), call.x.dtype)]


@_of("RANGE")
def _counted(call: OperatorCall) -> list[Any]:
    """The limit is an input, and so the length is known only when the model runs."""
    call.require_type("float32", "int32", "int64")
    step = call.draft.pick(1, 2, -3)
    limits = [np.array(1 + step * count, call.x.dtype) for count in (5, 18, 2)]
    start, delta = (call.draft.constant(each, call.x.dtype) for each in (1, step))
    return [start, call.draft.given(limits), delta]


@_of("UNIQUE")
def _distinct(call: OperatorCall) -> list[Any]:
    call.require_rank(1, 1)
    call.gives.append(_WHOLE_TYPES[call.options["idxOutType"]])
    return [call.x]


@_of("DILATE")
def _dilated(call: OperatorCall) -> list[Any]:
    call.require_rank(1, 4)
    return [call.x, call.each(call.x.rank, 1, 1, 2, 3), call.tensor(())]


@_of("PAD PADV2 MIRROR_PAD")
def _padded(call: OperatorCall) -> list[Any]:
    """A mirror reaches no further than the tensor is long."""
    call.require_rank(1, 4)
    limits = [min(size) - 1 if call.op == "MIRROR_PAD" else 3 for size in call.x.shape]
    widths = [[min(width, limit) for width in call.each(2, 0, 0, 1, 2, 3)] for limit in limits]
    return [call.x, widths, *([call.tensor(())] if call.op == "PADV2" else [])]


@_of("SLICE")
def _sliced(call: OperatorCall) -> list[Any]:
    call.require_rank(1, 5)
    lengths = [min(size) for size in call.x.shape]
    starts = [call.draft.random.randrange(each) // 2 for each in lengths]
    counts = [call.draft.pick(-1, 1, (each + 1) // 2) for each in lengths]
    return [call.x, starts, counts]


@_of("STRIDED_SLICE")
def _strided(call: OperatorCall) -> list[Any]:
    """An axis that is dropped has a stride of 1, as TensorFlow demands."""
    call.require_rank(1, 4)
    shrunk = call.options["shrinkAxisMask"] % 2**call.x.rank
    call.options |= {"shrinkAxisMask": shrunk, "newAxisMask": 0}
    for mask in ("beginMask", "endMask"):
        call.options[mask] = call.options[mask] % 2**call.x.rank & ~shrunk
    bounds = []
    for axis, length in enumerate(map(min, call.x.shape)):
        low, high = sorted(call.draft.random.sample(range(length + 1), 2))
        forwards = (call.draft.pick(low, low - length), high, call.draft.pick(1, 1, 2, 3))
        backwards = (high - 1, low - 1 - length, call.draft.pick(-1, -2))
        is_dropped = shrunk >> axis & 1
        bounds.append((low, low + 1, 1) if is_dropped else call.draft.pick(forwards, backwards))
    return [call.x, *map(list, zip(*bounds, strict=True))]


@_of("DYNAMIC_UPDATE_SLICE")
def _updated(call: OperatorCall) -> list[Any]:
    call.require_rank(1, 5)
    part = tuple(fixed(call.draft.random.randint(1, min(size))) for size in call.x.shape)
    return [call.x, call.tensor(part), call.indices((fixed(call.x.rank),), 6)]


@_of("SPLIT SPLIT_V UNPACK")
def _parts(call: OperatorCall) -> list[Any]:
    axis = call.axis()
    length = call.length(axis)
    count = length if call.op == "UNPACK" else call.draft.pick(2, 3)
    if count > min(length, 4):
        raise Rejected
    call.gives *= count
    if call.op == "UNPACK":
        call.options |= {"num": count, "axis": call.signed(axis)}
        return [call.x]
    call.options["numSplits"] = count
    if call.op == "SPLIT":
        return [call.signed(axis), call.x]
    sizes = [*[1] * (count - 1), call.draft.pick(-1, length - count + 1)]
    return [call.x, call.draft.random.sample(sizes, count), call.signed(axis)]


@_of("GATHER")
def _gathered(call: OperatorCall) -> list[Any]:
    axis = call.axis()
    batch = call.draft.pick(0, 0, call.draft.random.randint(0, axis))
    call.options |= {"axis": call.signed(axis), "batchDims": batch}
    shape = (*call.x.shape[:batch], *_static_shape(call, call.draft.pick(0, 1, 1, 2)))
    return [call.x, call.indices(shape, min(call.x.shape[axis]))]


@_of("GATHER_ND")
def _gathered_by_rows(call: OperatorCall) -> list[Any]:
    stops = [min(size) for size in call.x.shape[: call.axis() + 1]]
    leading = _static_shape(call, call.draft.pick(0, 1, 2))
    return [call.x, call.indices((*leading, fixed(len(stops))), stops)]


@_of("SCATTER_ND")
def _scattered(call: OperatorCall) -> list[Any]:
    leading = call.axis() + 1
    stops = call.each(call.draft.pick(1, 2), 2, 5, 7)
    indices = call.indices((*call.x.shape[:leading], fixed(len(stops))), stops)
    return [indices, call.x, [*stops, *map(call.length, range(leading, call.x.rank))]]


@_of("EMBEDDING_LOOKUP")
def _looked_up(call: OperatorCall) -> list[Any]:
    call.require_rank(2, 4)
    return [call.indices((call.draft.size(),), call.length(0)), call.x]


@_of("ONE_HOT")
def _one_hot(call: OperatorCall) -> list[Any]:
    call.require_rank(0, 3)
    call.options["axis"] = call.draft.random.randint(-1, call.x.rank)
    return [call.indices(call.x.shape, 6), call.draft.pick(3, 5), call.tensor(()), call.tensor(())]


@_of("UNSORTED_SEGMENT_SUM UNSORTED_SEGMENT_PROD UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_MIN")
def _segments(call: OperatorCall) -> list[Any]:
    call.require_rank(1, 5)
    count = call.draft.pick(1, 2, 3)
    return [call.x, call.indices(call.x.shape[:1], count), count]


@_of("SEGMENT_SUM")
def _sorted_segments(call: OperatorCall) -> list[Any]:
    call.require_rank(1, 5)
    return [call.x, [row // 3 for row in range(call.length(0))]]


@_of("REVERSE_SEQUENCE")
def _reversed(call: OperatorCall) -> list[Any]:
    call.require_rank(2, 5)
    batch, steps = call.draft.random.sample(range(call.x.rank), 2)
    call.options |= {"batchDim": batch, "seqDim": steps}
    return [call.x, call.indices((call.x.shape[batch],), min(call.x.shape[steps]) + 1)]


@_of("MATRIX_DIAG MATRIX_SET_DIAG")
def _diagonal(call: OperatorCall) -> list[Any]:
    call.require_type("float32", "int32", "int64", "int8", "uint8")
    call.require_rank(2, 5)
    if call.op == "MATRIX_DIAG":
        return [call.x]
    return [call.x, call.tensor((*call.x.shape[:-2], fixed(min(map(call.length, (-2, -1))))))]


@_of("NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5")
def _suppressed(call: OperatorCall) -> list[Any]:
    """The operand has the scores."""
    call.require_rank(1, 1)
    call.require_type("float32")
    if any(np.unique(scores).size < scores.size for scores in call.x.arrays):
        # Of equal scores, any may win.
        raise Rejected
    boxes = [call.draft.numbers.random((call.length(0), 4), np.float32) for _ in call.x.arrays]
    limits = [call.draft.pick(0.3, 0.6), call.draft.pick(0.0, 0.5)]
    call.gives = ["int32", "int32"]
    if call.op.endswith("5"):
        limits.append(call.draft.pick(0.0, 0.5))
        call.gives.insert(1, "float32")
    scalars = [call.draft.constant(each, "float32") for each in limits]
    return [call.draft.given(boxes), call.x, call.draft.pick(1, 3, 8), *scalars]


@_of("RFFT2D")
def _transformed(call: OperatorCall) -> list[Any]:
    call.require_rank(2, 4)
    call.gives = ["complex64"]
    return [call.x, call.each(2, 2, 4, 8, 16)]


@_of("RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR")
def _resized(call: OperatorCall) -> list[Any]:
    call.require_rank(4, 4)
    call.options["halfPixelCenters"] &= not call.options["alignCorners"]
    return [call.x, [call.draft.pick(1, 3, 8, 13, 2 * call.length(axis)) for axis in (1, 2)]]


@_of("SPACE_TO_DEPTH DEPTH_TO_SPACE")
def _shuffled(call: OperatorCall) -> list[Any]:
    """Few images divide into blocks, so it takes one of its own."""
    block = call.options["blockSize"]
    multiples = (1, block, block, 1) if call.op == "SPACE_TO_DEPTH" else (1, 1, 1, block**2)
    lengths = call.draft.random.sample((1, 2, 3, 5, 7), 4)
    shape = tuple(fixed(length * each) for length, each in zip(lengths, multiples, strict=True))
    call.x = call.draft.tensor(shape, call.x.dtype)
    return [call.x]


@_of("SPACE_TO_BATCH_ND BATCH_TO_SPACE_ND")
def _in_blocks(call: OperatorCall) -> list[Any]:
    call.require_rank(3, 4)
    blocks = call.each(call.x.rank - 2, 1, 2, 2, 3)
    edges = [call.each(2, 0, 0, 1) for _ in blocks]
    if call.op == "SPACE_TO_BATCH_ND":
        for axis, (block, edge) in enumerate(zip(blocks, edges, strict=True), 1):
            edge[1] += -(call.length(axis) + sum(edge)) % block
    return [call.x, blocks, edges]


@_of("AVERAGE_POOL_2D MAX_POOL_2D L2_POOL_2D LOCAL_RESPONSE_NORMALIZATION")
def _pooled(call: OperatorCall) -> list[Any]:
    call.require_rank(4, 4)
    # LiteRT keeps squares that a kernel flushes to zero.
    if call.op == "L2_POOL_2D" and np.abs(call.x.arrays[0]).max() < _LEAST_TO_SQUARE:
        raise Rejected
    if "radius" in call.options:
        call.options["radius"] = call.draft.pick(0, 1, 2, 5)
    return [call.x]


@_of("BATCH_MATMUL")
def _multiplied(call: OperatorCall) -> list[Any]:
    call.require_rank(2, 5)
    matrix = (call.x.shape[-2 if call.options["adjX"] else -1], *_static_shape(call, 1))
    batch = _broadcast_shape(call)[:-2]
    return [call.x, call.tensor((*batch, *matrix[:: -1 if call.options["adjY"] else 1]))]


@_of("FULLY_CONNECTED")
def _dense(call: OperatorCall) -> list[Any]:
    call.require_rank(2, 4)
    features = _features(call)
    bias = call.draft.pick(None, call.weights(features))
    return [call.x, call.weights(features, call.length(-1)), bias]


@_of("CONV_2D DEPTHWISE_CONV_2D")
def _convolved(call: OperatorCall) -> list[Any]:
    call.require_rank(4, 4)
    channels, window = call.length(-1), call.each(2, 1, 2, 3, 3, 5)
    if call.op == "DEPTHWISE_CONV_2D":
        features = channels * call.options["depthMultiplier"]
        return [call.x, call.weights(1, *window, features), call.weights(features)]
    groups = call.draft.pick(1, 1, 1, *(each for each in (2, 3) if channels % each == 0))
    features = groups * _features(call)
    return [call.x, call.weights(features, *window, channels // groups), call.weights(features)]


@_of("CONV_3D")
def _convolved_volume(call: OperatorCall) -> list[Any]:
    call.require_rank(5, 5)
    features = _features(call)
    weights = call.weights(*call.each(3, 1, 2, 3), call.length(-1), features)
    return [call.x, weights, call.weights(features)]


@_of("TRANSPOSE_CONV CONV_3D_TRANSPOSE")
def _transposed(call: OperatorCall) -> list[Any]:
    spatial = "HW" if call.op == "TRANSPOSE_CONV" else "DHW"
    call.require_rank(len(spatial) + 2, len(spatial) + 2)
    features, window = _features(call), call.each(len(spatial), 1, 2, 3, 4)
    call.options |= {name: 1 for name in call.options if name.startswith("dilation")}
    strides = [call.options[f"stride{axis}"] for axis in spatial]
    shape = transposed_shape(call.x, features, window, strides, call.options["padding"])
    lengths = (features, *window) if call.op == "TRANSPOSE_CONV" else (*window, features)
    bias = [call.weights(features)] if call.draft.chance(0.5) else []
    return [shape, call.weights(*lengths, call.length(-1)), call.x, *bias]


@_of("RNN UNIDIRECTIONAL_SEQUENCE_RNN LSTM UNIDIRECTIONAL_SEQUENCE_LSTM")
def _recurrent(call: OperatorCall) -> list[Any]:
    rank = 3 if "SEQUENCE" in call.op else 2
    call.require_rank(rank, rank)
    call.require_type("float32")
    if call.op == "LSTM" and call.draft.chance(0.3):
        return _basic_lstm(call)
    units = _features(call)
    state = (call.length(1 if call.options.get("timeMajor") else 0), units)
    gates = range(4 if "LSTM" in call.op else 1)
    weights = [call.weights(units, depth) for depth in (call.length(-1), units) for _ in gates]
    biases = [call.weights(units) for _ in gates]
    # Without an activation, LiteRT's LSTM reads what was left in a buffer.
    if call.draft.chance(0.6) or not call.options["fusedActivationFunction"]:
        call.options["fusedActivationFunction"] = schema.ActivationFunctionType.TANH
    if "RNN" in call.op:
        return [call.x, *weights, *biases, state]
    has_peepholes = call.draft.chance(0.5)
    peepholes = [call.weights(units) if has_peepholes else None for _ in range(3)]
    return [call.x, *weights, *peepholes, *biases, None, None, state, state, *[None] * 4]


@_of("BIDIRECTIONAL_SEQUENCE_RNN BIDIRECTIONAL_SEQUENCE_LSTM")
def _both_ways(call: OperatorCall) -> list[Any]:
    call.require_rank(3, 3)
    call.require_type("float32")
    call.options["fusedActivationFunction"] = schema.ActivationFunctionType.TANH
    call.gives *= 1 if call.options["mergeOutputs"] else 2
    # With the batch first and merged outputs, LiteRT's LSTM reads past the end of its state.
    if "LSTM" in call.op and call.options["mergeOutputs"]:
        call.options["timeMajor"] = True
    units = _features(call)
    state = (call.length(1 if call.options["timeMajor"] else 0), units)
    gates = range(4 if "LSTM" in call.op else 1)
    operands: list[Any] = [call.x]
    for _ in ("forwards", "backwards"):
        weights = [call.weights(units, depth) for depth in (call.length(-1), units) for _ in gates]
        biases = [call.weights(units) for _ in gates]
        if "RNN" in call.op:
            operands += [*weights, *biases, state]
        else:
            operands += [*weights, *[None] * 3, *biases, None, None]
    return operands + ([None] * 3 if "RNN" in call.op else [*[state] * 4, *[None] * 9])


def _basic_lstm(call: OperatorCall) -> list[Any]:
    call.options = {
        "kernelType": schema.LSTMKernelType.BASIC,
        "fusedActivationFunction": schema.ActivationFunctionType.TANH,
    }
    call.gives *= 4
    units = _features(call)
    state = (fixed(call.length(0)), fixed(units))
    hidden = call.draft.tensor(state, "float32")
    memory = call.draft.tensor(state, "float32")
    weights = call.weights(4 * units, call.length(1) + units)
    return [call.x, hidden, weights, call.weights(4 * units), memory]


@_of("SVDF")
def _filtered(call: OperatorCall) -> list[Any]:
    call.require_rank(2, 2)
    call.require_type("float32")
    call.options["rank"] = call.draft.pick(1, 2)
    units, memory = _features(call), call.draft.pick(1, 4, 5)
    filters = units * call.options["rank"]
    weights = [call.weights(filters, depth) for depth in (call.length(1), memory)]
    return [call.x, *weights, call.weights(units), (call.length(0), memory * filters)]


def transposed_shape(
    x: Value, features: int, window: list[int], strides: list[int], padding: int
) -> list[int]:
    """That of a transposed convolution's result, which is an operand of it."""
    if any(map(is_dynamic, x.shape)):
        raise Rejected
    batch, *lengths, _ = x.arrays[0].shape
    axes = zip(lengths, window, strides, strict=True)
    if padding == schema.Padding.SAME:
        return [batch, *(length * stride for length, _, stride in axes), features]
    return [batch, *((length - 1) * stride + reach for length, reach, stride in axes), features]


def _broadcast_shape(call: OperatorCall) -> Shape:
    shape = call.x.shape[call.draft.pick(0, 0, call.draft.random.randint(0, call.x.rank)) :]
    return tuple(fixed(1) if call.draft.chance(0.2) else size for size in shape)


def _static_shape(call: OperatorCall, rank: int) -> tuple[Size, ...]:
    return tuple(map(fixed, call.draft.random.sample((1, 2, 3, 5, 9, 17), rank)))


def _features(call: OperatorCall) -> int:
    return call.draft.pick(1, 3, 8, 17)
