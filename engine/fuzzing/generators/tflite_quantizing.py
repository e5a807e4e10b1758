"""Quantizes a call as a converter does: its weights, and its result by the range that it takes."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from passbench.engine.fuzzing.draft import Draft, Value
from passbench.engine.fuzzing.generator import Rejected
from passbench.engine.fuzzing.generators.tflite_files import Quantization
from passbench.engine.fuzzing.generators.tflite_operands import OperatorCall
from passbench.engine.fuzzing.generators.tflite_running import real_values, run, run_in_floats
from passbench.engine.fuzzing.programs import RUNS, Node, Ref
from passbench.engine.model.arrays import Array

NARROW = ("int8", "uint8", "int16")
# Their kernels take the steps as they are, so all their tensors must be quantized alike.
_MOVE = re.compile(
    r"CONCATENATION|PACK|UNPACK|\w*PAD\w*|\w*SLICE|SPLIT\w*|GATHER\w*|SELECT\w*|\w+_TO_\w*[A-Z]|"
    r"RESHAPE|SQUEEZE|EXPAND_DIMS|TRANSPOSE|TILE|REVERSE\w+|BROADCAST_TO|FILL|EMBEDDING_LOOKUP|"
    r"M(AX|IN)IMUM|REDUCE_M(AX|IN)|MAX_POOL_2D|RESIZE_NEAREST_NEIGHBOR|TOPK_V2|"
    r"DILATE|MATRIX_\w+|UNIQUE"
)
_AVERAGE = ("AVERAGE_POOL_2D", "RESIZE_BILINEAR")
# The specification gives the range of their results.
_RANGES = {
    **dict.fromkeys(("LOGISTIC", "SOFTMAX"), (0, 1)),
    **dict.fromkeys(("TANH", "L2_NORMALIZATION"), (-1, 1)),
    "LOG_SOFTMAX": (-16 + 1 / 16, 1 / 16),
}
# By layer, the axis of its weights that may have a scale for each place.
_CHANNELS = {"CONV_2D": 0, "DEPTHWISE_CONV_2D": 3, "FULLY_CONNECTED": 0, "TRANSPOSE_CONV": 0}
_ON_INTEGERS = ("CAST", "BITCAST", "BITWISE_XOR", "RIGHT_SHIFT", "ONE_HOT", "SHAPE", "RANK")
# LiteRT's own result must be this near the real one. Else another rounding could be as right.
_STEPS = 1.5


def activations_for(draft: Draft, op: str, x: Value) -> Value:
    """Layers with weights are what models quantize, so they often get each narrow type."""
    if op in _CHANNELS and x.dtype not in NARROW and draft.chance(0.5):
        return draft.tensor(x.shape, draft.pick(*NARROW))
    return x


def is_quantized(call: OperatorCall) -> bool:
    """Narrow integers are mostly quantized, and a few layers of floats have quantized weights."""
    if call.op == "QUANTIZE":
        return True
    if call.x.dtype not in NARROW:
        return call.op in _CHANNELS and call.draft.chance(0.2)
    known = known_quantizations(call.draft)
    if known.get(call.x.name):
        return True
    if call.op in _ON_INTEGERS:
        return False
    is_plain = call.x.name in known
    if _MOVE.fullmatch(call.op):
        return not is_plain and call.draft.chance(0.8)
    if is_plain:
        # A kernel that computes aborts on a tensor with no scale.
        raise Rejected
    return True


def known_quantizations(draft: Draft) -> dict[str, Quantization | None]:
    """By tensor. A file has one for each, so the first node that names a tensor settles it."""
    known: dict[str, Quantization | None] = {}
    for node in draft.nodes:
        known |= dict.fromkeys(node.operands)
        pairs = zip(node.arguments, node.attributes.get("quantizations", ()), strict=False)
        known |= {each.name: given for each, given in pairs if isinstance(each, Ref)}
        known |= dict.fromkeys(node.results, node.attributes.get("result_quantization"))
    return known


def add_quantized(call: OperatorCall, operands: list[Any]) -> list[Value]:
    """A result that has been rounded feeds no other op, which could make much of one step."""
    draft, known = call.draft, known_quantizations(call.draft)
    is_moved = bool(_MOVE.fullmatch(call.op))
    keeps_scale = is_moved or call.op in _AVERAGE
    own = known.get(call.x.name) or _drawn(draft, call.x)
    quantizations: list[Quantization | None] = []
    for each in operands:
        is_activation = isinstance(each, Value) and each.dtype in NARROW
        if is_activation and each is not call.x:
            wanted = own if keeps_scale else _drawn(draft, each)
            if known.get(each.name, wanted) != wanted:
                raise Rejected
            quantizations.append(wanted)
        else:
            quantizations.append(own if is_activation else None)
    if call.op in _CHANNELS:
        _quantize_weights(call, own, operands, quantizations)
    attributes: dict[str, Any] = {
        "options": call.options,
        "gives": tuple(call.gives),
        "quantizations": tuple(quantizations),
    }
    if call.gives[0] in NARROW:
        given = own if keeps_scale else None
        attributes["result_quantization"] = _calibrated(call, operands, attributes, given)
    elif call.gives == ["bool"]:
        _require_real_comparison(call, operands, attributes)
    results = draft.add(call.op, *operands, results=len(call.gives), **attributes)
    if call.gives[0] in NARROW and own and not is_moved:
        del draft.flowing[-len(results) :]
    return results


def _drawn(draft: Draft, x: Value) -> Quantization | None:
    """The real values are near 1, and int16 is symmetric."""
    if x.dtype not in NARROW:
        return None
    largest = max(int(np.abs(array.astype(np.int32)).max(initial=16)) for array in x.arrays)
    scale = draft.pick(1, 3, 4, 7.3) / largest
    zeros = {"int8": (0, -5, 20, -128), "uint8": (0, 7, 128), "int16": (0,)}
    return (scale,), draft.pick(*zeros[x.dtype]), 0


def _quantize_weights(
    call: OperatorCall,
    own: Quantization | None,
    operands: list[Any],
    quantizations: list[Quantization | None],
) -> None:
    """Replaces a layer's weights, and its bias unless the activations are floats."""
    draft, axis = call.draft, _CHANNELS[call.op]
    weights = operands[1].arrays[0]
    is_unsigned = call.x.dtype == "uint8"
    is_by_channel = not is_unsigned and draft.chance(0.6)
    others = tuple(each for each in range(weights.ndim) if each != axis or not is_by_channel)
    scales = np.abs(weights).max(others, keepdims=True) / 127
    zero = 128 if is_unsigned else 0
    operands[1] = draft.constant((weights / scales).round() + zero, "uint8" if zero else "int8")
    quantizations[1] = tuple(scales.ravel().tolist()), zero, axis if is_by_channel else 0
    bias = operands[-1]
    if own and bias is not None and bias is not call.x:
        products = scales.ravel() * np.float32(own[0][0])
        dtype = "int64" if call.x.dtype == "int16" else "int32"
        operands[-1] = draft.constant((bias.arrays[0] / products).round(), dtype)
        quantizations[-1] = tuple(products.tolist()), 0, 0


