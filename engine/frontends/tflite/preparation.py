"""The operators that the converter to TOSA lacks, and what it gets in their place."""

from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers

from passbench.engine.frontends.tflite.equivalents import replace_with_equivalents
from passbench.engine.frontends.tflite.flatbuffer import (
    LiteFile,
    dtype_of,
    options_of,
)
from passbench.engine.frontends.tflite.in_floats import (
    compute_in_floats,
    dynamic_range_operators,
    has_blocks,
    is_narrow,
    steps_and_scales,
)
from passbench.engine.frontends.tflite.layers import tensors_in
from passbench.engine.frontends.tflite.withheld import withhold

RECURRENT = """
    BIDIRECTIONAL_SEQUENCE_LSTM BIDIRECTIONAL_SEQUENCE_RNN LSTM RNN SVDF
    UNIDIRECTIONAL_SEQUENCE_LSTM UNIDIRECTIONAL_SEQUENCE_RNN
""".split()
DETECTION = "TFLite_Detection_PostProcess"
_SUPPRESSIONS = ("NON_MAX_SUPPRESSION_V4", "NON_MAX_SUPPRESSION_V5")
_ONLY_IN_FLOATS = {
    *RECURRENT,
    DETECTION,
    *_SUPPRESSIONS,
    *"ABS DIV ELU EQUAL GREATER GREATER_EQUAL LESS LESS_EQUAL NOT_EQUAL".split(),
    *"L2_NORMALIZATION LOG_SOFTMAX REDUCE_PROD SQRT".split(),
}
# The operators that compute in f32, by the type of their activations.
_IN_FLOATS = {
    "uint8": _ONLY_IN_FLOATS,
    "int8": _ONLY_IN_FLOATS,
    "int16": {
        *_ONLY_IN_FLOATS,
        *"EXP GELU LOG LOGISTIC PRELU RSQRT SOFTMAX TANH TRANSPOSE_CONV".split(),
    },
    "float16": {"ADD", "GELU", "MUL", "ROUND", "SOFTMAX"},
}


def prepare(file: LiteFile) -> None:
    """Replaces the operators that the converter lacks."""
    replace_with_equivalents(file)
    for graph, operator, name in dynamic_range_operators(file):
        operands = [graph.tensors[index] for index in tensors_in(operator.inputs)]
        is_packed = any(has_blocks(each) or dtype_of(each) == "int4" for each in operands)
        if name == "EMBEDDING_LOOKUP":
            _withhold_lookup(file, graph, operator)
        elif name in (*RECURRENT, "BATCH_MATMUL") or is_packed:
            compute_in_floats(file, graph, operator)
    for graph, operator, _ in _emulated_operators(file):
        compute_in_floats(file, graph, operator)
    for graph, operator, name in file.operators():
        if name == DETECTION:
            _withhold_detection(file, graph, operator)
        elif name in (*RECURRENT, *_SUPPRESSIONS):
            withhold(file, graph, operator, name, options_of(operator))


def _emulated_operators(file: LiteFile) -> list[tuple[Any, Any, str]]:
    """Those that the converter cannot lower in the narrow type of their activations."""
    found = []
    for graph, operator, name in file.operators():
        # A TRANSPOSE_CONV has its shape and its weights first.
        position = 2 if name == "TRANSPOSE_CONV" else 0
        for index in tensors_in(operator.inputs)[position : position + 1]:
            tensor = graph.tensors[index]
            if is_narrow(tensor) and name in _IN_FLOATS.get(dtype_of(tensor), ()):
                found.append((graph, operator, name))
    return found


def detection_options(operator: Any) -> dict[str, Any]:
    return dict(flexbuffers.Loads(np.asarray(operator.customOptions, np.uint8).tobytes()))


def _withhold_lookup(file: LiteFile, graph: Any, operator: Any) -> None:
    """The converter would drop the table's scales, so they become an operand."""
    ids, table = operator.inputs
    parts = steps_and_scales(file, graph, graph.tensors[table])
    operator.inputs = [ids, *(file.add_constant(graph, graph.tensors[table], x) for x in parts)]
    withhold(file, graph, operator, "EMBEDDING_LOOKUP", {})


def _withhold_detection(file: LiteFile, graph: Any, operator: Any) -> None:
    """A file leaves the shapes of its results to the op."""
    options = detection_options(operator)
    count = options["max_detections"] * options["max_classes_per_detection"]
    shapes = ([1, count, 4], [1, count], [1, count], [1])
    for index, shape in zip(operator.outputs, shapes, strict=True):
        result = graph.tensors[index]
        result.type = schema.TensorType.FLOAT32
        result.shape = shape
        result.shapeSignature = None
        result.quantization = None
    withhold(file, graph, operator, DETECTION, options)
