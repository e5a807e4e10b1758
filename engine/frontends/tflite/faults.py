"""The operators that the converter is known to get wrong, to leave, or to crash on. For workers.

Those that it merely refuses need no entry, since `converter_input.py` finds them by trying.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from passbench.engine.frontends.tflite.flatbuffer import (
    LiteFile,
    dtype_of,
    is_dynamic,
    is_quantized,
    options_of,
    shape_of,
)
from passbench.engine.frontends.tflite.layers import tensors_in, tensors_of
from passbench.engine.frontends.tflite.stand_ins import BLIND, PASSING


@dataclass(frozen=True)
class _Call:
    """`dtype` is that of the first operand, and `gives` that of the first result."""

    file: LiteFile
    operands: list[Any]
    dtype: str
    gives: str
    options: dict[str, Any]

    @property
    def is_dynamic(self) -> bool:
        return any(map(is_dynamic, self.operands))

    @property
    def has_plain_integers(self) -> bool:
        return "int" in self.dtype and not is_quantized(self.operands[0])


def _is_faulty_slice(call: _Call) -> bool:
    x, *bounds = call.operands
    if not all(map(call.file.is_constant, bounds)):
        return False
    begins, _, strides = map(call.file.array, bounds)
    is_unusual = any(call.options.get(each) for each in ("ellipsisMask", "newAxisMask", "offset"))
    # The converter has to fold what is computed from a shape.
    may_be_shape = call.dtype in ("int32", "int64") and len(shape_of(x)) == 1
    if not call.options or is_unusual or may_be_shape or len(begins) != len(shape_of(x)):
        return False
    counts_from_dynamic_end = is_dynamic(x) and (begins[np.less(x.shapeSignature, 0)] < 0).any()
    return bool((strides < 0).any() or counts_from_dynamic_end)


def _averages_dynamic_axis(call: _Call) -> bool:
    x, axes = call.operands
    if not (is_dynamic(x) and call.file.is_constant(axes)):
        return False
    return any(x.shapeSignature[axis] < 0 for axis in call.file.array(axes).ravel())


def _leaves_a_size_open(call: _Call) -> bool:
    sizes = call.operands[1]
    return call.file.is_constant(sizes) and bool((call.file.array(sizes) < 0).any())


def _each(names: str, is_faulty: Callable[[_Call], object]) -> dict[str, Callable[[_Call], object]]:
    return dict.fromkeys(names.split(), is_faulty)


_FAULTY: dict[str, Callable[[_Call], object]] = {
    **_each(
        """
        ATAN2 BITCAST BUCKETIZE CONV_3D_TRANSPOSE CUMSUM DYNAMIC_UPDATE_SLICE EMBEDDING_LOOKUP
        FAKE_QUANT FLOOR_MOD LOCAL_RESPONSE_NORMALIZATION
        MATRIX_DIAG MATRIX_SET_DIAG ONE_HOT RANK REVERSE_SEQUENCE RFFT2D
        RIGHT_SHIFT SCATTER_ND SEGMENT_SUM TOPK_V2 UNIQUE UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_MIN
        UNSORTED_SEGMENT_PROD UNSORTED_SEGMENT_SUM WHERE
        """,
        lambda _: True,
    ),
    "CAST": lambda call: (
        ("float" in call.dtype and "int" in call.gives) or "uint8" in (call.dtype, call.gives)
    ),
    "FLOOR_DIV": lambda call: "float" in call.dtype,
    "GELU": lambda call: call.dtype == "float32" and not call.options.get("approximate"),
    "LOG_SOFTMAX": lambda call: call.dtype == "float32",
    "MEAN": _averages_dynamic_axis,
    "MIRROR_PAD": lambda call: call.is_dynamic,
    "NEG": lambda call: is_quantized(call.operands[0]),
    "POW": lambda call: call.has_plain_integers,
    "ROUND": lambda call: call.dtype == "float32",
    "SPLIT_V": _leaves_a_size_open,
    "STRIDED_SLICE": _is_faulty_slice,
    "ZEROS_LIKE": lambda call: call.is_dynamic,
}


def faulty_operators(file: LiteFile) -> list[tuple[Any, Any, str]]:
    """As LiteFile.operators."""
    return [each for each in file.operators() if _is_faulty(file, *each)]


def _is_faulty(file: LiteFile, graph: Any, operator: Any, name: str) -> bool:
    if file.is_custom(operator):
        return False
    if name not in BLIND and any(map(file.is_stand_in, tensors_of(graph, operator))):
        return True
    if name not in _FAULTY:
        return False
    operands = [graph.tensors[index] for index in tensors_in(operator.inputs)]
    gives = dtype_of(graph.tensors[operator.outputs[0]])
    call = _Call(file, operands, dtype_of(operands[0]), gives, options_of(operator))
    return bool(_FAULTY[name](call))


def complex_operators(file: LiteFile) -> list[tuple[Any, Any, str]]:
    """Their tensors have one more axis than they expect."""
    return [
        (graph, operator, name)
        for graph, operator, name in file.operators()
        if name not in PASSING
        and not file.is_custom(operator)
        and "complex64" in map(file.true_dtype, tensors_of(graph, operator))
    ]
