"""Operators that the converter refuses, leaves or gets wrong give LiteRT's results all the same."""

from dataclasses import replace

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from passbench.engine import ModelError, Recipe, build, open_model, run
from passbench.engine.frontends.tflite.flatbuffer import LiteFile, options_of
from passbench.engine.frontends.tflite.own_lowerings import LOWERED
from passbench.engine.frontends.tflite.withheld import withhold
from tests.models.batched_suite import judged, mismatch
from tests.models.tflite_builder import Lite
from tests.models.tflite_ops import (
    IMAGE,
    INPUT,
    INT32,
    INT64,
    INTEGERS,
    PLAIN,
    RELU,
    TANH,
    TWO_KINDS,
    Operand,
    X,
    Y,
    case,
    constant,
    weights,
    write,
)
from tests.models.tflite_writer import packed
from tests.reference import floats

BYTES = np.uint8([[0, 127, 128, 255], [200, 3, 77, 129]])
WAVES = (X + 1j * Y).astype(np.complex64)
LONG = np.int64([[3, -(2**40), 2**33], [-7, 5, 1]])


def not_right(cases, writer=write):
    return [each for each in judged(cases, writer) if each[1] != "right"]


def test_unsigned_complex_and_long_numbers():
    assert not not_right(
        [
            case("BITWISE_XOR", "", BYTES, constant([1, 128, 255, 7], np.uint8), gives="uint8"),
            case("RIGHT_SHIFT", "", BYTES, np.uint8([1, 2, 7, 3]), gives="uint8"),
            case("SPLIT", "Split", 1, BYTES, numSplits=2, gives=("uint8", "uint8")),
            case("BITCAST apart", "", X, gives="int16"),
            case("BITCAST together", "", BYTES, gives="int32"),
            case("CAST of uint32", "", np.uint32([1, 2**31, 2**32 - 1]), gives="int64"),
            case("MEAN", "Reducer", LONG, [1], gives="int64"),
            case("CUMSUM", "Cumsum", LONG, 1, gives="int64", reverse=True),
            case("COMPLEX_ABS", "", WAVES * np.float32(1e30)),
            case("ATAN2", "", np.float32([0, 0, -0.0, 1]), np.float32([0, -0.0, -2, 0])),
            case("MUL", "Mul", WAVES, constant(WAVES[0], np.complex64), gives="complex64"),
            case("SLICE", "", WAVES, [1, 1], [-1, 2], gives="complex64"),
            case("RFFT2D", "", floats(5, 6), [4, 8], gives="complex64"),
        ]
    )


def test_ops_that_the_converter_refuses_without_a_word_or_gets_wrong():
    steps = Operand(np.int8([-128, -5, 0, 90, 127]), quantization=INPUT)
    mask = constant(floats(13, 11) > 0, bool)
    strides = {"strideH": 3, "strideW": 1}
    image = floats(1, 9, 5, 2)
    assert not not_right(
        [
            case("ADD", "Add", INTEGERS, INTEGERS[0], gives="int32", fusedActivationFunction=RELU),
            replace(case("NEG", "", steps, gives="int8"), quantization=(0.04, 9)),
            case("BUCKETIZE", "Bucketize", INTEGERS, gives="int32", boundaries=[0.5, 1.5, 3.0]),
            case("LOGICAL_AND", "", floats(13, 11, seed=4) > 0, mask, gives="bool"),
            case("CONV_2D", "Conv2D", image, weights(3, 1, 3, 2), weights(3), **strides),
            case("LOG_SOFTMAX", "", X * 200),
            case("WHERE", "", IMAGE > 0.5, gives="int64"),
        ]
    )


@pytest.mark.claims
def test_rare_ops():
    volume = floats(1, 2, 3, 2, 2)
    strides = {"strideD": 2, "strideH": 1, "strideW": 3}
    states = floats(3, 2, seed=5), weights(8, 6), weights(8), floats(3, 2, seed=6)
    basic = {"kernelType": schema.LSTMKernelType.BASIC, "fusedActivationFunction": TANH}
    repeated = np.int32([4, 4, -1, 7, -1, 4, 0])
    assert not not_right(
        [
            case(
                "CONV_3D_TRANSPOSE",
                "Conv3D",
                *([1, 4, 3, 6, 5], weights(3, 2, 2, 5, 2), volume, weights(5)),
                **strides,
            ),
            case("LSTM", "LSTM", X, *states, gives=("float32",) * 4, **basic),
            case("UNIQUE", "Unique", repeated, gives=("int32", "int64"), idxOutType=INT64),
            case("RANGE", "", 9, np.array(-2, np.int32), -3, gives="int32"),
            case("DILATE", "", X, [2, 3], constant(-1)),
            case("TOPK_V2", "", BYTES, 3, gives=("uint8", "int32")),
            case(
                "STRIDED_SLICE",
                "StridedSlice",
                WAVES,
                *[[0, 0, 3], [0, 0, 0], [1, 1, -2]],
                gives="complex64",
                ellipsisMask=1,
                newAxisMask=2,
            ),
        ]
    )


