"""Makes a region of elementwise ops the epilogue of a layer, or else a kernel of its own."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from passbench.engine.optimizer.cpu.kernels.rows import REDUCTIONS
from passbench.engine.optimizer.graph.constants import (
    array_of,
    can_fold,
    compact,
    constant_of,
    evaluate,
    number_in,
)
from passbench.engine.optimizer.graph.lifting import Contraction, load
from passbench.engine.optimizer.graph.regions import is_vectorizable
from passbench.engine.optimizer.graph.tensors import (
    Axes,
    Expression,
    Layer,
    Operand,
    Shape,
    Tensor,
    is_one,
    is_static,
    product,
)
from passbench.engine.optimizer.graph.views import (
    beneath,
    identity,
    pulled,
    reshaped,
    stored,
    stored_order,
    viewed,
)
from passbench.engine.optimizer.settings import Settings
from passbench.engine.passes.rewriting import Declined, require

# IREE gives a dispatch up to 32 buffers.
_MOST_OPERANDS = 14
# A longer row does not stay in the cache from one pass over it to the next.
_LONGEST_ROW = 1 << 16
_WITHOUT_EPILOGUE = ("Attention", "Rotary", "SumOfParts")


def fuse_epilogue(
    expression: Expression, shape: Shape, op: Any, is_private: Callable[[Layer], bool]
) -> Tensor:
    """Biases, normalizations, residuals and activations are applied before a layer stores."""
    parts = (expression := _folded(expression, shape)).walk()
    require(all(part.op != "row" for part in parts))
    loads = [part for part in parts if part.op == "load" and _fills(part.detail[1], shape)]
    layers = [(part, each) for part in loads if isinstance(each := stored(part.detail[0]), Layer)]
    for own, layer in layers:
        is_read_once = sum(other is layer for _, other in layers) == 1
        if layer.kind not in _WITHOUT_EPILOGUE and is_read_once and is_private(layer):
            try:
                return _fused(expression, shape, own, layer, op)
            except Declined:
                continue
    raise Declined


def row_kernel(expression: Expression, shape: Shape, op: Any, settings: Settings) -> Tensor:
    """LayerNorm, RMSNorm, Softmax and their like make their passes while a row is in the cache."""
    rows = [part for part in expression.walk() if part.op == "row"]
    require(len(axes := {part.detail[1] for part in rows}) == 1)
    require(all(part.element == "f32" and part.detail[0] in REDUCTIONS for part in rows))
    order = _order_of_inputs(expression, shape) or _all_axes(shape)
    order.sort(key=lambda axis: axis in axes)
    require(is_static(shape[order[-1]]) and shape[order[-1]] <= _LONGEST_ROW)
    return _rows(expression, shape, order, op, settings)


def elementwise_kernel(expression: Expression, shape: Shape, op: Any, settings: Settings) -> Tensor:
    """Elementwise ops between layers keep the layout that the layers have."""
    order = _order_of_inputs(expression, shape)
    require(order and order != sorted(order) and all(p.op != "row" for p in expression.walk()))
    return _rows(expression, shape, order, op, settings)


def with_init(result: Tensor, found: Contraction, settings: Settings) -> Tensor:
    """An op that starts from a bias adds it at the end."""
    if number_in(found.init) == 0:
        return result
    terms = (load(result, identity(result)), load(found.init, identity(found.init)))
    added = Expression(found.combine, found.element, terms)
    try:
        return fuse_epilogue(added, found.shape, found.op, lambda layer: layer.ops == (found.op,))
    except Declined:
        order = [axis for axis in beneath(result)[1] if axis is not None]
        return _rows(added, found.shape, order, found.op, settings)


def _rows(
    expression: Expression, shape: Shape, order: list[int], op: Any, settings: Settings
) -> Tensor:
    own = tuple(shape[axis] for axis in order)
    require(own and is_static(own[-1]) and 0 not in [size for size in own if is_static(size)])
    epilogue = _with_operands(_folded(expression, shape), shape, order, own[-1], {})
    layer = Layer(
        own,
        expression.element,
        "Rows",
        settings.vectors_for(own[-1]),
        lambda _: [],
        epilogue,
        (op,),
    )
    layer.origin = expression, shape, tuple(order)
    return viewed(layer, shape, tuple(order))


def _fused(expression: Expression, shape: Shape, own: Expression, layer: Layer, op: Any) -> Tensor:
    source, axes = own.detail
    order = [axis for axis in axes if axis is not None]
    epilogue = _with_operands(expression, shape, order, layer.shape[-1], {own: layer.epilogue})
    fused = replace(
        layer,
        element=expression.element,
        epilogue=epilogue,
        ops=(*layer.ops, op),
        derived={},
        origin=None,
    )
    return viewed(reshaped(fused, source.shape), shape, axes)


def _with_operands(
    expression: Expression,
    shape: Shape,
    order: list[int],
    features: int,
    known: dict[Expression, Expression],
) -> Expression:
    """Each load becomes an operand of a kernel whose result has the axes of `shape` in `order`."""

    def change(part: Expression) -> Expression | None:
        if part in known:
            return known[part]
        require(is_vectorizable(part))
        if part.op != "load":
            return None
        require(part.element != "i1")
        return Expression(
            "operand",
            part.element,
            (),
            _operand(part.detail[0], part.detail[1], shape, order, features),
        )

    epilogue = expression.rebuilt(change)
    require(
        epilogue.element != "i1"
        and sum(p.op == "operand" for p in epilogue.walk()) <= _MOST_OPERANDS
    )
    return epilogue


def _operand(tensor: Tensor, axes: Axes, shape: Shape, order: list[int], features: int) -> Operand:
    used = [axis for axis in order if axis in axes]
    places = tuple(None if axis is None else used.index(axis) for axis in axes)
    tensor = pulled(viewed(tensor, tuple(shape[axis] for axis in used), places))
    if not used:
        return Operand(tensor, (1, 1))
    rows, channels = _split(shape, order, features)
    require(len({axis in used for axis in channels}) <= 1)
    width = features if channels and channels[0] in used else 1
    if not (own := [axis for axis in rows if axis in used]):
        return Operand(tensor, (1, width))
    first, last = rows.index(own[0]), rows.index(own[-1])
    count, inner = (
        product(tuple(shape[axis] for axis in own)),
        [shape[axis] for axis in rows[last + 1 :]],
    )
    require(last - first + 1 == len(own) and is_static(*inner) and (not first or is_static(count)))
    return Operand(
        tensor, (count, width), f"/{math.prod(inner)}" * bool(inner) + f"%{count}" * bool(first)
    )


def _split(shape: Shape, order: list[int], features: int) -> tuple[list[int], list[int]]:
    """The axes of the kernel's rows, and those of its channels."""
    for cut in reversed(range(len(order) + 1)):
        sizes = [shape[axis] for axis in order[cut:]]
        if is_static(*sizes) and math.prod(sizes) == features:
            return order[:cut], order[cut:]
    raise Declined


