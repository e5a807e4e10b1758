"""Turns the expression of a region into an epilogue, whose loads are operands of a kernel."""

import math
from collections.abc import Mapping

import numpy as np

from passbench.engine.optimizer.graph.constants import (
    array_of,
    can_fold,
    compact,
    constant_of,
    evaluate,
)
from passbench.engine.optimizer.graph.expressions import (
    Apply,
    Expression,
    KernelInput,
    Load,
    Number,
    Row,
)
from passbench.engine.optimizer.graph.regions import is_vectorizable
from passbench.engine.optimizer.graph.tensors import Operand, Shape, Size, is_static, product
from passbench.engine.optimizer.graph.views import pulled, viewed
from passbench.engine.passes.rewriting import Declined, require

# IREE gives a dispatch up to 32 buffers.
_MOST_OPERANDS = 14
_UNEVEN = "An operand is broadcast along axes that do not make whole rows or channels."


def as_epilogue(
    expression: Expression,
    shape: Shape,
    order: list[int],
    features: Size,
    known: Mapping[Expression, Expression],
) -> Expression:
    """For a kernel whose result has the axes of `shape` in `order`, in rows of so many features."""

    def change(part: Expression) -> Expression | None:
        if part in known:
            return known[part]
        require(is_vectorizable(part), f"It computes in {part.element}.")
        if not isinstance(part, Load):
            return None
        require(part.element != "i1", "It reads a tensor of booleans.")
        return _input(part, shape, order, features)

    epilogue = expression.rebuilt(change)
    require(epilogue.element != "i1", "It gives booleans.")
    count = sum(isinstance(part, KernelInput) for part in epilogue.walk())
    require(count <= _MOST_OPERANDS, f"It reads more than {_MOST_OPERANDS} tensors.")
    return epilogue


def with_constants_folded(expression: Expression, shape: Shape) -> Expression:
    """What follows from constants alone is computed now, unless it would take more room."""

    def change(part: Expression) -> Expression | None:
        is_known = all(isinstance(x, Number | Load) and can_fold(x) for x in part.operands)
        if not part.operands or isinstance(part, Row) or not (is_known and can_fold(part)):
            return None
        spans = [{*each.axes} - {None} for each in part.operands if isinstance(each, Load)]
        if spans and (part.element == "i1" or set().union(*spans) not in spans):
            return None
        array = compact(evaluate(part, shape))
        if array.size == 1:
            return Number(part.element, array.item())
        axes = tuple(axis if size > 1 else None for axis, size in enumerate(array.shape))
        return Load(constant_of(np.ascontiguousarray(array)), axes)

    return expression.rebuilt(change).rebuilt(_with_narrow_factor)


def _input(load: Load, shape: Shape, order: list[int], features: Size) -> KernelInput:
    used = [axis for axis in order if axis in load.axes]
    places = tuple(None if axis is None else used.index(axis) for axis in load.axes)
    tensor = pulled(viewed(load.tensor, tuple(shape[axis] for axis in used), places))
    if not used:
        return KernelInput(Operand(tensor, (1, 1)))
    rows, channels = _split(shape, order, features)
    require(len({axis in used for axis in channels}) <= 1, _UNEVEN)
    width = features if channels and channels[0] in used else 1
    own = [axis for axis in rows if axis in used]
    if not own:
        return KernelInput(Operand(tensor, (1, width)))
    first = rows.index(own[0])
    last = rows.index(own[-1])
    require(last - first + 1 == len(own), _UNEVEN)
    count = product(tuple(shape[axis] for axis in own))
    inner = [shape[axis] for axis in rows[last + 1 :]]
    repeats = first > 0
    is_known = is_static(*inner) and (is_static(count) or not repeats)
    require(is_known, "An operand repeats after a dynamic number of rows.")
    return KernelInput(Operand(tensor, (count, width)), math.prod(inner), count if repeats else 0)


def _split(shape: Shape, order: list[int], features: Size) -> tuple[list[int], list[int]]:
    """The axes of the kernel's rows, and those of its channels.

    A dynamic number of features is that of the last axis.
    """
    if not is_static(features):
        return order[:-1], order[-1:]
    for cut in reversed(range(len(order) + 1)):
        sizes = [shape[axis] for axis in order[cut:]]
        if is_static(*sizes) and math.prod(sizes) == features:
            return order[:cut], order[cut:]
    raise Declined(_UNEVEN)


def _with_narrow_factor(part: Expression) -> Expression | None:
    """A product in 64 bits is one quick instruction only if both factors are seen to have 32."""
    if (part.op, part.element) != ("arith.muli", "i64"):
        return None
    x, factor = sorted(part.operands, key=lambda each: isinstance(each, Load))
    if not isinstance(factor, Load) or not can_fold(factor):
        return None
    wide = array_of(factor.tensor)
    if wide.shape != factor.tensor.shape or (wide != wide.astype(np.int32)).any():
        return None
    narrow = Load(constant_of(wide.astype(np.int32)), factor.axes)
    return Apply(part.op, "i64", (x, Apply("arith.extsi", "i64", (narrow,))))
