"""TFLite's recurrent layers and detectors' last steps as cases."""

from dataclasses import dataclass
from itertools import count

import numpy as np

from tests.models.tflite_ops import RELU, RELU6, TANH, Case, Operand, case, constant
from tests.models.tflite_quantized import with_dynamic_range
from tests.reference import floats

_SEEDS = count(100)
BATCH, STEPS, FEATURES, UNITS = 2, 5, 3, 4
SEQUENCE = floats(BATCH, STEPS, FEATURES)
BY_TIME = np.ascontiguousarray(SEQUENCE.transpose(1, 0, 2))


def _weights(*shape):
    return Operand(floats(*shape, seed=next(_SEEDS)), True)


def _state(width):
    return Operand(np.zeros((BATCH, width), np.float32), is_variable=True)


def _gates(*shape, coupled=False, count=4):
    return [None if coupled and gate == 0 else _weights(*shape) for gate in range(count)]


def _lstm_weights(coupled=False, peepholes=False, projected=0):
    return [
        *_gates(UNITS, FEATURES, coupled=coupled),
        *_gates(UNITS, projected or UNITS, coupled=coupled),
        *(_gates(UNITS, coupled=coupled, count=3) if peepholes else [None] * 3),
        *_gates(UNITS, coupled=coupled),
        *([_weights(projected, UNITS), _weights(projected)] if projected else [None] * 2),
    ]


def lstm(name, x, coupled=False, peepholes=False, projected=0, norms=False, **options):
    operands = [
        *_lstm_weights(coupled, peepholes, projected),
        _state(projected or UNITS),
        _state(UNITS),
        *(_gates(UNITS, coupled=coupled) if norms else [None] * 4),
    ]
    kind = "LSTM" if name.startswith("LSTM") else "UnidirectionalSequenceLSTM"
    return case(name, kind, x, *operands, **{"fusedActivationFunction": TANH, **options})


def _bidirectional_lstm(suffix, x, auxiliary, **options):
    weights = [*_lstm_weights(), *_lstm_weights(peepholes=True)]
    operands = [x, *weights, *(_state(UNITS) for _ in range(4)), *auxiliary]
    operands += [None] * (48 - len(operands))
    return _both_ways(f"LSTM {suffix}", "LSTM", operands, options)


def _both_ways(name, kind, operands, options):
    return case(
        f"BIDIRECTIONAL_SEQUENCE_{name}",
        f"BidirectionalSequence{kind}",
        *operands,
        gives=("float32",) * (1 if options.get("mergeOutputs") else 2),
        fusedActivationFunction=TANH,
        **options,
    )


def _rnn():
    return [_weights(UNITS, FEATURES), _weights(UNITS, UNITS), _weights(UNITS), _state(UNITS)]


_LSTM = "UNIDIRECTIONAL_SEQUENCE_LSTM"
RECURRENT = [
    lstm(_LSTM, SEQUENCE, cellClip=10),
    lstm(f"{_LSTM} by time", BY_TIME, timeMajor=True, cellClip=0.4, fusedActivationFunction=RELU),
    lstm(f"{_LSTM} coupled", SEQUENCE, coupled=True, peepholes=True),
    lstm(f"{_LSTM} projected", SEQUENCE, peepholes=True, projected=3, norms=True, projClip=0.7),
    lstm("LSTM", SEQUENCE[:, 0], projected=2, norms=True),
    _bidirectional_lstm("apart", SEQUENCE, [], timeMajor=False),
    _bidirectional_lstm("merged", BY_TIME, [BY_TIME * 2], mergeOutputs=True),
    _bidirectional_lstm("stacked", BY_TIME, [BY_TIME[::-1] + 1, *_gates(UNITS, FEATURES, count=8)]),
    case("RNN", "RNN", SEQUENCE[:, 0], *_rnn(), fusedActivationFunction=RELU6),
    case(
        "UNIDIRECTIONAL_SEQUENCE_RNN", "SequenceRNN", SEQUENCE, *_rnn(), fusedActivationFunction=4
    ),
    _both_ways(
        "RNN", "RNN", [SEQUENCE, *_rnn(), *_rnn(), None, None, None], {"mergeOutputs": True}
    ),
    _both_ways(
        "RNN stacked",
        "RNN",
        [BY_TIME, *_rnn(), *_rnn(), BY_TIME + 1, *_gates(UNITS, FEATURES, count=2)],
        {"timeMajor": True},
    ),
    case(
        "SVDF",
        "SVDF",
        SEQUENCE[:, 0],
        _weights(2 * UNITS, FEATURES),
        _weights(2 * UNITS, 3),
        _weights(UNITS),
        _state(2 * UNITS * 3),
        rank=2,
        fusedActivationFunction=RELU,
    ),
]

