"""Terms as the arrays of the shared formulas. They are real, and loops over them are unrolled."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from passbench.engine.formulas.arrays import Elimination, Function, Signals
from passbench.engine.frontends.onnx.rewrites.builder import Builder
from passbench.engine.frontends.onnx.rewrites.terms import Extent, Term
from passbench.engine.frontends.onnx.rewrites.values import Array

_OP_NAMES = {"maximum": "Max", "minimum": "Min"}


@dataclass
class Terms(Signals[Term], Elimination[Term]):
    op: Builder
    tabulates = True
    equal = staticmethod(Term.equals)
    size = staticmethod(Term.extent)
    matmul = staticmethod(Term.__matmul__)
    where = staticmethod(Term.where)

    def math(self, name: Function, *operands: Term) -> Term:
        return self.op.make(_OP_NAMES.get(name, name.capitalize()), *operands)

    def row_numbers(self, count: Extent) -> Term:
        return self.op.count(count).unsqueeze(1)

    def column_numbers(self, count: Extent) -> Term:
        return self.op.count(count)

    def transposed(self, x: Term) -> Term:
        return x.move_axis(-1, -2)

    def cast(self, x: Extent, like: Term) -> Term:
        return like.like(x).cast(like.dtype)

    def constant(self, data: Array, like: Term) -> Term:
        return like.like(data)

    def gather(self, vector: Term, indices: Term) -> Term:
        return self.op.Gather(vector, indices)

    def concatenate(self, arrays: Sequence[Term], axis: int) -> Term:
        return self.op.concat(arrays, axis)

    def reshape_last(self, x: Term, count: int, sizes: Sequence[int]) -> Term:
        return x.reshape([*x.extents[:-count], *sizes])

    def resized(self, x: Term, length: int) -> Term:
        given = x.shape[-1]
        if given == length:
            return x
        missing = max(length - given, 0) if isinstance(given, int) else length
        # Shape inference cannot tell that a dynamic axis is long enough now.
        return self.reshape_last(x.pad([0], [missing]).slice(-1, 0, length), 1, [length])

    def parts(self, x: Term) -> list[Term]:
        return [x]

    def conj(self, x: Term) -> Term:
        return x

    def batched(self, matrix: Term, like: Term) -> Term:
        return matrix.expand([*like.extents[:-2], 1, 1])

    def take(self, x: Term, axis: int, k: Term) -> Term:
        (number,) = k.ints
        return x.slice(axis, number, number + 1)

    def sum(self, x: Term, axis: int) -> Term:
        return x.reduce("Sum", [axis], keep=True)

    def max(self, x: Term, axis: int) -> Term:
        return x.reduce("Max", [axis], keep=True)

    def argmax(self, column: Term) -> Term:
        return self.op.ArgMax(column, axis=column.rank - 2)

    def repeat(
        self, count: int, step: Callable[..., Sequence[Term]], *state: Term
    ) -> Sequence[Term]:
        for k in range(count):
            state = tuple(step(self.op.constant(k), *state))
        return state
