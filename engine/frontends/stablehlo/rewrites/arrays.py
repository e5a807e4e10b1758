"""Terms as the arrays of the shared formulas. Only the sizes of a batch may be dynamic."""

import math
from collections.abc import Sequence
from typing import Any

from passbench.engine.formulas.arrays import Elimination, Function, Signals
from passbench.engine.formulas.complex_numbers import Complex
from passbench.engine.frontends.stablehlo.rewrites import terms
from passbench.engine.frontends.stablehlo.rewrites.terms import Term

_OP_NAMES = {
    "cos": "cosine",
    "exp": "exponential",
    "expm1": "exponential_minus_one",
    "log1p": "log_plus_one",
    "sin": "sine",
}


class _Terms(Signals[Term], Elimination[Term]):
    tabulates = True
    equal = staticmethod(Term.eq)
    where = staticmethod(terms.where)
    size = staticmethod(Term.static_size)
    conj = staticmethod(Term.conj)
    sum = staticmethod(Term.sum)
    concatenate = staticmethod(terms.concatenate)
    repeat = staticmethod(terms.repeat)

    def math(self, name: Function, *operands: Term) -> Term:
        return terms.elementwise(_OP_NAMES.get(name, name), *operands)

    def row_numbers(self, count: int) -> Term:
        return terms.iota([count, 1], 0)

    def column_numbers(self, count: int) -> Term:
        return terms.iota([count], 0)

    def transposed(self, x: Term) -> Term:
        return x.transposed

    def cast(self, x: Term | int, like: Term) -> Term:
        return terms.as_term(x).to(like.part).to(like.element)

    def constant(self, data: Any, like: Term) -> Term:
        return terms.table(data, like.element)

    def gather(self, vector: Term, indices: Term) -> Term:
        raise NotImplementedError("An FFT of StableHLO has a static length")

    def matmul(self, x: Term, matrix: Term) -> Term:
        return terms.contract(x, -1, matrix)

    def reshape_last(self, x: Term, count: int, sizes: Sequence[int]) -> Term:
        return x.reshape([*x.sizes()[:-count], *sizes])

    def resized(self, x: Term, length: int) -> Term:
        missing = length - x.static_size(-1)
        if missing == 0:
            return x
        return x.extended(-1, missing) if missing > 0 else x.slice(-1, 0, length)

    def parts(self, x: Term) -> list[Term]:
        return x.parts

    def batched(self, matrix: Term, like: Term) -> Term:
        height = matrix.size(-2) if matrix.rank > 1 else 1
        return matrix.broadcast([*like.sizes()[:-2], height, matrix.size(-1)])

    def take(self, x: Term, axis: int, k: Term) -> Term:
        numbers = self.row_numbers if axis == -2 else self.column_numbers
        return terms.where(numbers(x.static_size(axis)).eq(k), x, 0).sum(axis)

    def max(self, x: Term, axis: int) -> Term:
        return x.reduce("maximum", -math.inf, axis)

    def argmax(self, column: Term) -> Term:
        is_largest = column.eq(self.max(column, -2))
        # A NaN equals nothing, and then this gives the first row.
        return first_where(is_largest.transposed) % column.static_size(-2)


xp = _Terms()


def split(z: Term) -> Complex[Term]:
    return Complex(z.real, z.imag)


def first_where(mask: Term) -> Term:
    """The first true column of a row, or the number of columns."""
    count = mask.static_size(-1)
    return terms.where(mask, xp.column_numbers(count), count).reduce("minimum", count, -1)