def _folded(expression: Expression, shape: Shape) -> Expression:
    """What follows from constants alone is computed now, unless it would take more room."""

    def change(part: Expression) -> Expression | None:
        is_known = (each.op in ("number", "load") and can_fold(each) for each in part.operands)
        if not (part.operands and part.op != "row" and all(is_known) and can_fold(part)):
            return None
        spans = [{*each.detail[1]} - {None} for each in part.operands if each.op == "load"]
        if spans and (part.element == "i1" or set().union(*spans) not in spans):
            return None
        array = compact(evaluate(part, shape))
        if array.size == 1:
            return Expression("number", part.element, (), array.item())
        axes = tuple(axis if size > 1 else None for axis, size in enumerate(array.shape))
        return Expression(
            "load", part.element, (), (constant_of(np.ascontiguousarray(array)), axes)
        )

    return expression.rebuilt(change).rebuilt(_with_narrow_factor)


def _with_narrow_factor(part: Expression) -> Expression | None:
    """A product in 64 bits is one quick instruction only if both factors are seen to have 32."""
    if (part.op, part.element) != ("arith.muli", "i64"):
        return None
    x, factor = sorted(part.operands, key=lambda each: each.op == "load")
    if factor.op != "load" or not can_fold(factor):
        return None
    wide = array_of(factor.detail[0])
    if wide.shape != factor.detail[0].shape or (wide != wide.astype(np.int32)).any():
        return None
    narrow = Expression("load", "i32", (), (constant_of(wide.astype(np.int32)), factor.detail[1]))
    return Expression(part.op, "i64", (x, Expression("arith.extsi", "i64", (narrow,))))


def _fills(axes: Sequence[int | None], shape: Shape) -> bool:
    return all(axis in axes for axis in _all_axes(shape))


def _all_axes(shape: Shape) -> list[int]:
    return [axis for axis, size in enumerate(shape) if not is_one(size)]


def _order_of_inputs(expression: Expression, shape: Shape) -> list[int]:
    """That in which a layer has stored one of them, if one has."""
    for part in expression.walk():
        if part.op == "load":
            order = stored_order(viewed(part.detail[0], shape, part.detail[1]))
            if order and _fills(order, shape):
                return order
    return []
