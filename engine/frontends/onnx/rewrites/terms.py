"""Values as a rewrite sees them: with arithmetic, and with questions that may have no answer."""

import functools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import onnx_ir as ir
from numpy.typing import DTypeLike

from passbench.engine.frontends.onnx.rewrites.elements import elements_of
from passbench.engine.frontends.onnx.rewrites.evaluation import evaluate
from passbench.engine.frontends.onnx.rewrites.values import (
    RANDOM,
    Array,
    Size,
    array_of,
    bodies_of,
    kind_of,
    shape_of,
    tensor_of,
)

if TYPE_CHECKING:
    from passbench.engine.frontends.onnx.rewrites.builder import Builder

# The length of an axis: a number, or a vector of one element that holds it at run time.
Extent: TypeAlias = "int | Term"
Operand: TypeAlias = "Term | Array | float | Sequence[Any] | None"

END = 2**63 - 1
_FOLDED_DEPTH = 12
# Constant propagation leaves larger results to be computed in a run.
_FOLDED_ELEMENTS = 4096


class Declined(Exception):
    """The rewrite does not apply to this node, at least until more is known about it."""


def require(condition: object) -> None:
    if not condition:
        raise Declined


def product(sizes: Sequence[Extent]) -> Extent:
    return functools.reduce(lambda a, b: a * b, sizes) if sizes else 1


