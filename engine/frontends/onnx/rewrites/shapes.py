"""Shapes of which a part is known, and those that follow from an operand's elements."""

import math
from collections import Counter
from collections.abc import Sequence

import onnx_ir as ir

from passbench.engine.frontends.onnx.rewrites.elements import elements_of
from passbench.engine.frontends.onnx.rewrites.values import Size, shape_of

Shape = tuple[Size, ...] | None
Inferred = list[tuple[ir.TypeProtocol | None, Shape]]


def merge_into(
    value: ir.Value, type: ir.TypeProtocol | None, shape: Shape, overrule: bool = True
) -> bool:
    """Add to what is known of `value`, and say whether that changed it."""
    before = (value.type, shape_of(value))
    merged = merged_shape(before[1], shape) if overrule else merged_shape(shape, before[1])
    after = ((type or value.type) if overrule else (value.type or type), merged)
    if after == before:
        return False
    value.type, value.shape = after[0], None if merged is None else ir.Shape(merged)
    return True


def merged_shape(old: Shape, new: Shape) -> Shape:
    if old is None or new is None or len(old) != len(new):
        return old if new is None else new
    pairs = zip(old, new, strict=True)
    return tuple(
        a if b is None or (isinstance(a, int) and not isinstance(b, int)) else b for a, b in pairs
    )


def shape_from_elements(node: ir.Node) -> Shape:
    """The shape of an op that takes it from an operand of which only some elements are known."""
    if node.op_type == "Slice":
        return _sliced(node)
    if node.op_type == "Pad":
        return _padded(node)
    if node.op_type == "Conv":
        return _convolved(node)
    if node.op_type not in _SHAPED_BY:
        return None
    operand = node.inputs[_SHAPED_BY[node.op_type]]
    length = shape_of(operand) if operand else None
    sizes = elements_of(operand)
    if sizes is None and length and isinstance(length[0], int):
        sizes = (None,) * length[0]
    source = shape_of(node.inputs[0]) if node.inputs[0] else None
    if sizes is None or node.op_type == "ConstantOfShape":
        return sizes
    if node.op_type == "Range":
        counts = [elements_of(value) for value in node.inputs[::2]] == [(0,), (1,)]
        return sizes if counts and isinstance(sizes[0], str) else (None,)
    if node.op_type == "Expand":
        return None if source is None else _broadcast(source, sizes)
    return _reshaped(source, sizes, node.attributes.get_int("allowzero", 0))


_SHAPED_BY = {"ConstantOfShape": 0, "Expand": 1, "Range": 1, "Reshape": 1}


def _sliced(node: ir.Node) -> Shape:
    """ONNX gives up on every axis if one bound is unknown."""
    source = shape_of(node.inputs[0]) if node.inputs[0] else None
    axes = elements_of(node.inputs[3]) if node.inputs[3:] else None
    if not source or not axes or not all(isinstance(axis, int) for axis in axes):
        return None
    return tuple(None if {n, n - len(source)} & {*axes} else size for n, size in enumerate(source))


def _padded(node: ir.Node) -> Shape:
    """ONNX gives up on every axis if one amount is unknown."""
    source = shape_of(node.inputs[0]) if node.inputs[0] else None
    pads = elements_of(node.inputs[1]) if len(node.inputs) in (2, 3) else None
    if not source or not pads or len(pads) != 2 * len(source):
        return None
    rows = zip(source, pads[: len(source)], pads[len(source) :], strict=True)
    return tuple(size if before == after == 0 else None for size, before, after in rows)


def _convolved(node: ir.Node) -> Shape:
    """ONNX forgets a dynamic size, even along an axis whose padding makes up for the kernel."""
    source, weights = (shape_of(value) if value else None for value in [*node.inputs, None][:2])
    if not source or not weights or len(source) != len(weights):
        return None
    rank, attributes = len(source) - 2, node.attributes
    pads = attributes.get_ints("pads", [0] * 2 * rank)
    strides, gaps = (attributes.get_ints(name, [1] * rank) for name in ("strides", "dilations"))
    if not len(strides) == len(gaps) == len(pads) / 2 == rank:
        return None
    pads_itself = attributes.get_string("auto_pad", "").startswith("SAME")
    sizes: list[Size] = [None, None]
    for axis, (size, taps) in enumerate(zip(source[2:], weights[2:], strict=True)):
        padded = isinstance(taps, int) and pads[axis] + pads[rank + axis] == (taps - 1) * gaps[axis]
        sizes.append(size if strides[axis] == 1 and (padded or pads_itself) else None)
    return tuple(sizes)


def _broadcast(a: Sequence[Size], b: Sequence[Size]) -> Shape:
    rank = max(len(a), len(b))
    pairs = zip([1] * (rank - len(a)) + list(a), [1] * (rank - len(b)) + list(b), strict=True)
    return tuple(_broadcast_size(x, y) for x, y in pairs)


def _broadcast_size(x: Size, y: Size) -> Size:
    if x in (1, y):
        return y
    if y == 1 or isinstance(x, int):
        return x
    # Of two different dynamic sizes, either may be the 1.
    return y if isinstance(y, int) else None


def _reshaped(source: Shape, sizes: Sequence[Size], allow_zero: int) -> Shape:
    shape = list(sizes)
    for axis, size in enumerate(sizes):
        if size == 0 and not allow_zero:
            shape[axis] = source[axis] if source and axis < len(source) else None
    if -1 in shape:
        shape[shape.index(-1)] = _quotient(source, [size for size in shape if size != -1])
    return tuple(shape)


def _quotient(whole: Shape, part: Sequence[Size]) -> Size:
    if whole is None or None in whole or None in part:
        return None
    names = Counter(size for size in whole if isinstance(size, str))
    names.subtract(size for size in part if isinstance(size, str))
    top, bottom = (math.prod(s for s in each if isinstance(s, int)) for each in (whole, part))
    left = {name: power for name, power in names.items() if power}
    if not left:
        return top // bottom if bottom else None
    return next(iter(left)) if top == bottom and list(left.values()) == [1] else None