@pytest.mark.claims
def test_each_lowering_matches_litert_where_the_converter_would_do():
    def write_withheld(cases, folder):
        path, inputs = write(cases, folder)
        file = LiteFile(str(path))
        for graph, operator, name in file.operators():
            withhold(file, graph, operator, name, options_of(operator))
        path.write_bytes(file.packed())
        return path, inputs

    # TOSA's own power takes floats.
    cases = [x for x in PLAIN if x.op in LOWERED and (x.op, *x.results) != ("POW", "float32")]
    assert len({each.op for each in cases}) > 60
    assert not not_right(cases, write_withheld)


def with_dynamic_batch(path, example):
    """A first size that is the example's becomes dynamic."""
    model = schema.ModelT.InitFromPackedBuf(path.read_bytes(), 0)
    for tensor in model.subgraphs[0].tensors:
        if not tensor.buffer and len(tensor.shape) and tensor.shape[0] % example == 0:
            tensor.shapeSignature = [-1, *tensor.shape[1:]]
    path.write_bytes(packed(model))
    return path


@pytest.mark.claims
def test_a_dynamic_batch(tmp_path):
    def cases(batch):
        x = floats(batch, 2, 3, 4)
        norm = {"radius": 1, "bias": 1, "alpha": 0.5, "beta": 0.75}
        return [
            case("CUMSUM", "Cumsum", x, 0, exclusive=True),
            case("TOPK_V2", "", x, 2, gives=TWO_KINDS),
            case("GATHER_ND", "", x, np.int32([[1, 1], [4, 0]])),
            case("LOCAL_RESPONSE_NORMALIZATION", "LocalResponseNormalization", x, **norm),
            case("BATCH_TO_SPACE_ND", "", floats(2 * batch, 2, 3), [2], [[1, 0]]),
            case("BATCH_MATMUL", "BatchMatMul", x, weights(3, 5), adjX=True),
            case("MEAN", "Reducer", x, [0, -1]),
            # Padded to twice the example's batch, so that the file declares its result dynamic.
            case("MIRROR_PAD", "MirrorPad", x, [[3, 4], [0, 0], [0, 1], [0, 0]], mode=0),
            case("ATAN2", "", x, x[::-1].copy()),
            case("ARG_MAX", "ArgMax", x, 0, gives="int32", outputType=INT32),
        ]

    path = with_dynamic_batch(write(cases(7), tmp_path)[0], 7)
    trace = build(open_model(path), Recipe())
    longer = cases(70)
    arrays = [x.array for each in longer for x in each.operands if not x.is_constant]
    outputs = run(trace, {f"arr_{n}": x for n, x in enumerate(arrays)}).values()
    assert not mismatch(list(outputs), [array for each in longer for array in each.expected])


def test_pins_reach_through_bytes_and_a_bad_index_is_refused(tmp_path):
    model = Lite()
    pixels = model.input([1, -1, -1, 2], "uint8")
    ids = model.input([2], "int32")
    image = model.op("CAST", [pixels], model.tensor([1, -1, -1, 2]))
    window = {"filterWidth": 2, "filterHeight": 2, "strideW": 2, "strideH": 2}
    model.op("MAX_POOL_2D", [image], model.output([1, -1, -1, 2]), "Pool2D", **window)
    model.op("EMBEDDING_LOOKUP", [ids, model.constant(X)], model.output([2, 4]))
    path = model.save(tmp_path / "m.tflite")
    trace = build(open_model(path), Recipe(dims=(("main_0.1", 4), ("main_0.2", 6))))
    inputs = {"main_0": np.uint8(np.arange(48) * 5).reshape(1, 4, 6, 2), "main_1": np.int32([2, 0])}
    pooled, rows = run(trace, inputs).values()
    np.testing.assert_array_equal(pooled, inputs["main_0"][:, 1::2, 1::2])
    np.testing.assert_array_equal(rows, X[[2, 0]])
    with pytest.raises(ModelError, match="out of range"):
        run(trace, inputs | {"main_1": np.int32([3, 0])})


def test_only_the_outputs_of_a_layer_that_computes_in_floats_may_round_otherwise(tmp_path):
    steps = Operand(np.int8([1, -2, 3]), quantization=INPUT)
    emulated = replace(case("ABS", "", steps, gives="int8"), quantization=INPUT)
    path, _ = write([emulated, case("NEG", "", X)], tmp_path)
    assert [each.lineage.quantized for each in open_model(path).entry().outputs] == [True, False]
