"""Follows the elements of small integer tensors, so that shape arithmetic can be seen through."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx_ir as ir

from passbench.engine.frontends.onnx.rewrites.values import Array, Size, shape_of, tensor_of

_MOST = 16
_KEY = "elements"
_INTEGERS = (ir.DataType.INT64, ir.DataType.INT32)


def elements_of(value: ir.Value | None) -> tuple[Size, ...] | None:
    """What is known of each element of a short vector or a scalar of integers or booleans."""
    if value is None:
        return None
    if _KEY not in value.meta and (tensor := tensor_of(value)) is not None:
        fits = tensor.size <= _MOST and tensor.dtype in (*_INTEGERS, ir.DataType.BOOL)
        fits = fits and tensor.shape.rank() <= 1
        value.meta[_KEY] = tuple(tensor.numpy().ravel().tolist()) if fits else None
    known: tuple[Size, ...] | None = value.meta.get(_KEY)
    return known


def follow(node: ir.Node) -> None:
    """Work out the elements of the node's output, whose type and shape must be inferred."""
    if node.domain or node.op_type not in _FOLLOWED:
        return
    output = node.outputs[0]
    shape = shape_of(output)
    if shape is None or len(shape) > 1 or output.dtype not in (*_INTEGERS, ir.DataType.BOOL):
        return
    count = shape[0] if shape else 1
    if isinstance(count, int) and count <= _MOST:
        try:
            found = _FOLLOWED[node.op_type](node, *(_operand(value) for value in node.inputs))
            output.meta[_KEY] = tuple(np.broadcast_to(found, (count,)).tolist())
        except (TypeError, IndexError, ValueError, ZeroDivisionError):
            # An operand that picks elements is itself unknown, or the model is wrong.
            output.meta[_KEY] = None


def _operand(value: ir.Value | None) -> Array | None:
    if value is None:
        return None
    shape = shape_of(value)
    known = elements_of(value)
    if known is None and shape is not None and len(shape) <= 1:
        count = shape[0] if shape else 1
        if isinstance(count, int) and count <= _MOST:
            known = (None,) * count
    return None if known is None else np.array(known, object)


def _shape(node: ir.Node, x: object) -> Array:
    start, end = node.attributes.get_int("start", 0), node.attributes.get_int("end")
    shape: Any = shape_of(node.inputs[0]) if node.inputs[0] else None
    return np.array(shape[start:end], object)


def _slice(node: ir.Node, x: Any, start: Any, end: Any, axes: Any = None, step: Any = None) -> Any:
    return x[int(start[0]) : int(end[0]) : 1 if step is None else int(step[0])]


def _arithmetic(compute: Callable[[int, int], int], neutral: int) -> Callable[..., Any]:
    def one(a: Size, b: Size) -> Size:
        if isinstance(a, int) and isinstance(b, int):
            result = compute(a, b)
            return result if abs(result) < 2**31 else None
        return a if b == neutral else None

    return lambda node, a, b: np.frompyfunc(one, 2, 1)(a, b)


def _equal(a: Size, b: Size) -> bool | None:
    if a is None or b is None:
        return None
    if a == b:
        return True
    if isinstance(a, int) and isinstance(b, int):
        return False
    # A named dimension is never negative, which is how PyTorch spells expand(-1).
    return False if any(isinstance(each, int) and each < 0 for each in (a, b)) else None


def _where(condition: Size, a: Size, b: Size) -> Size:
    if condition is None:
        return None
    return a if condition else b


def _cast(node: ir.Node, x: Any) -> Any:
    fits = [each if not isinstance(each, int) or abs(each) < 2**31 else None for each in x]
    source = node.inputs[0].dtype if node.inputs[0] else None
    plain = source in _INTEGERS and node.outputs[0].dtype in _INTEGERS
    return np.array(fits if plain else [None], object)


def _same(node: ir.Node, x: Any, *others: object) -> Any:
    return x[:]


_FOLLOWED: dict[str, Callable[..., Any]] = {
    "Shape": _shape,
    "Gather": lambda node, x, indices: x[indices.astype(int)],
    "Slice": _slice,
    "Concat": lambda node, *parts: np.concatenate(parts),
    "Cast": _cast,
    "Add": _arithmetic(operator.add, 0),
    "Sub": _arithmetic(operator.sub, 0),
    "Mul": _arithmetic(operator.mul, 1),
    "Div": _arithmetic(lambda a, b: abs(a) // abs(b) * (1 if a * b >= 0 else -1), 1),
    "Equal": lambda node, a, b: np.frompyfunc(_equal, 2, 1)(a, b),
    "Where": lambda node, *operands: np.frompyfunc(_where, 3, 1)(*operands),
    **dict.fromkeys(("Identity", "Reshape", "Squeeze", "Unsqueeze"), _same),
}