def _trial(
    call: OperatorCall, operands: list[Any], attributes: dict[str, Any]
) -> tuple[Node, list[dict[str, Array]]]:
    """The call as a node, with its operands in each run."""
    tensors = [each for each in operands if isinstance(each, Value)]
    arguments = tuple(Ref(each.name) if isinstance(each, Value) else each for each in operands)
    names = tuple(f"result{number}" for number in range(len(call.gives)))
    runs = [{each.name: each.arrays[number] for each in tensors} for number in range(RUNS)]
    return Node(call.op, arguments, attributes, names), runs


def _require_real_comparison(
    call: OperatorCall, operands: list[Any], attributes: dict[str, Any]
) -> None:
    """LiteRT rounds bytes to one scale before it compares them, and ignores the scales of int16."""
    node, runs = _trial(call, operands, attributes)
    try:
        is_real = all(np.array_equal(run(node, x), run_in_floats(node, x)) for x in runs)
    except (RuntimeError, ValueError) as error:
        raise Rejected from error
    if not is_real:
        raise Rejected


def _calibrated(
    call: OperatorCall, operands: list[Any], attributes: dict[str, Any], given: Quantization | None
) -> Quantization:
    """That of the result, unless it is `given`. Rejects a call that LiteRT computes inexactly."""
    node, runs = _trial(call, operands, attributes)
    try:
        reals = [run_in_floats(node, values)[0] for values in runs]
        quantization = given or _covering(call, reals)
        node = replace(node, attributes={**attributes, "result_quantization": quantization})
        steps = [run(node, values)[0] for values in runs]
    except (RuntimeError, ValueError) as error:
        raise Rejected from error
    for real, found in zip(reals, steps, strict=True):
        error_in_steps = np.abs(real_values(found, quantization) - real) / quantization[0][0]
        if not (error_in_steps <= _STEPS).all():
            raise Rejected
    return quantization


def _covering(call: OperatorCall, reals: list[Array]) -> Quantization:
    limits = np.iinfo(call.gives[0])
    low = min(float(each.min(initial=0)) for each in reals)
    high = max(float(each.max(initial=0)) for each in reals)
    count = limits.max - limits.min
    if call.op in _RANGES:
        low, high = _RANGES[call.op]
        count += 1
    if not 1e-3 < high - low < 1e6:
        raise Rejected
    if call.gives[0] == "int16":
        return (2 * max(-low, high) / count,), 0, 0
    scale = (high - low) / count
    return (scale,), round(limits.min - low / scale), 0
