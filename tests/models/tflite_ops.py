"""TFLite's builtin ops as cases, in float32 and in int8, with LiteRT's results."""

import functools
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import OpResolverType
from flatbuffers import flexbuffers

from tests.models.batched_suite import mismatch
from tests.models.tflite import LiteRT
from tests.models.tflite_writer import make, write_model
from tests.reference import floats

# A scale and a zero point. A constant may have a scale for each channel, and then their axis.
INPUT, WEIGHT, OUTPUT = (0.03, -5), (0.03, 0), (0.1, 7)
PROBABILITY = (1 / 256, -128)


@dataclass
class Operand:
    array: np.ndarray
    is_constant: bool = False
    quantization: tuple | None = None
    is_variable: bool = False


@dataclass
class Case:
    """`results` are the outputs' types. `options` are the fields of the table `options_type`.

    A quantized result may be off by `steps`.
    """

    name: str
    operands: list
    results: tuple
    options_type: str = ""
    options: dict = field(default_factory=dict)
    quantization: tuple | None = None
    steps: int = 1

    @property
    def op(self):
        return self.name.split()[0]

    @functools.cached_property
    def expected(self):
        kernels = OpResolverType.BUILTIN_REF
        # This op's reference kernel leaves out the last channel of each window.
        if self.op == "LOCAL_RESPONSE_NORMALIZATION":
            kernels = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
        with tempfile.TemporaryDirectory() as folder:
            path, inputs = _write([self], Path(folder), lambda case: [()] * len(case.results))
            return LiteRT(path, kernels)({f"input{n}": x for n, x in enumerate(inputs)})

    def mismatch(self, outputs):
        return mismatch(outputs, self.expected, steps=self.steps if self.quantization else 0)


def write(cases, folder):
    return _write(cases, folder, lambda case: [each.shape for each in case.expected])


def _write(cases, folder, shapes_of):
    names = list(dict.fromkeys(case.op for case in cases))
    graph = make("SubGraph", name="main", tensors=[], inputs=[], outputs=[], operators=[])
    buffers, inputs = [], []

    def tensor(name, shape, dtype, quantization, buffer=0):
        type = getattr(schema.TensorType, np.dtype(dtype).name.upper())
        made = make("Tensor", name=name, shape=list(shape), type=type, buffer=buffer, hasRank=True)
        if quantization:
            scales = np.float32(quantization[0]).reshape(-1)
            made.quantization = make(
                "QuantizationParameters",
                scale=scales,
                zeroPoint=[quantization[1]] * len(scales),
                quantizedDimension=quantization[2] if len(quantization) > 2 else 0,
            )
        graph.tensors.append(made)
        return len(graph.tensors) - 1

    def operand(x):
        if x is None:
            return -1
        form = (x.array.shape, x.array.dtype, x.quantization)
        if x.is_variable:
            index = tensor(f"state{len(graph.tensors)}", *form)
            graph.tensors[index].isVariable = True
            return index
        if x.is_constant:
            buffers.append(_stored(x.array))
            return tensor(f"constant{len(buffers)}", *form, len(buffers))
        graph.inputs.append(tensor(f"input{len(inputs)}", *form))
        inputs.append(x.array)
        return graph.inputs[-1]

    for number, case in enumerate(cases):
        operator = make("Operator", opcodeIndex=names.index(case.op))
        operator.inputs = [operand(each) for each in case.operands]
        operator.outputs = [
            tensor(f"case{number}/result{index}", shape, dtype, case.quantization)
            for index, (shape, dtype) in enumerate(zip(shapes_of(case), case.results, strict=True))
        ]
        if case.op.startswith("TFLite_"):
            operator.customOptions = list(flexbuffers.Dumps(case.options))
        elif case.options_type:
            kind = f"{case.options_type}Options"
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, kind)
            operator.builtinOptions = make(kind, **case.options)
        graph.operators.append(operator)
        graph.outputs += operator.outputs
    return write_model(folder / "model.tflite", names, [graph], buffers), inputs


def _stored(array):
    if array.dtype.name != "int4":
        return array
    nibbles = array.astype(np.int8).view(np.uint8).ravel() & 15
    return nibbles[0::2] | nibbles[1::2] << 4


