"""Recurrent layers, detectors, control flow and quantized layers give LiteRT's results."""

import iree.runtime
import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import OpResolverType
from flatbuffers import flexbuffers

from passbench.engine import ModelError, Recipe, build, check, open_model, run
from tests.models import tflite_layers, tflite_quantized
from tests.models.batched_suite import judged
from tests.models.tflite import LiteRT
from tests.models.tflite_builder import Lite
from tests.models.tflite_ops import CASES, write
from tests.models.tflite_writer import make
from tests.reference import assert_close, floats

BY_NAME = {case.name: case for case in (*CASES, *tflite_layers.CASES, *tflite_quantized.CASES)}
EVERYDAY = [
    "CONV_2D int16",
    "DEPTHWISE_CONV_2D int16",
    "FULLY_CONNECTED int16",
    "EMBEDDING_LOOKUP dynamic by channel",
    "UNIDIRECTIONAL_SEQUENCE_LSTM",
    "NON_MAX_SUPPRESSION_V4 full",
    "TFLite_Detection_PostProcess in bytes",
    "POW signed",
]


def not_right(cases):
    return [each for each in judged(list(cases), write) if each[1] != "right"]


def checked(path, recipe=None):
    return check(build(open_model(path), recipe or Recipe()))


def test_everyday_layers():
    assert not_right(BY_NAME[name] for name in EVERYDAY) == []


@pytest.mark.claims
@pytest.mark.parametrize("cases", [tflite_layers.CASES, tflite_quantized.CASES], ids=len)
def test_every_option_and_quantization(cases):
    assert not_right(cases) == []


def test_branches_and_loops_among_other_layers(tmp_path):
    lite = Lite()
    x = lite.op("ABS", [lite.input([4])], lite.tensor([4]))
    total = lite.op("SUM", [x, lite.constant(np.int32([0]))], lite.tensor([]), "Reducer")
    is_large = lite.op("GREATER", [total, lite.constant(np.float32(3))], lite.tensor([], "bool"))
    subgraphs = {"thenSubgraphIndex": 1, "elseSubgraphIndex": 2}
    chosen = lite.op("IF", [is_large, x], lite.tensor([4]), "If", **subgraphs)
    start = lite.op("ADD", [chosen, x], lite.tensor([4]), "Add")
    ends = [lite.output([], "int32"), lite.tensor([4])]
    subgraphs = {"condSubgraphIndex": 3, "bodySubgraphIndex": 4}
    lite.op("WHILE", [lite.constant(np.int32(0)), start], ends, "While", **subgraphs)
    mean = lite.op("MEAN", [start, lite.constant(np.int32([0]))], lite.tensor([]), "Reducer")
    lite.op("SUB", [ends[1], mean], lite.output([4]), "Sub")
    for name, op in (("yes", "ROUND"), ("no", "TANH")):
        lite.graph(name)
        lite.op(op, [lite.input([4])], lite.output([4]))
    lite.graph("goes_on")
    counter = lite.input([], "int32")
    lite.input([4])
    lite.op("LESS", [counter, lite.constant(np.int32(3))], lite.output([], "bool"))
    lite.graph("body")
    lite.op(
        "ADD",
        [lite.input([], "int32"), lite.constant(np.int32(1))],
        lite.output([], "int32"),
        "Add",
    )
    lite.op("MUL", [lite.input([4]), lite.constant(floats(4))], lite.output([4]), "Mul")
    path = lite.save(tmp_path / "m.tflite")
    trace = build(open_model(path), Recipe())
    for scale in (0.1, 5):
        inputs = {"main_0": floats(4) * scale}
        for ours, theirs in zip(run(trace, inputs).values(), LiteRT(path)(inputs), strict=True):
            assert_close(ours, theirs)


def write_lstm(path, shape):
    """With a layer before it, whose result is also added after it."""
    lite = Lite()
    x = lite.op("TANH", [lite.input(shape)], lite.tensor(shape))
    weights = [lite.constant(floats(3, 3, seed=n)) for n in range(8)]
    biases = [lite.constant(floats(3, seed=n)) for n in range(4)]
    state = [lite.tensor([1, 3], isVariable=True) for _ in range(2)]
    operands = [x, *weights, -1, -1, -1, *biases, -1, -1, *state]
    options = ("UnidirectionalSequenceLSTM",)
    y = lite.tensor(shape)
    lite.op("UNIDIRECTIONAL_SEQUENCE_LSTM", operands, y, *options, fusedActivationFunction=4)
    lite.op("ADD", [x, y], lite.output(shape), "Add")
    return lite.save(path)


def test_an_lstm_keeps_its_state_between_calls(tmp_path):
    path = write_lstm(tmp_path / "m.tflite", [1, 2, 3])
    trace = build(open_model(path), Recipe())
    module = iree.runtime.load_vm_flatbuffer(trace.module.read_bytes(), driver="local-sync")
    litert, x = LiteRT(path), floats(1, 2, 3)
    first, second = (litert({"main_0": x})[0] for _ in range(2))
    assert abs(first - second).max() > 0.01
    for expected in (first, second):
        assert_close(module.main(x).to_host(), expected)


@pytest.mark.claims
def test_an_lstm_of_dynamic_sizes(tmp_path):
    model = open_model(write_lstm(tmp_path / "m.tflite", [-1, -1, 3]))
    trace = build(model, Recipe())
    result = check(trace)
    assert result.matches and result.cases[0].arrays[0].shape == (1, 32, 3), str(result)
    with pytest.raises(ModelError, match="needs an axis of length 1"):
        run(trace, {"main_0": floats(2, 4, 3)})
    pinned = build(model, Recipe(dims=(("main_0.0", 1), ("main_0.1", 7))))
    assert "?" not in pinned.results[0].after.read_text()
    assert check(pinned).matches


