"""Rejects the calls on which ONNX Runtime is no judge.

ONNX forbids them or leaves their result open, or ONNX Runtime departs from ONNX, or aborts.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from onnx import TensorProto, helper

from passbench.engine.fuzzing.generator import Rejected
from passbench.engine.fuzzing.programs import Node
from passbench.engine.model.arrays import Array


def require_specified(node: Node, operands: Mapping[str, Array]) -> None:
    arrays = [operands[each.name] if each else None for each in node.arguments]
    condition = _CONDITIONS.get(node.op.rpartition(".")[2])
    if condition and not condition(*arrays, **node.attributes):
        raise Rejected


def _window_fits(x: Array, *others: Any, kernel_shape: list[int], **attributes: Any) -> bool:
    """ONNX Runtime pools with a window that is larger than its padded input, which ONNX forbids.

    It also leaves the dilations out when it works out the padding itself.
    """
    if "SAME" in attributes.get("auto_pad", "") and max(attributes.get("dilations", [1])) > 1:
        return False
    reach = (np.array(kernel_shape) - 1) * attributes.get("dilations", 1) + 1
    padding = np.reshape(attributes.get("pads", [0, 0]), (2, -1)).sum(axis=0)
    return bool((reach <= np.add(x.shape[2:], padding)).all())


def _has_frames(signal: Array, step: Array, *others: Any, **attributes: Any) -> bool:
    """ONNX Runtime aborts without an axis of real and imaginary parts, or on frames of nothing."""
    return signal.ndim == 3 and signal.size > 0 and bool((step > 0).all())


def _is_not_empty(x: Array, *others: Any, **attributes: Any) -> bool:
    """ONNX Runtime aborts on an empty operand of these ops."""
    return x.size > 0


def _has_axes(x: Array) -> bool:
    """ONNX Runtime takes a scalar for a vector, and ONNX does not."""
    return x.ndim > 0


def _is_sorted(*operands: Any, sorted: int = 1, **attributes: Any) -> bool:
    """The order of the results is open otherwise."""
    return bool(sorted)


def _has_flat_condition(x: Array, condition: Array, **attributes: Any) -> bool:
    """ONNX asks for a vector, and ONNX Runtime does not check that."""
    return condition.ndim == 1


def _has_a_mean(x: Array, *others: Any, **attributes: Any) -> bool:
    """ONNX leaves the mean of nothing open."""
    return x.size > 0


def _has_a_product(x: Array, *others: Any, **attributes: Any) -> bool:
    """ONNX Runtime saturates a product of integers that overflows."""
    if x.dtype.kind not in "iu":
        return True
    bits = np.log2(np.abs(x[x != 0].astype(np.float64))).sum()
    return bool(bits < np.log2(np.iinfo(x.dtype).max))


def _has_a_sum_of_squares(x: Array, *others: Any, **attributes: Any) -> bool:
    """As `_has_a_product`."""
    if x.dtype.kind not in "iu":
        return True
    return bool(np.square(x.astype(np.float64)).sum() < np.iinfo(x.dtype).max)


def _is_exact_in_f32(x: Array, **attributes: Any) -> bool:
    """ONNX Runtime takes an integer through f32."""
    return x.dtype.kind not in "iu" or bool((np.abs(x.astype(np.float64)) < 2**23).all())


def _has_a_logarithm(x: Array, *others: Any, **attributes: Any) -> bool:
    """An integer cannot hold the logarithm of a sum that is not positive."""
    return x.dtype.kind not in "iu" or (x.size > 0 and bool((x > 0).all()))


def _is_of_floats(x: Array, *others: Any, **attributes: Any) -> bool:
    """A result that is cut to an integer may be just above or below one."""
    return x.dtype.kind not in "iu"


def _gives_floats(size: Array, output_datatype: int = TensorProto.FLOAT, **attributes: Any) -> bool:
    """As `_is_of_floats`."""
    return helper.tensor_dtype_to_np_dtype(output_datatype).kind not in "iu"


def _is_flat_or_dense(x: Array, image: Array, block: Array, **attributes: Any) -> bool:
    """In three dimensions, ONNX Runtime can put the columns of a dilated block in wrong places."""
    return image.size == 2 or max(attributes.get("dilations", [1])) == 1


def _is_not_double(x: Array, *others: Any, **attributes: Any) -> bool:
    """ONNX Runtime's result has only the precision of f32."""
    return bool(x.dtype != np.float64)


_CONDITIONS: dict[str, Callable[..., bool]] = {
    **dict.fromkeys(("AveragePool", "LpPool", "MaxPool", "QLinearAveragePool"), _window_fits),
    **dict.fromkeys(("GRU", "LSTM", "QAttention"), _is_not_empty),
    **dict.fromkeys(("BlackmanWindow", "HammingWindow", "HannWindow"), _gives_floats),
    **dict.fromkeys(("ReduceL2", "ReduceSumSquare"), _has_a_sum_of_squares),
    "Col2Im": _is_flat_or_dense,
    "Compress": _has_flat_condition,
    **dict.fromkeys(("FastGelu", "GroupNormalization"), _is_not_double),
    "NonZero": _has_axes,
    "ReduceLogSum": _has_a_logarithm,
    "ReduceLogSumExp": _is_of_floats,
    "ReduceMean": _has_a_mean,
    "ReduceProd": _has_a_product,
    "Shrink": _is_exact_in_f32,
    "STFT": _has_frames,
    "TopK": _is_sorted,
}