def case(name, options_type, *operands, gives=None, **options):
    """An array is an input, and a list or a number is a constant of int32."""

    def operand(x):
        if x is None or isinstance(x, Operand):
            return x
        return Operand(x) if isinstance(x, np.ndarray) else Operand(np.array(x, np.int32), True)

    results = (gives,) if isinstance(gives, str) else gives or ("float32",)
    return Case(name, [operand(x) for x in operands], results, options_type, options)


def weights(*shape):
    return Operand(floats(*shape, seed=sum(shape)), True)


def constant(value, dtype=np.float32):
    return Operand(np.array(value, dtype), True)


X, Y, ROW, IMAGE = floats(3, 4), floats(3, 4, seed=2), floats(4, seed=3), floats(2, 7, 6, 4)
VOLUME, IDS = floats(1, 4, 5, 4, 2), np.int32([2, 0, 2])
INTEGERS, DIVISORS = (X * 9).astype(np.int32), np.int32([3, -2, 5, -7])
WHOLE = np.arange(1, 99, dtype=np.float32)
TWO_KINDS = ("float32", "int32")
STRIDED = {"strideW": 2, "strideH": 2}
POOL = {**STRIDED, "filterWidth": 2, "filterHeight": 3}
RELU, RELU6, TANH, VALID = 1, 3, 4, 1
INT32, INT64 = schema.TensorType.INT32, schema.TensorType.INT64
_UNARY = """ABS CEIL COS ELU EXP FLOOR HARD_SWISH LOGISTIC LOG_SOFTMAX NEG RELU RELU6 RELU_0_TO_1
RELU_N1_TO_1 SIGN SIN SQUARE TANH ZEROS_LIKE""".split()
_COMPARISONS = "EQUAL NOT_EQUAL LESS LESS_EQUAL GREATER GREATER_EQUAL".split()
_REDUCTIONS = "MEAN SUM REDUCE_MAX REDUCE_MIN REDUCE_PROD".split()