class Term:
    """A property that is not known raises Declined. A plain number takes the other side's type."""

    __array_ufunc__ = None

    def __init__(self, op: "Builder", value: ir.Value) -> None:
        self.op = op
        self.value = value

    @property
    def type(self) -> ir.DataType:
        if not isinstance(self.value.type, ir.TensorType):
            raise Declined
        return self.value.type.dtype

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.type.numpy()

    @property
    def is_float(self) -> bool:
        return self.type.is_floating_point()

    @property
    def shape(self) -> tuple[Size, ...]:
        if (shape := shape_of(self.value)) is None:
            raise Declined
        return shape

    @property
    def rank(self) -> int:
        return len(self.shape)

    def length(self, axis: int) -> int:
        if not isinstance(size := self.shape[axis], int):
            raise Declined
        return size

    @property
    def static_shape(self) -> list[int]:
        return [self.length(axis) for axis in range(self.rank)]

    @property
    def is_static(self) -> bool:
        return all(isinstance(size, int) for size in self.shape)

    def extent(self, axis: int) -> Extent:
        if isinstance(size := self.shape[axis], int):
            return size
        return self.op.Gather(self.op.Shape(self), [axis % self.rank])

    @property
    def extents(self) -> list[Extent]:
        return [self.extent(axis) for axis in range(self.rank)]

    @property
    def is_constant(self) -> bool:
        return tensor_of(self.value) is not None

    @property
    def will_fold(self) -> bool:
        """Whether it is a constant, or a short computation from constants and static sizes."""
        return _is_foldable(self.value, _FOLDED_DEPTH)

    @property
    def array(self) -> Array:
        if (array := array_of(self.value)) is None:
            raise Declined
        return array

    @property
    def ints(self) -> list[int]:
        return [] if self.shape == (0,) else [int(number) for number in self.array.ravel()]

    @property
    def kind(self) -> str:
        """The op that computes it, if any."""
        node = self.value.producer()
        return kind_of(node) if node else ""

    @property
    def used_once(self) -> bool:
        return len(self.value.consumers()) == 1 and not self.value.is_graph_output()

    def producer(self, *kinds: str) -> tuple[list["Term"], dict[str, Any]]:
        """The operands and attributes of the op that computes it, which must be one of `kinds`."""
        node = self.value.producer()
        if node is None or kind_of(node) not in kinds:
            raise Declined
        operands = [Term(self.op, value) for value in node.inputs if value]
        return operands, {name: attribute.value for name, attribute in node.attributes.items()}

    def folded(self) -> "Term":
        """A constant, if this is a small result that the rewrite has just computed from some."""
        node = self.value.producer()
        if node is None or node.graph is not None or self.is_constant:
            return self
        operands = {value.name: Term(self.op, value).folded() for value in node.inputs if value}
        if not all(x.is_constant for x in operands.values()):
            return self
        arrays = evaluate(
            node, {name: x.array for name, x in operands.items()}, self.op.graph.opset
        )
        return self.op.constant(arrays[self.value.index() or 0], self.dtype) if arrays else self

    def like(self, data: Operand) -> "Term":
        return data if isinstance(data, Term) else self.op.constant(data, self.dtype)

    def cast(self, dtype: DTypeLike) -> "Term":
        to = ir.DataType.from_numpy(np.dtype(dtype))
        return self if to == self.type else self.op.Cast(self, to=int(to))

    def widened(self) -> "Term":
        """In float32 if it is a narrower float, whose sums would lose too much."""
        return self.cast(np.float32) if self.is_float and self.dtype.itemsize < 4 else self

    def reshape(self, sizes: Sequence[Extent]) -> "Term":
        may_be_empty = 0 in sizes or any(isinstance(size, Term) for size in sizes)
        allows_zero = may_be_empty and -1 not in sizes
        return self.op.Reshape(self, self.op.vector(sizes), allowzero=1 if allows_zero else None)

    def expand(self, sizes: Sequence[Extent]) -> "Term":
        return self.op.Expand(self, self.op.vector(sizes))

    def transpose(self, order: Sequence[int]) -> "Term":
        order = [axis % len(order) for axis in order]
        return self if order == sorted(order) else self.op.Transpose(self, perm=order)

    def move_axis(self, source: int, destination: int) -> "Term":
        order = [axis for axis in range(self.rank) if axis != source % self.rank]
        order.insert(destination % self.rank, source)
        return self.transpose(order)

    def unsqueeze(self, *axes: int) -> "Term":
        return self.op.Unsqueeze(self, axes) if axes else self

    def squeeze(self, *axes: int) -> "Term":
        return self.op.Squeeze(self, axes) if axes else self

    def along(self, axis: int, rank: int) -> "Term":
        """This vector, shaped to broadcast along one axis of a tensor."""
        return self.unsqueeze(*range(1, rank - axis % rank))

    def slice(self, axis: int, start: Extent, end: Extent = END, step: int = 1) -> "Term":
        return self.op.Slice(self, self.op.vector([start]), self.op.vector([end]), [axis], [step])

    def reversed(self, axis: int) -> "Term":
        last = self.op.term(self.extent(axis)) - 1
        return self.op.Gather(self, last - self.op.count(self.extent(axis)), axis=axis)

    def pad(self, before: Sequence[Extent], after: Sequence[Extent], fill: Operand = 0) -> "Term":
        """Pads the last axes, as many as `before` has entries."""
        zeros = [0] * (self.rank - len(before))
        pads = [*zeros, *before, *zeros, *after]
        if all(size == 0 for size in pads):
            return self
        return self.op.Pad(self, self.op.vector(pads), self.like(fill))

    def reduce(self, kind: str, axes: Sequence[int], keep: bool = False) -> "Term":
        if not axes:
            return self
        return self.op.make(
            f"Reduce{kind}", self, [a % self.rank for a in axes], keepdims=int(keep)
        )

    def clip(self, low: Operand, high: Operand) -> "Term":
        return self.op.Min(self.op.Max(self, self.like(low)), self.like(high))

    def where(self, then: Operand, otherwise: Operand) -> "Term":
        typed = then if isinstance(then, Term) else otherwise
        assert isinstance(typed, Term)
        return self.op.Where(self, typed.like(then), typed.like(otherwise))

    def equals(self, other: Operand) -> "Term":
        return self._binary("Equal", other)

    def _binary(self, kind: str, other: Operand) -> "Term":
        return self.op.make(kind, self, self.like(other))

    def __add__(self, other: Operand) -> "Term":
        return self._binary("Add", other)

    def __sub__(self, other: Operand) -> "Term":
        return self._binary("Sub", other)

    def __mul__(self, other: Operand) -> "Term":
        return self._binary("Mul", other)

    def __truediv__(self, other: Operand) -> "Term":
        return self._binary("Div", other)

    def __mod__(self, other: Operand) -> "Term":
        return self._binary("Mod", other)

    def __matmul__(self, other: Operand) -> "Term":
        return self._binary("MatMul", other)

    def __lt__(self, other: Operand) -> "Term":
        return self._binary("Less", other)

    def __le__(self, other: Operand) -> "Term":
        return self._binary("LessOrEqual", other)

    def __gt__(self, other: Operand) -> "Term":
        return self._binary("Greater", other)

    def __ge__(self, other: Operand) -> "Term":
        return self._binary("GreaterOrEqual", other)

    def __and__(self, other: Operand) -> "Term":
        return self._binary("And", other)

    def __or__(self, other: Operand) -> "Term":
        return self._binary("Or", other)

    def __rsub__(self, other: Operand) -> "Term":
        return self.like(other) - self

    def __rtruediv__(self, other: Operand) -> "Term":
        return self.like(other) / self

    def __neg__(self) -> "Term":
        return self.op.Neg(self)

    def __abs__(self) -> "Term":
        return self.op.Abs(self)

    def __invert__(self) -> "Term":
        return self.op.Not(self)

    __radd__ = __add__
    __rmul__ = __mul__
    # For extents, which are never negative.
    __floordiv__ = __truediv__
    __rfloordiv__ = __rtruediv__


def _is_foldable(value: ir.Value, depth: int) -> bool:
    elements = elements_of(value)
    if tensor_of(value) is not None or (elements and all(isinstance(x, int) for x in elements)):
        return True
    node = value.producer()
    if not depth or node is None or node.domain or node.op_type in RANDOM or bodies_of(node):
        return False
    sizes = [size for size in shape_of(value) or () if isinstance(size, int)]
    is_small = math.prod(sizes) <= _FOLDED_ELEMENTS
    return is_small and all(_is_foldable(x, depth - 1) for x in node.inputs if x)
