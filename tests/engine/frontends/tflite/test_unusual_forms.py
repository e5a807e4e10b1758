"""Options, types and bounds on which the converter to TOSA fails give LiteRT's results."""

from dataclasses import replace

import numpy as np

from tests.models.batched_suite import judged
from tests.models.tflite_ops import (
    IMAGE,
    INPUT,
    INT32,
    POOL,
    RELU,
    RELU6,
    VALID,
    Operand,
    X,
    case,
    constant,
    weights,
    write,
)
from tests.reference import floats

BYTES = Operand(np.int8(np.clip(IMAGE * 60, -128, 127)), quantization=INPUT)
MASK = np.array([[False, True, False], [False, False, False], [True, True, True]])
SEGMENTS = np.int32([2, -1, 2])


def not_right(cases):
    return [each for each in judged(cases, write) if each[1] != "right"]


def quantized(plain, scale, zero):
    return replace(plain, quantization=(scale, zero), steps=2)


def test_ops_that_the_converter_computes_wrongly():
    wide = Operand(np.arange(-40, 40, dtype=np.int16), quantization=(0.4, 0))
    activated = {**POOL, "fusedActivationFunction": RELU6}
    cases = [
        case("MAX_POOL_2D", "Pool2D", IMAGE * 5, **activated),
        case("AVERAGE_POOL_2D", "Pool2D", IMAGE, **POOL, fusedActivationFunction=RELU),
        quantized(case("MAX_POOL_2D int8", "Pool2D", BYTES, gives="int8", **activated), *INPUT),
        quantized(case("LOGISTIC int16", "", wide, gives="int16"), 2**-15, 0),
        quantized(case("TANH int16", "", wide, gives="int16"), 2**-15, 0),
    ]
    assert not_right(cases) == []


def test_forms_that_the_converter_refuses():
    sparse = {"strideH": 4, "strideW": 3, "filterHeight": 2, "filterWidth": 2}
    volume = floats(1, 5, 6, 8, 2), weights(2, 3, 2, 2, 3), weights(3)
    strides = {"strideD": 2, "strideH": 2, "strideW": 4}
    cases = [
        case("MAX_POOL_2D past its windows", "Pool2D", IMAGE, **sparse),
        case("CONV_3D past its windows", "Conv3D", *volume, **strides, padding=VALID),
        case("L2_POOL_2D", "Pool2D", IMAGE * 9, **POOL, fusedActivationFunction=RELU6),
        case("BATCH_MATMUL", "BatchMatMul", floats(2, 1, 3, 4), floats(5, 4, 6)),
        case("GATHER", "Gather", IMAGE, np.int32([5, 0]), axis=-2),
        case("ARG_MAX of booleans", "ArgMax", MASK, 1, gives="int32", outputType=INT32),
        case("REDUCE_MAX of booleans", "Reducer", MASK, [1], gives="bool"),
        case("FAKE_QUANT", "FakeQuant", X * 2, min=-1.3, max=2.0, numBits=4),
        quantized(case("LOG_SOFTMAX int8", "", BYTES, gives="int8"), 1 / 16, 127),
        quantized(case("L2_NORMALIZATION int8", "L2Norm", BYTES, gives="int8"), 1 / 128, 0),
    ]
    assert not_right(cases) == []


def test_ops_that_place_elements_by_index():
    bounds = [1, 6, -1, 1], [2, -7, 0, 4], [1, -2, -3, 2]
    cases = [
        case(
            "ONE_HOT", "OneHot", np.int32([[4, -1], [0, 2]]), 3, constant(2), constant(-1), axis=1
        ),
        case("STRIDED_SLICE", "StridedSlice", IMAGE, *bounds, endMask=4, shrinkAxisMask=1),
        case("MATRIX_DIAG", "", X),
        case("MATRIX_SET_DIAG", "", IMAGE, floats(2, 7, 4, seed=3)),
        case("REVERSE_SEQUENCE", "ReverseSequence", X, np.int32([4, 0, 3]), seqDim=1, batchDim=0),
        case("SCATTER_ND", "", np.int32([[1, 2], [0, 0], [1, 2]]), X, [2, 3, 4]),
        case("SEGMENT_SUM", "", X, [0, 0, 1]),
        *(case(f"UNSORTED_SEGMENT_{kind}", "", X, SEGMENTS, 4) for kind in ("MAX", "PROD")),
    ]
    assert not_right(cases) == []


def test_types_that_tosas_specification_lacks():
    steps = Operand(np.int8([[5, -128, 127], [127, 0, -127]]), quantization=INPUT)
    large = np.int64([3, -(2**40), 2**33])
    cases = [
        case("ARG_MAX int32", "ArgMax", np.int32(X * 99), 1, gives="int32", outputType=INT32),
        case("ARG_MIN int8", "ArgMin", steps, 1, gives="int32", outputType=INT32),
        *(
            case(op, op.title(), large, np.int64([7, 3, -5]), gives="int64")
            for op in ("SUB", "MUL")
        ),
        case("REDUCE_MIN int64", "Reducer", large, [0], gives="int64"),
    ]
    assert not_right(cases) == []