PLAIN = [
    *(case(op, "", X * 3) for op in _UNARY),
    *(case(op, "", abs(X)) for op in ("LOG", "SQRT", "RSQRT")),
    *(case(op, "", X, ROW) for op in ("MAXIMUM", "MINIMUM", "SQUARED_DIFFERENCE")),
    *(case(op, "", X.round(), ROW.round(), gives="bool") for op in _COMPARISONS),
    *(case(op, "", X > 0, Y > 0, gives="bool") for op in ("LOGICAL_AND", "LOGICAL_OR")),
    *(case(op, "Reducer", IMAGE, [1, -2]) for op in _REDUCTIONS),
    *(case(op, "Reducer", X > 0, [0], gives="bool") for op in ("REDUCE_ALL", "REDUCE_ANY")),
    *(case(op, op.title(), X, ROW, fusedActivationFunction=RELU) for op in ("ADD", "SUB", "MUL")),
    *(case(op, "", X * 5, ROW) for op in ("FLOOR_DIV", "FLOOR_MOD")),
    *(
        case(f"{op} int32", "", INTEGERS, DIVISORS, gives="int32")
        for op in ("FLOOR_DIV", "FLOOR_MOD")
    ),
    case("ADD_N", "", X, Y, X),
    case("ARG_MAX", "ArgMax", X, -1, gives="int32", outputType=INT32),
    case("ARG_MAX int64", "ArgMax", X, 0, gives="int64", outputType=INT64),
    case("ARG_MIN", "ArgMin", X, 1, gives="int32", outputType=INT32),
    case("ATAN2", "", X, Y),
    case("AVERAGE_POOL_2D", "Pool2D", IMAGE, **POOL),
    case("BATCH_MATMUL", "BatchMatMul", IMAGE, floats(7, 3, 4), adjY=True),
    case("BATCH_TO_SPACE_ND", "", floats(4, 2, 3, 2), [2, 2], [[0, 1], [1, 0]]),
    case("BITCAST", "", X, gives="int32"),
    case("BITWISE_XOR", "", INTEGERS, DIVISORS, gives="int32"),
    case("BROADCAST_TO", "", ROW, [2, 3, 4]),
    case("CAST to int32", "", X * 5, gives="int32"),
    case("CAST to int64", "", X * 5, gives="int64"),
    case("CAST to uint8", "", np.float32([0.7, 1.5, 127.9, 200.6, 255, -3.5, 300]), gives="uint8"),
    case("CAST of int32 to uint8", "", np.int32([0, 127, 128, 200, 255, 300, -1]), gives="uint8"),
    case("CAST of uint8 to int32", "", np.uint8([0, 127, 128, 255]), gives="int32"),
    case("CAST of bool to uint8", "", X > 0, gives="uint8"),
    case("CAST of uint8 to bool", "", np.uint8([0, 127, 128, 255]), gives="bool"),
    case("CAST of float16 to int32", "", (X * 9).astype(np.float16), gives="int32"),
    case("CAST of float16 to uint8", "", np.float16([0.7, 127.9, 200.6]), gives="uint8"),
    case("POW int32", "", INTEGERS, abs(DIVISORS), gives="int32"),
    case("CAST to int8", "", np.float32([-200, -1.9, 1.9, 127.5, 300]), gives="int8"),
    case("CAST to int32 far", "", np.float32([-3e9, -(2**31), 2**31 - 128, 3e9]), gives="int32"),
    case("CAST to bool", "", X.round() / 4, gives="bool"),
    case("CAST from uint8", "", np.uint8([0, 100, 200])),
    case("CONCATENATION", "Concatenation", X, Y, axis=-1),
    case(
        "CONV_2D",
        "Conv2D",
        IMAGE,
        weights(3, 3, 2, 4),
        weights(3),
        **STRIDED,
        fusedActivationFunction=RELU6,
    ),
    case(
        "CONV_2D dilated",
        "Conv2D",
        IMAGE,
        weights(3, 2, 2, 4),
        weights(3),
        strideW=1,
        strideH=1,
        dilationHFactor=2,
        padding=VALID,
    ),
    case("CONV_2D grouped", "Conv2D", IMAGE, weights(6, 3, 3, 2), weights(6), **STRIDED),
    case("CONV_3D", "Conv3D", VOLUME, weights(2, 3, 2, 2, 3), weights(3), strideD=1, **STRIDED),
    case("CUMSUM", "Cumsum", X, 1),
    case("CUMSUM reversed", "Cumsum", IMAGE, 1, exclusive=True, reverse=True),
    case(
        "DEPTHWISE_CONV_2D",
        "DepthwiseConv2D",
        IMAGE,
        weights(1, 3, 3, 8),
        weights(8),
        depthMultiplier=2,
        **STRIDED,
    ),
    case("DEPTH_TO_SPACE", "DepthToSpace", floats(1, 2, 3, 8), blockSize=2),
    case("DEPTH_TO_SPACE by 3", "DepthToSpace", floats(2, 2, 4, 45), blockSize=3),
    case("DEQUANTIZE", "", Operand(INTEGERS.astype(np.int8), quantization=INPUT)),
    case("DIV", "Div", X, ROW),
    case("DIV int32", "Div", INTEGERS, DIVISORS, gives="int32"),
    case("DYNAMIC_UPDATE_SLICE", "", X, Y[:2, :2], np.int32([5, 1])),
    case("EMBEDDING_LOOKUP", "", IDS, weights(3, 4)),
    case("EXPAND_DIMS", "", X, -1),
    case("FILL", "", [2, 3], np.array(1.5, np.float32)),
    case("FLOOR_DIV whole", "", WHOLE, WHOLE),
    case("FULLY_CONNECTED", "FullyConnected", X, weights(5, 4), weights(5)),
    case(
        "FULLY_CONNECTED unbiased", "FullyConnected", IMAGE, weights(5, 4), None, keepNumDims=True
    ),
    case("GATHER", "Gather", X, IDS, axis=1),
    case("GATHER batched", "Gather", X, np.int32([[1, 0], [3, 3], [2, 0]]), axis=1, batchDims=1),
    case("GATHER_ND", "", IMAGE, np.int32([[1, 5], [0, 2]])),
    case("GELU", "Gelu", X * 2),
    case("GELU approximate", "Gelu", X * 2, approximate=True),
    case("L2_NORMALIZATION", "L2Norm", X),
    case("L2_POOL_2D", "Pool2D", IMAGE, **POOL),
    case("LEAKY_RELU", "LeakyRelu", X, alpha=0.2),
    case(
        "LOCAL_RESPONSE_NORMALIZATION",
        "LocalResponseNormalization",
        IMAGE,
        radius=1,
        bias=1,
        alpha=0.5,
        beta=0.75,
    ),
    case("LOGICAL_NOT", "", X > 0, gives="bool"),
    case("MATRIX_DIAG", "", X),
    case("MAX_POOL_2D", "Pool2D", IMAGE, **POOL),
    case("MIRROR_PAD reflect", "MirrorPad", X, [[1, 2], [2, 0]]),
    case("MIRROR_PAD symmetric", "MirrorPad", X, [[1, 2], [2, 0]], mode=1),
    case("ONE_HOT", "OneHot", IDS, 4, constant(2), constant(-1), axis=-1),
    case("PACK", "Pack", X, Y, valuesCount=2, axis=1),
    case("PAD", "", X, [[1, 2], [0, 1]]),
    case("PADV2", "", X, [[1, 2], [0, 1]], constant(1.5)),
    case("POW", "", abs(X), ROW),
    case("POW negative", "", X, constant(3)),
    case("POW signed", "", X.round(), np.float32([2, 3, 0, -1])),
    case("POW of a fraction", "", X, constant(0.3)),
    case("PRELU", "", IMAGE, weights(1, 1, 4)),
    replace(case("QUANTIZE", "", X * 9, gives="int8"), quantization=OUTPUT),
    case("RANK", "", X, gives="int32"),
    case("RESHAPE", "", X, [2, -1]),
    case("RESIZE_BILINEAR", "ResizeBilinear", IMAGE, [10, 9]),
    case("RESIZE_BILINEAR corners", "ResizeBilinear", IMAGE, [10, 4], alignCorners=True),
    case("RESIZE_BILINEAR centres", "ResizeBilinear", IMAGE, [14, 9], halfPixelCenters=True),
    case("RESIZE_NEAREST_NEIGHBOR", "ResizeNearestNeighbor", IMAGE, [10, 9]),
    case("RESIZE_NEAREST_NEIGHBOR doubled", "ResizeNearestNeighbor", IMAGE, [14, 12]),
    case("RESIZE_NEAREST_NEIGHBOR smaller", "ResizeNearestNeighbor", IMAGE, [3, 6]),
    case("RESIZE_NEAREST_NEIGHBOR of a row", "ResizeNearestNeighbor", IMAGE[:, :1], [3, 12]),
    case(
        "RESIZE_NEAREST_NEIGHBOR corners",
        "ResizeNearestNeighbor",
        IMAGE,
        [13, 4],
        alignCorners=True,
    ),
    case(
        "RESIZE_NEAREST_NEIGHBOR centres",
        "ResizeNearestNeighbor",
        IMAGE,
        [14, 9],
        halfPixelCenters=True,
    ),
    case("REVERSE_V2", "", X, [1]),
    case("RIGHT_SHIFT", "", INTEGERS, abs(DIVISORS), gives="int32"),
    case("ROUND", "", (X * 9).round() / 2),
    case("SCATTER_ND", "", np.int32([[3], [0], [1]]), X, [5, 4]),
    case("SCATTER_ND repeated", "", IDS[:, None], X, [5, 4]),
    case("SELECT", "", X > 0, X, Y),
    case("SELECT_V2", "", ROW > 0, X, ROW),
    case("SHAPE", "Shape", X, gives="int32", outType=INT32),
    case("SLICE", "", X, [1, 1], [-1, 2]),
    case("SOFTMAX", "Softmax", X, beta=1),
    case("SOFTMAX scaled", "Softmax", X, beta=0.7),
    case("SPACE_TO_BATCH_ND", "", IMAGE, [2, 2], [[1, 0], [1, 1]]),
    case("SPACE_TO_DEPTH", "SpaceToDepth", floats(1, 4, 6, 2), blockSize=2),
    case("SPLIT", "Split", 1, X, gives=("float32",) * 2, numSplits=2),
    case("SPLIT_V", "SplitV", X, [-1, 1], 1, gives=("float32",) * 2, numSplits=2),
    case("SPLIT_V", "SplitV", X, [1, 3], 1, gives=("float32",) * 2, numSplits=2),
    case("SQUEEZE", "Squeeze", X[:1], squeezeDims=[0]),
    case(
        "STRIDED_SLICE",
        "StridedSlice",
        IMAGE,
        [1, 1, 0, -3],
        [2, 6, 0, 4],
        [1, 2, 3, 1],
        endMask=4,
        shrinkAxisMask=1,
    ),
    case(
        "STRIDED_SLICE backwards",
        "StridedSlice",
        X,
        [0, 0],
        [3, 0],
        [1, -1],
        beginMask=2,
        endMask=2,
    ),
    case("TILE", "", X, [2, 3]),
    case("TOPK_V2", "", X, 2, gives=TWO_KINDS),
    case("TOPK_V2 tied", "", np.float32([[1, 2, 1, 2], [0, *[-np.inf] * 3]]), 3, gives=TWO_KINDS),
    case("TRANSPOSE", "", IMAGE, [2, 0, 3, 1]),
    case("TRANSPOSE_CONV", "TransposeConv", [2, 14, 12, 3], weights(3, 3, 3, 4), IMAGE, **STRIDED),
    case(
        "TRANSPOSE_CONV past its kernel",
        "TransposeConv",
        [2, 21, 18, 3],
        weights(3, 2, 1, 4),
        IMAGE,
        weights(3),
        strideW=3,
        strideH=3,
        fusedActivationFunction=RELU,
    ),
    case(
        "TRANSPOSE_CONV cropped",
        "TransposeConv",
        [2, 13, 11, 3],
        weights(3, 5, 4, 4),
        IMAGE,
        **STRIDED,
    ),
    case(
        "TRANSPOSE_CONV valid",
        "TransposeConv",
        [2, 16, 13, 3],
        weights(3, 3, 3, 4),
        IMAGE,
        padding=VALID,
        **STRIDED,
    ),
    case("UNPACK", "Unpack", X, gives=("float32",) * 3, num=3),
]

