"""Works out how the dynamic sizes of a graph follow from each other, and which are 1 together.

Shape inference gives each computed size a new name. By names alone, the two sides of a residual
connection could differ, and each would have to be ready to broadcast.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx_ir as ir

from passbench.engine.frontends.onnx.rewrites.elements import elements_of
from passbench.engine.frontends.onnx.rewrites.formulas import Formula
from passbench.engine.frontends.onnx.rewrites.values import array_of, bodies_of, kind_of, shape_of

ELEMENTWISE = frozenset(
    "Add And BitShift BitwiseAnd BitwiseOr BitwiseXor Div Equal Greater GreaterOrEqual Less "
    "LessOrEqual Max Mean Min Mod Mul Or Pow Sub Sum Where Xor".split()
)
MATMULS = frozenset(("MatMul", "MatMulInteger"))

ZERO, ONE = Formula.of(0), Formula.of(1)
# Exporters spell "to the end" as the largest integer of some type.
_FAR = 2**31 - 1
_MOST_ELEMENTS = 16

_Formulas = list[Formula | None]


class Sizes:
    """A mistake here costs speed, or has a run refused: the module checks sizes by itself."""

    def __init__(self, graph: ir.Graph) -> None:
        self._formulas: dict[object, Formula] = {}
        self._elements: dict[ir.Value, _Formulas] = {}
        # If all of the first set are 1, so are all of the second.
        self._implications: set[tuple[frozenset[Formula], frozenset[Formula]]] = set()
        self._visit(graph, always_runs=True)

    def of(self, value: ir.Value | None) -> list[Formula]:
        """The size of each axis, or nothing if the rank is unknown."""
        shape = (value and shape_of(value)) or ()
        return [self._size((value, axis) if n is None else n) for axis, n in enumerate(shape)]

    def elements(self, value: ir.Value | None) -> _Formulas:
        """Those of a short vector or a scalar of integers, and otherwise nothing."""
        shape = shape_of(value) if value else None
        if value is None or shape is None or len(shape) > 1:
            return []
        count = shape[0] if shape else 1
        if not isinstance(count, int) or count > _MOST_ELEMENTS:
            return []
        known = elements_of(value) or [None] * count
        return self._elements.get(value) or [None if n is None else self._size(n) for n in known]

    def may_stretch(self, size: Formula, others: Sequence[Formula]) -> bool:
        """Whether `size` can be 1 while one of the others is not."""
        wanted = {factor for other in others for factor in other.factors}
        ones = set(size.factors)
        while not wanted <= ones and not any(each.never_one for each in ones):
            more = {x for given, then in self._implications if given <= ones for x in then}
            if more <= ones:
                return True
            ones |= more
        return False

    def _size(self, key: object) -> Formula:
        if isinstance(key, int):
            return Formula.of(key)
        return self._formulas.setdefault(key, Formula.of(f"size {len(self._formulas)}"))

    def _one_together(self, size: Formula, others: Sequence[Formula]) -> None:
        factors = frozenset(factor for other in others for factor in other.factors)
        if factors != size.factors:
            self._implications |= {(size.factors, factors), (factors, size.factors)}

    def _visit(self, graph: ir.Graph, always_runs: bool) -> None:
        for node in graph:
            for body in bodies_of(node):
                self._visit(body, always_runs=False)
            result = node.outputs[0]
            shape = shape_of(result) or ()
            if any(isinstance(size, str) and size not in self._formulas for size in shape):
                for name, formula in zip(shape, self._result(node, len(shape)), strict=False):
                    if isinstance(name, str) and formula is not None:
                        self._formulas.setdefault(name, formula)
            self.of(result)
            if always_runs:
                self._note_equal_sizes(node)
            if None in self.elements(result):
                self._follow_elements(node)

    def _note_equal_sizes(self, node: ir.Node) -> None:
        """Those that must be equal, or the model cannot run."""
        first, *others = [self.of(value) for value in node.inputs] or [[]]
        if kind_of(node) in MATMULS and first and len(others[0]) > 1:
            self._one_together(first[-1], [others[0][-2]])
        elif kind_of(node) == "Concat" and first:
            joined = node.attributes.get_int("axis", 0) % len(first)
            for other in others:
                for axis, (a, b) in enumerate(zip(first, other, strict=False)):
                    if axis != joined:
                        self._one_together(a, [b])

    def _follow_elements(self, node: ir.Node) -> None:
        kind, result = kind_of(node), node.outputs[0]
        operands = [self.elements(value) for value in node.inputs]
        found: _Formulas = []
        if result.dtype not in (ir.DataType.INT64, ir.DataType.INT32):
            return
        if kind in _ARITHMETIC and all(operands):
            compute, count = _ARITHMETIC[kind], len(self.elements(result))
            columns = zip(*(x * count if len(x) == 1 else x for x in operands), strict=False)
            found = [None if None in column else compute(*column) for column in columns]
        elif kind in ("Cast", "Identity", "Reshape", "Squeeze", "Unsqueeze"):
            found = operands[0]
        elif kind == "Concat":
            found = [element for operand in operands for element in operand]
        elif kind == "Gather" and (indices := _numbers(node.inputs[1])):
            found = [operands[0][n] for n in indices if -len(operands[0]) <= n < len(operands[0])]
        elif kind == "Where" and all(operands) and len({*map(len, operands)}) == 1:
            choices = zip(*operands, strict=True)
            found = [{ZERO: b, ONE: a}.get(truth) if truth else None for truth, a, b in choices]
        if len(found) == len(self.elements(result)):
            self._elements[result] = found

    def _result(self, node: ir.Node, rank: int) -> _Formulas:
        """The sizes of the first output, as far as they follow from the operands."""
        kind, shapes = kind_of(node), [self.of(value) for value in node.inputs]
        operands = [self.elements(value) for value in node.inputs]
        if kind in ELEMENTWISE:
            return self._broadcast(shapes, rank)
        if kind in MATMULS and rank > 2:
            return self._broadcast([shape[:-2] for shape in shapes[:2]], rank - 2)
        if kind == "Expand" and operands[1]:
            return self._broadcast([shapes[0], self.targets(node)], rank)
        if kind == "ConstantOfShape":
            return operands[0]
        if kind == "Range" and operands[2] == [ONE]:
            bounds = zip(operands[0], operands[1], strict=False)
            return [end - start if start and end else None for start, end in bounds]
        if kind == "Reshape":
            return _reshaped(shapes[0], operands[1], node.attributes.get_int("allowzero", 0))
        if kind == "Flatten":
            axis = node.attributes.get_int("axis", 1)
            return [Formula.product(shapes[0][:axis]), Formula.product(shapes[0][axis:])]
        if not shapes or len(shapes[0]) != rank:
            return []
        if kind == "Concat" and all(len(shape) == rank for shape in shapes):
            joined = node.attributes.get_int("axis", 0) % rank
            total = sum((shape[joined] for shape in shapes), ZERO)
            return [*shapes[0][:joined], total, *shapes[0][joined + 1 :]]
        if kind == "Pad" and len(node.inputs) <= 3 and len(pads := operands[1]) == 2 * rank:
            rows = zip(shapes[0], pads[:rank], pads[rank:], strict=True)
            return [size + a + b if a and b else None for size, a, b in rows]
        if kind == "Tile":
            return [n and size * n for size, n in zip(shapes[0], operands[1], strict=False)]
        if kind == "Resize" and "axes" not in node.attributes:
            return _resized(node, shapes[0], operands)
        if kind == "Slice":
            return self._sliced(node, shapes[0], operands)
        if kind in ("Conv", "MaxPool", "AveragePool"):
            return [shapes[0][0], None, *_positions(node, shapes)]
        return []

    def targets(self, expand: ir.Node) -> list[Formula]:
        """The sizes that an Expand asks for."""
        shape = expand.inputs[1]
        return [
            n or self._size((shape, "element", at)) for at, n in enumerate(self.elements(shape))
        ]

    def _broadcast(self, shapes: Sequence[Sequence[Formula]], rank: int) -> _Formulas:
        result: _Formulas = []
        for axis in range(-rank, 0):
            sizes = list(dict.fromkeys(x[axis] for x in shapes if len(x) >= -axis))
            size = next((each for each in sizes if not self.may_stretch(each, sizes)), None)
            if size is None and sizes:
                size = self._size(frozenset(sizes))
                self._one_together(size, sizes)
            result.append(size)
        return result

    def _sliced(self, node: ir.Node, shape: list[Formula], operands: list[_Formulas]) -> _Formulas:
        _, starts, ends, *others = operands
        axes = _numbers(node.inputs[3]) if others and node.inputs[3] else list(range(len(starts)))
        steps = others[1] if others[1:] else [ONE] * len(starts)
        if not axes or not len(axes) == len(starts) == len(ends) == len(steps):
            return []
        result: _Formulas = list(shape)
        for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
            if -len(shape) <= axis < len(shape):
                known = start and end and step and self._length(shape[axis], start, end, step)
                result[axis] = known
        return result

    def _length(self, whole: Formula, start: Formula, end: Formula, step: Formula) -> Formula:
        """Of a slice. Bounds that are computed are taken to lie inside an axis of fixed length."""
        opaque = self._size(("slice", whole, start, end, step))
        far = (end.number or 0) >= _FAR
        first, last = _position(start, whole), whole if far else _position(end, whole)
        if step != ONE or first is None or last is None:
            return opaque
        if whole.number is not None:
            return last - first if whole.number > 1 else opaque
        from_end = (whole - last).number
        if from_end is not None and from_end >= 0 and start.never_negative:
            return last - first
        if first == ZERO and last.never_one and last != ZERO:
            self._one_together(opaque, [whole])
        return opaque


_ARITHMETIC: dict[str, Callable[..., Formula]] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mul": operator.mul,
    "Div": operator.floordiv,
    "Neg": operator.neg,
}


def _numbers(value: ir.Value | None) -> list[Any]:
    array = array_of(value) if value else None
    return [] if array is None or array.size > _MOST_ELEMENTS else np.ravel(array).tolist()


def _position(bound: Formula, whole: Formula) -> Formula | None:
    """A negative bound counts from the end."""
    if bound.never_negative:
        return bound
    return whole + bound if (-bound).never_negative else None


def _reshaped(source: list[Formula], wanted: _Formulas, allow_zero: int) -> _Formulas:
    sizes = [
        source[axis] if size == ZERO and not allow_zero and axis < len(source) else size
        for axis, size in enumerate(wanted)
    ]
    if -ONE in sizes:
        others = [size for size in sizes if size and size != -ONE]
        known = source and len(others) == len(sizes) - 1
        rest = Formula.product(source) // Formula.product(others) if known else None
        sizes[sizes.index(-ONE)] = rest
    return sizes


def _resized(node: ir.Node, source: list[Formula], operands: list[_Formulas]) -> _Formulas:
    if operands[3:]:
        return operands[3]
    scales = _numbers(node.inputs[2]) if operands[2:] else []
    pairs = zip(source, scales, strict=False)
    return [None if scale % 1 else size * Formula.of(int(scale)) for size, scale in pairs]


def _positions(node: ir.Node, shapes: list[list[Formula]]) -> _Formulas:
    """How many places a sliding window takes along each axis of an image."""
    attributes, image = node.attributes, shapes[0][2:]
    rank, weights = len(image), shapes[1][2:] if shapes[1:] else []
    kernel = [Formula.of(n) for n in attributes.get_ints("kernel_shape", ())] or weights
    rounds_up = attributes.get_int("ceil_mode", 0)
    if rounds_up or attributes.get_string("auto_pad", "").startswith("SAME"):
        return []
    pads = attributes.get_ints("pads", [0] * 2 * rank)
    strides, gaps = (attributes.get_ints(name, [1] * rank) for name in ("strides", "dilations"))
    rows = zip(image, kernel, pads[:rank], pads[rank:], strides, gaps, strict=False)
    return [
        (size - (taps - ONE) * Formula.of(gap) + Formula.of(before + after + stride - 1))
        // Formula.of(stride)
        for size, taps, before, after, stride, gap in rows
    ]
