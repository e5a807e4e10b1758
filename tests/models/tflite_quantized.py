"""TFLite's ops with activations of 16 bits, and with only their weights quantized."""

from dataclasses import dataclass, replace

import ml_dtypes
import numpy as np

from tests.models.tflite_ops import IDS, IMAGE, PLAIN, STRIDED, Case, Operand, case, weights
from tests.reference import floats

INPUT, OUTPUT, UNIT = (1.5e-4, 0), (9e-4, 0), (2**-15, 0)
# The axis of each layer's weights that has the channels of its result.
_CHANNELS = {"CONV_2D": 0, "DEPTHWISE_CONV_2D": 3, "FULLY_CONNECTED": 0, "TRANSPOSE_CONV": 0}
# LiteRT interpolates in tables for these, or with weights of 10 bits, and is off by so many steps.
_ROUGH = {"TANH": 4, "RESIZE_BILINEAR": 200, "RSQRT": 220, "LOG": 50, "EXP": 2}
_MORE = [
    case(
        "TRANSPOSE_CONV biased",
        "TransposeConv",
        [2, 14, 12, 3],
        weights(3, 3, 3, 4),
        IMAGE,
        weights(3),
        **STRIDED,
    ),
    case("BATCH_MATMUL by weights", "BatchMatMul", IMAGE, weights(4, 5)),
]
_LAYERS = [each for each in (*PLAIN, *_MORE) if each.op in _CHANNELS]


def quantized_weights(x, axis=None, dtype=np.int8):
    """With a scale for each slice along the axis, or one for all."""
    others = tuple(n for n in range(x.array.ndim) if n != axis)
    scales = abs(x.array).max(others, keepdims=True) / ml_dtypes.iinfo(dtype).max
    steps = (x.array / scales).round().astype(np.int8).astype(dtype)
    return Operand(steps, True, (scales.ravel(), 0, axis or 0))


def _is_float(x):
    return x is not None and x.array.dtype == np.float32


def _in_int16(plain, result, suffix="", bias=np.int64, by_channel=True):
    operands = []
    for x in plain.operands:
        if not _is_float(x):
            operands.append(x)
        elif x.is_constant and plain.op == "PRELU":
            operands.append(quantized_weights(x))
        elif x.is_constant and plain.op in _CHANNELS and x.array.ndim > 1:
            filters = quantized_weights(x, _CHANNELS[plain.op] if by_channel else None)
            operands.append(filters)
        elif x.is_constant and plain.op in _CHANNELS:
            scales = filters.quantization[0] * INPUT[0]
            operands.append(Operand((x.array / scales).astype(bias), True, (scales, 0)))
        else:
            array = np.clip(x.array / INPUT[0], -32767, 32767).astype(np.int16)
            operands.append(Operand(np.asarray(array), x.is_constant, INPUT))
    results = tuple("int16" if each == "float32" else each for each in plain.results)
    return replace(
        plain,
        name=f"{plain.name} int16{suffix}",
        operands=operands,
        results=results,
        quantization=result if "int16" in results else None,
        steps=_ROUGH.get(plain.op, 1),
    )


_RESCALING = """ABS ADD SUB MUL BATCH_MATMUL MEAN SUM RELU RELU6 LEAKY_RELU PRELU GELU EXP LOG RSQRT
SQRT DIV""".split()
_KEEPING = """AVERAGE_POOL_2D MAX_POOL_2D CONCATENATION PAD PADV2 GATHER MAXIMUM MINIMUM REDUCE_MAX
RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR TRANSPOSE RESHAPE SLICE STRIDED_SLICE SPLIT PACK MIRROR_PAD
LESS EQUAL""".split()
_SCALES = {
    **dict.fromkeys(_RESCALING, OUTPUT),
    **dict.fromkeys(_KEEPING, INPUT),
    **dict.fromkeys(("LOGISTIC", "TANH", "SOFTMAX"), UNIT),
}
_STEPS = (floats(3, 4) * 9000).astype(np.int16)

IN_INT16 = [
    *(_in_int16(each, OUTPUT) for each in _LAYERS),
    *(
        _in_int16(each, OUTPUT, suffix=" short bias", bias=np.int32)
        for each in _LAYERS
        if each.op != "DEPTHWISE_CONV_2D"
    ),
    *(_in_int16(each, OUTPUT, suffix=" one scale", by_channel=False) for each in _LAYERS),
    *(
        _in_int16(each, _SCALES[each.op])
        for each in PLAIN
        if each.op in _SCALES
        and _is_float(each.operands[-1] if each.op == "SPLIT" else each.operands[0])
    ),
    case("DEQUANTIZE int16", "", Operand(_STEPS, quantization=INPUT)),
    replace(case("QUANTIZE int16", "", floats(3, 4), gives="int16"), quantization=INPUT),
    replace(
        case("QUANTIZE int16 to int8", "", Operand(_STEPS, quantization=INPUT), gives="int8"),
        quantization=(0.02, 3),
    ),
]


@dataclass
class DynamicRange(Case):
    """Its right result is that of the float layer with the same weights."""

    @property
    def expected(self):
        operands = [_dequantized(x) if x and x.quantization else x for x in self.operands]
        return Case(self.name, operands, self.results, self.options_type, self.options).expected


def _dequantized(x):
    scales, _, axis = x.quantization
    shape = [-1 if n == axis else 1 for n in range(x.array.ndim)]
    return Operand(x.array.astype(np.float32) * scales.reshape(shape), True)


def with_dynamic_range(plain, suffix, axis=None, dtype=np.int8):
    operands = [
        quantized_weights(x, axis, dtype)
        if _is_float(x) and x.is_constant and x.array.ndim > 1
        else x
        for x in plain.operands
    ]
    name = f"{plain.name} dynamic {suffix}"
    return DynamicRange(name, operands, plain.results, plain.options_type, plain.options)


_LOOKUP = case("EMBEDDING_LOOKUP", "", IDS, weights(3, 4))
_AXES = {**_CHANNELS, "BATCH_MATMUL": 1, "EMBEDDING_LOOKUP": 0}
WITH_DYNAMIC_RANGE = [
    made
    for each in (*_LAYERS, _MORE[1], _LOOKUP)
    for made in (
        with_dynamic_range(each, "one scale"),
        with_dynamic_range(each, "by channel", _AXES[each.op]),
        with_dynamic_range(each, "int4", _AXES[each.op], ml_dtypes.int4),
    )
]

CASES = [*IN_INT16, *WITH_DYNAMIC_RANGE]
