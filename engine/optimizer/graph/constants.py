"""Reads a function's constants, and computes what follows from them alone."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from passbench.engine.compiler.mlir.attribute_arrays import DTYPES
from passbench.engine.model.arrays import Array
from passbench.engine.optimizer.graph.expressions import (
    Apply,
    Expression,
    Extract,
    Load,
    Map,
    Number,
    Position,
    Row,
)
from passbench.engine.optimizer.graph.tensors import (
    Axes,
    Constant,
    Join,
    Pad,
    Reshape,
    Slice,
    Tensor,
    View,
    is_static,
)
from passbench.engine.optimizer.graph.views import base_of, shared

# Weights are not read only to learn that they differ.
_MOST_TO_LOOK_AT = 4096
_CASTS = ("extf", "truncf", "extsi", "trunci", "sitofp", "fptosi", "index_cast")
_OPS: dict[str, Callable[..., Any]] = {
    **{f"arith.{name}": lambda x: x for name in _CASTS},
    **dict.fromkeys(("arith.extui", "arith.uitofp"), lambda x: x.view(f"u{x.dtype.itemsize}")),
    **dict.fromkeys(("arith.addf", "arith.addi"), np.add),
    **dict.fromkeys(("arith.subf", "arith.subi"), np.subtract),
    **dict.fromkeys(("arith.mulf", "arith.muli"), np.multiply),
    **dict.fromkeys(("arith.maximumf", "arith.maxsi"), np.maximum),
    **dict.fromkeys(("arith.minimumf", "arith.minsi"), np.minimum),
    "arith.divf": np.divide,
    "arith.negf": np.negative,
    "arith.select": np.where,
    "arith.andi": operator.and_,
    "arith.ori": operator.or_,
    "arith.xori": operator.xor,
    "math.sqrt": np.sqrt,
    "math.rsqrt": lambda x: 1 / np.sqrt(x),
}
# By MLIR's numbers for the signed and the ordered predicates.
_PREDICATES = {
    "arith.cmpi": dict(
        enumerate((np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal))
    ),
    "arith.cmpf": dict(
        enumerate((np.equal, np.greater, np.greater_equal, np.less, np.less_equal), 1)
    ),
}
_REDUCTIONS: dict[str, Any] = {
    "add": np.add,
    "maximumf": np.maximum,
    "and": np.logical_and,
    "or": np.logical_or,
}


def element_of(array: Array) -> str:
    return next(name for name, dtype in DTYPES.items() if dtype == array.dtype)


def constant_of(array: Array) -> Constant:
    return Constant(array.shape, element_of(array), lambda: array)


def is_constant(tensor: Tensor) -> bool:
    return shared(tensor, "is constant", lambda: _is_constant(tensor))


def can_fold(part: Expression) -> bool:
    """Given its operands."""
    match part:
        case Load():
            return is_constant(part.tensor)
        case Extract():
            return is_constant(part.table)
        case Apply():
            is_known = part.op in _OPS or part.predicate in _PREDICATES.get(part.op, ())
        case _:
            is_known = isinstance(part, Number | Position | Row)
    return is_known and part.element in DTYPES


def array_of(tensor: Tensor) -> Array:
    """That of a constant one. An axis along which it is broadcast may have size 1."""
    if isinstance(tensor, Constant):
        return tensor.array
    if isinstance(tensor, View):
        return along(array_of(tensor.source), tensor.axes, tensor.rank)
    return shared(tensor, "array", lambda: _computed(tensor))


def whole_array_of(tensor: Tensor) -> Array:
    return np.broadcast_to(array_of(tensor), tensor.shape)


def number_in(tensor: Tensor) -> Any:
    """The value of all its elements, if it is a small or broadcast constant with only one."""
    tensor = base_of(tensor)
    if not (is_constant(tensor) and is_static(*tensor.shape)):
        return None
    if math.prod(tensor.shape) > _MOST_TO_LOOK_AT or not (array := compact(array_of(tensor))).size:
        return None
    first = array.flat[0]
    return first.item() if array.flat[-1] == first and (array == first).all() else None


def compact(array: Array) -> Array:
    """Without the repeats of a broadcast."""
    return array[(..., *(slice(None if stride else 1) for stride in array.strides))]


def along(array: Array, axes: Axes, rank: int) -> Array:
    """With its axes in those places among `rank`."""
    kept = [axis for axis in axes if axis is not None]
    squeezed = array[(..., *(0 if axis is None else slice(None) for axis in axes))]
    missing = tuple(axis for axis in range(rank) if axis not in kept)
    return np.expand_dims(squeezed.transpose(np.argsort(kept)), missing)


def evaluate(expression: Expression, shape: tuple[Any, ...]) -> Array:
    """An axis that it does not depend on has size 1."""
    values: dict[Expression, Array] = {}
    for part in expression.walk():
        with np.errstate(all="ignore"):
            result = _apply(part, [values[each] for each in part.operands], shape)
            values[part] = np.asarray(result).astype(DTYPES[part.element], copy=False)
    result = values[expression]
    return result if result.ndim else result.reshape((1,) * len(shape))


def _apply(part: Expression, operands: list[Array], shape: tuple[Any, ...]) -> Any:
    rank = len(shape)
    match part:
        case Number():
            return part.value
        case Load():
            return compact(along(array_of(part.tensor), part.axes, rank))
        case Position():
            return along(np.arange(shape[part.axis]), (part.axis,), rank)
        case Extract():
            table = whole_array_of(part.table)
            indices = zip(operands, table.shape, strict=True)
            return table[tuple(np.clip(index, 0, size - 1) for index, size in indices)]
        case Row():
            terms, _ = np.broadcast_arrays(
                operands[0], along(np.empty(part.size), (part.axis,), rank)
            )
            return _REDUCTIONS[part.kind].reduce(terms, part.axis, keepdims=True)
    assert isinstance(part, Apply)
    if part.op == "arith.extsi" and operands[0].dtype == np.bool_:
        return -operands[0].astype(np.int8)
    if part.op == "arith.trunci" and part.element == "i1":
        return operands[0] & 1
    if part.predicate is None:
        return _OPS[part.op](*operands)
    return _PREDICATES[part.op][part.predicate](*operands)


def _is_constant(tensor: Tensor) -> bool:
    if isinstance(tensor, Constant | View):
        return isinstance(tensor, Constant) or is_constant(tensor.source)
    if not is_static(*tensor.shape):
        return False
    if isinstance(tensor, Reshape | Slice | Pad):
        return is_static(*tensor.source.shape) and is_constant(tensor.source)
    if isinstance(tensor, Join):
        return all(is_constant(part) for part in tensor.parts)
    return isinstance(tensor, Map) and all(
        can_fold(part) and (not isinstance(part, Row) or is_static(part.size))
        for part in tensor.expression.walk()
    )


def _computed(tensor: Tensor) -> Array:
    if isinstance(tensor, Map):
        return evaluate(tensor.expression, tensor.shape)
    if isinstance(tensor, Join):
        return np.concatenate([whole_array_of(part) for part in tensor.parts], tensor.axis)
    assert isinstance(tensor, Reshape | Slice | Pad)
    source = whole_array_of(tensor.source)
    if isinstance(tensor, Reshape):
        return source.reshape(tensor.shape)
    if isinstance(tensor, Slice):
        return source[
            tuple(slice(a, a + n) for a, n in zip(tensor.offsets, tensor.shape, strict=True))
        ]
    padded = np.full(tensor.shape, tensor.fill, source.dtype)
    places = zip(tensor.low, source.shape, tensor.strides, strict=True)
    padded[tuple(slice(low, low + n * step, step) for low, n, step in places)] = source
    return padded
