"""Values with NumPy's arithmetic and broadcasting, which make TOSA ops. For workers."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from iree.compiler import ir
from iree.compiler.dialects import arith, scf

from passbench.engine.compiler.mlir.building import made
from passbench.engine.passes import tosa_ops
from passbench.engine.passes.rewriting import require

Operand: TypeAlias = "Term | float"


class Term:
    """A negative size is dynamic, and only the first may be."""

    def __init__(self, value: Any) -> None:
        require(isinstance(value.type, ir.RankedTensorType))
        self.value = value
        self.shape: list[int] = list(value.type.shape)
        require(all(size >= 0 for size in self.shape[1:]))

    def __add__(self, other: Operand) -> "Term":
        return elementwise("add", self, other)

    def __sub__(self, other: Operand) -> "Term":
        return elementwise("sub", self, other)

    def __rsub__(self, other: Operand) -> "Term":
        return elementwise("sub", other, self)

    def __mul__(self, other: Operand) -> "Term":
        return elementwise("mul", self, other)

    def __truediv__(self, other: Operand) -> "Term":
        """TOSA has only a reciprocal, which rounds twice."""
        x, y = _alike(self, other)
        shape = _broadcast_shape(x, y)
        return Term(
            made("arith.divf", tosa_ops.like(x.value, shape), x.tiled(shape), y.tiled(shape))
        )

    def __gt__(self, other: Operand) -> "Term":
        return _compared("greater", self, other)

    def __ge__(self, other: Operand) -> "Term":
        return _compared("greater_equal", self, other)

    def equals(self, other: Operand) -> "Term":
        return _compared("equal", self, other)

    def tiled(self, shape: Sequence[int]) -> Any:
        counts = [size if own == 1 else 1 for own, size in zip(self.shape, shape, strict=True)]
        return tosa_ops.tile(self.value, counts)

    def to(self, element: str) -> "Term":
        return Term(tosa_ops.cast(self.value, element))

    def reshape(self, *shape: int) -> "Term":
        return Term(tosa_ops.reshape(self.value, shape))

    def transpose(self, *order: int) -> "Term":
        return Term(tosa_ops.transpose(self.value, order))

    def columns(self, start: int, count: int = 1) -> "Term":
        """A slice of the last axis."""
        shape = [*tosa_ops.static_shape(self.value)[:-1], count]
        starts = [0] * (len(shape) - 1) + [start]
        bounds = map(tosa_ops.constant_shape, (starts, shape))
        return Term(made("tosa.slice", tosa_ops.like(self.value, shape), self.value, *bounds))

    def reduce(self, name: str) -> "Term":
        """Along the last axis, which stays with a size of 1."""
        return Term(tosa_ops.reduce_last_axis(name, self.value))

    def clip(self, low: float, high: float) -> "Term":
        return elementwise("minimum", elementwise("maximum", self, low), high)

    def linear(self, weights: "Term") -> "Term":
        """The product of this matrix with each row of the weights."""
        rows, depth = self.shape
        units = weights.shape[0]
        left = self.value
        right = weights.transpose(1, 0).reshape(1, depth, units).value
        zero = tosa_ops.constant(np.zeros(1, np.float32))
        type = tosa_ops.like(left, [1, rows, units])
        product = made("tosa.matmul", type, tosa_ops.with_rank(left, 3), right, zero, zero)
        return Term(tosa_ops.reshape(product, [rows, units]))

    def take(self, indices: "Term") -> "Term":
        """The rows of this matrix at those indices."""
        found = tosa_ops.gather_rows(self.value, indices.reshape(math.prod(indices.shape)).value)
        return Term(found).reshape(*indices.shape, self.shape[1])


def constant(array: Any) -> Term:
    return Term(tosa_ops.constant(array))


def iota(count: int) -> Term:
    return constant(np.arange(count, dtype=np.int32))


def elementwise(name: str, *operands: Operand) -> Term:
    terms = _alike(*operands)
    type = tosa_ops.like(terms[0].value, _broadcast_shape(*terms))
    return Term(tosa_ops.elementwise(name, *(each.value for each in terms), type=type))


def where(condition: Term, x: Operand, y: Operand) -> Term:
    terms = _alike(condition, *_alike(x, y))
    type = tosa_ops.like(terms[1].value, _broadcast_shape(*terms))
    return Term(made("tosa.select", type, *(each.value for each in terms)))


def concatenate(parts: Sequence[Term], axis: int) -> Term:
    return Term(tosa_ops.concatenate([part.value for part in parts], axis))


def repeat(count: Any, body: Callable[..., Sequence[Any]], *state: Any) -> list[Any]:
    """A loop in which `body(counter, *state)` gives the next state. All are MLIR's own values.

    Start no state with a kernel's result: IREE's scheduling can then find a circular dependency.
    """
    loop = scf.ForOp(index(0), count, index(1), list(state))
    with ir.InsertionPoint(loop.body):
        scf.YieldOp(list(body(loop.induction_variable, *loop.inner_iter_args)))
    return list(loop.results)


def index(number: int) -> Any:
    return arith.constant(ir.IndexType.get(), number)


def _compared(name: str, x: Operand, y: Operand) -> Term:
    left, right = _alike(x, y)
    type = tosa_ops.like(left.value, _broadcast_shape(left, right))
    return Term(tosa_ops.compare(name, type, left.value, right.value))


def _alike(*operands: Operand) -> list[Term]:
    """Of one rank. Numbers take the type of the first term."""
    terms = [each for each in operands if isinstance(each, Term)]
    rank = max(len(term.shape) for term in terms)
    values = (
        each.value if isinstance(each, Term) else tosa_ops.number_like(terms[0].value, each)
        for each in operands
    )
    return [Term(tosa_ops.with_rank(value, rank)) for value in values]


def _broadcast_shape(*terms: Term) -> list[int]:
    by_axis = zip(*(term.shape for term in terms), strict=True)
    return [next((size for size in sizes if size != 1), 1) for sizes in by_axis]