_RANDOM = np.random.default_rng(0)
_CORNERS = _RANDOM.random((40, 2), np.float32) * 30
BOXES = np.concatenate([_CORNERS, _CORNERS + 10 + _RANDOM.random((40, 2), np.float32) * 30], 1)
SCORES = _RANDOM.random(40, np.float32)
_FLIPPED = np.where(SCORES[:, None] > 0.5, BOXES[:, [2, 3, 0, 1]], BOXES)
_WITH_A_LINE = np.where(SCORES[:, None] == np.sort(SCORES)[-3], np.float32([1, 1, 1, 9]), BOXES)


def _suppression(suffix, boxes, most, *limits):
    version = 5 if len(limits) == 3 else 4
    gives = ("int32", "float32", "int32") if version == 5 else ("int32", "int32")
    limits = [x if isinstance(x, np.ndarray) else constant(x) for x in limits]
    name = f"NON_MAX_SUPPRESSION_V{version} {suffix}"
    return case(name, f"NonMaxSuppressionV{version}", boxes, SCORES, most, *limits, gives=gives)


@dataclass
class Detection(Case):
    """Past the number of detections, LiteRT's results are whatever was in its memory."""

    def mismatch(self, outputs):
        each = 1 if self.options["use_regular_nms"] else self.options["max_classes_per_detection"]
        for array in self.expected[:3]:
            array[:, int(self.expected[3][0]) * each :] = 0
        return super().mismatch(outputs)


def _bytes(array, scale, zero, is_constant=False):
    return Operand(np.uint8(np.clip(array / scale + zero, 0, 255)), is_constant, (scale, zero))


def detection(suffix, background=1, quantized=False, **options):
    anchors = np.concatenate([_CORNERS / 30, BOXES[:, 2:] / 100], 1)
    moves = floats(1, 40, 6)
    scores = np.random.default_rng(1).random((1, 40, 3 + background), np.float32)
    operands = [Operand(moves), Operand(scores), Operand(anchors, True)]
    if quantized:
        operands = [
            _bytes(moves, 0.03, 130),
            _bytes(scores, 1 / 40, 0),
            _bytes(anchors, 0.005, 0, True),
        ]
    defaults = {
        "max_detections": 10,
        "max_classes_per_detection": 1,
        "num_classes": 3,
        "use_regular_nms": False,
        "nms_score_threshold": 0.2,
        "nms_iou_threshold": 0.3,
        **{"y_scale": 10.0, "x_scale": 9.0, "h_scale": 5.0, "w_scale": 4.0},
    }
    name = f"TFLite_Detection_PostProcess {suffix}"
    return Detection(name, operands, ("float32",) * 4, "", defaults | options)


DETECTORS = [
    _suppression("full", BOXES, 5, 0.4, 0.1),
    _suppression("flipped", _FLIPPED, 50, np.array(0.2, np.float32), np.array(0.3, np.float32)),
    _suppression("of none", BOXES, 3, 0.4, 2),
    _suppression("with an empty box", _WITH_A_LINE, 12, 0.5, 0.8),
    _suppression("hard", BOXES, 30, 0.3, 0.1, 0),
    _suppression("soft", BOXES, 30, 0.8, 0.2, 0.25),
    detection("fast"),
    detection("few", background=0, nms_score_threshold=0.95),
    detection("of two classes", max_classes_per_detection=2, max_detections=30),
    detection("regular", use_regular_nms=True, detections_per_class=3),
    detection("regular and full", use_regular_nms=True),
    detection("in bytes", quantized=True),
    detection("regular in bytes", quantized=True, use_regular_nms=True),
]

CASES = [
    *RECURRENT,
    *(with_dynamic_range(RECURRENT[n], "one scale") for n in (0, 3, 5, 9, 12)),
    *DETECTORS,
]