# The output's quantization, for the ops that also have a case in int8.
_IN_INT8 = {
    **dict.fromkeys("ABS ADD SUB MUL CONV_2D DEPTHWISE_CONV_2D FULLY_CONNECTED".split(), OUTPUT),
    **dict.fromkeys("TRANSPOSE_CONV BATCH_MATMUL MEAN SUM RELU RELU6 LEAKY_RELU".split(), OUTPUT),
    **dict.fromkeys("PRELU HARD_SWISH GELU SQUARED_DIFFERENCE".split(), OUTPUT),
    **dict.fromkeys("AVERAGE_POOL_2D MAX_POOL_2D CONCATENATION PAD GATHER MAXIMUM".split(), INPUT),
    **dict.fromkeys("RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR REDUCE_MAX TRANSPOSE".split(), INPUT),
    **dict.fromkeys(("LOGISTIC", "SOFTMAX"), PROBABILITY),
    "TANH": (1 / 128, 0),
}


def _in_int8(plain):
    def quantized(x):
        if x is None or x.array.dtype != np.float32:
            return x
        if x.is_constant and x.array.ndim == 1:
            scale = INPUT[0] * WEIGHT[0]
            return Operand((x.array / scale).astype(np.int32), True, (scale, 0))
        scale, zero = quantization = WEIGHT if x.is_constant else INPUT
        array = np.clip(x.array / scale + zero, -127, 127).astype(np.int8)
        return Operand(array, x.is_constant, quantization)

    return replace(
        plain,
        name=f"{plain.name} int8",
        operands=[quantized(x) for x in plain.operands],
        results=("int8",),
        quantization=_IN_INT8[plain.op],
    )


CASES = [*PLAIN, *(_in_int8(each) for each in PLAIN if each.name in _IN_INT8)]