@pytest.mark.parametrize("stored", ["int8", pytest.param("uint8", marks=pytest.mark.claims)])
def test_a_dynamic_range_model_passes_a_strict_check(stored, tmp_path):
    """Old files call their signed weights uint8."""
    lite = Lite()
    steps = np.random.default_rng(0).integers(-127, 128, (6, 32), np.int8).view(stored)
    table = lite.constant(steps, 0.01)
    rows = lite.op("EMBEDDING_LOOKUP", [lite.input([5], "int32"), table], lite.tensor([5, 32]))
    operands = [rows, lite.constant(steps, 0.02), lite.constant(floats(6))]
    lite.op("FULLY_CONNECTED", operands, lite.output([5, 6]), "FullyConnected", version=3)
    path = lite.save(tmp_path / "m.tflite")
    result = checked(path)
    assert result.matches and not result.caveats, str(result)
    (ids,) = result.cases[0].arrays
    assert {0, 5} <= set(ids)
    (rounding,) = LiteRT(path, OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES)({"main_1": ids})
    (ours,) = run(result.trace, {"main_1": ids}).values()
    np.testing.assert_allclose(ours, rounding, atol=0.01 * abs(rounding).max())


@pytest.mark.claims
def test_an_lstm_in_integers_passes_the_check(tmp_path):
    lite = Lite()
    random = np.random.default_rng(0)
    x = lite.input([1, 6, 4], "int8", 0.02, 3)
    weights = [lite.constant(random.integers(-127, 128, (4, 4), np.int8), 0.004) for _ in range(8)]
    biases = [lite.constant(random.integers(-5000, 5000, 4, np.int32), 8e-5) for _ in range(4)]
    hidden = ("int8", 1 / 128, 0)
    state = [lite.tensor([1, 4], *form, isVariable=True) for form in (hidden, ("int16", 2**-11))]
    operands = [x, *weights, -1, -1, -1, *biases, -1, -1, *state, -1, -1, -1, -1]
    y = lite.output([1, 6, 4], *hidden)
    kind = "UnidirectionalSequenceLSTM"
    lite.op("UNIDIRECTIONAL_SEQUENCE_LSTM", operands, y, kind, fusedActivationFunction=4)
    lite.now.operators[0].intermediates = [lite.tensor([0], *hidden) for _ in range(5)]
    result = checked(lite.save(tmp_path / "m.tflite"))
    assert result.matches and result.reference.title == "LiteRT", str(result)
    assert result.cases[0].differences[0].absolute <= 2


@pytest.mark.claims
def test_weights_with_a_scale_for_each_block(tmp_path):
    lite = Lite()
    steps = np.random.default_rng(0).integers(-8, 8, (3, 64), np.int8)
    scales = np.float16([[0.5, 0.25], [1, 2], [0.125, 3]])
    nibbles = steps.view(np.uint8).ravel() & 15
    weights = lite.constant(nibbles[0::2] | nibbles[1::2] << 4)
    details = make(
        "BlockwiseQuantization", scales=lite.constant(scales), zeroPoints=-1, blockSize=32
    )
    kind = schema.QuantizationDetails.BlockwiseQuantization
    quantization = make("QuantizationParameters", detailsType=kind, details=details)
    tensor = lite.now.tensors[weights]
    vars(tensor).update(shape=[3, 64], type=schema.TensorType.INT4, quantization=quantization)
    x = lite.input([2, 64], name="x")
    lite.op("FULLY_CONNECTED", [x, weights, -1], lite.output([2, 3]), "FullyConnected")
    trace = build(open_model(lite.save(tmp_path / "m.tflite")), Recipe())
    (y,) = run(trace, {"x": floats(2, 64)}).values()
    assert_close(y, floats(2, 64) @ (steps * np.float32(scales).repeat(32, 1)).T)
    assert str(check(trace)) == "Matches LiteRT."


@pytest.mark.claims
@pytest.mark.parametrize("is_regular", [False, True])
def test_an_ssd_head_in_bytes_compiles_with_no_retry(is_regular, tmp_path):
    lite = Lite()
    random = np.random.default_rng(0)
    x = lite.input([1, 1917, 8], "uint8", 0.02, 128)

    def head(width, *quantization):
        weights = lite.constant(random.integers(0, 255, (width, 8), np.uint8), 0.005, 128)
        operands = [x, weights, lite.constant(np.zeros(width, np.int32), 1e-4)]
        result = lite.tensor([1, 1917, width], "uint8", *quantization)
        return lite.op("FULLY_CONNECTED", operands, result, "FullyConnected", keepNumDims=True)

    scores = lite.tensor([1, 1917, 91], "uint8", 1 / 256)
    lite.op("LOGISTIC", [head(91, 0.08, 128)], scores)
    anchors = lite.constant(random.integers(20, 200, (1917, 4), np.uint8), 0.004)
    lite.op("CUSTOM", [head(4, 0.03, 128), scores, anchors], [lite.output([]) for _ in range(4)])
    case = tflite_layers.detection("", num_classes=90, use_regular_nms=is_regular)
    lite.model.operatorCodes[-1].customCode = case.op
    lite.now.operators[-1].customOptions = list(flexbuffers.Dumps(case.options))
    result = checked(lite.save(tmp_path / "m.tflite"))
    assert result.matches and result.trace.recipe == Recipe(), str(result)


@pytest.mark.claims
def test_detectors_and_int16_layers_pass_the_check(tmp_path):
    names = ("TFLite_Detection_PostProcess few", "CONV_2D int16", "GELU int16", "TANH int16")
    path, _ = write([BY_NAME[name] for name in names], tmp_path)
    result = checked(path)
    assert result.matches and result.cases[0].variant == "integers of all 16 bits", str(result)
