"""Traced tensors as the arrays of the shared formulas."""

import operator
from collections.abc import Sequence
from typing import Any

from passbench.engine.formulas.arrays import Elimination, Function, Signals, Size
from passbench.engine.frontends.torch.rewrites.loops import repeated, slice_at
from passbench.engine.frontends.torch.rewrites.rules import Value, aten, torch


def as_tensor(value: Any, dtype: Any) -> Value:
    if isinstance(value, torch.Tensor):
        return value.to(dtype)
    return torch.full((), value, dtype=dtype)


class _Tensors(Signals[Value], Elimination[Value]):
    # A trace is text, which large constants would bloat.
    tabulates = False
    equal = staticmethod(operator.eq)
    gather = staticmethod(operator.getitem)
    matmul = staticmethod(operator.matmul)
    take = staticmethod(slice_at)
    repeat = staticmethod(repeated)

    def math(self, name: Function, *operands: Value) -> Value:
        return getattr(torch, name)(*operands)

    def where(self, condition: Value, x: Value, y: Value) -> Value:
        return torch.where(condition, x, y)

    def size(self, x: Value, axis: int) -> Size:
        return x.shape[axis]

    def row_numbers(self, count: Size) -> Value:
        return torch.arange(count)[:, None]

    def column_numbers(self, count: Size) -> Value:
        return torch.arange(count)

    def transposed(self, x: Value) -> Value:
        return x.mT

    def cast(self, x: Value, like: Value) -> Value:
        return as_tensor(x, like.dtype)

    def constant(self, data: Any, like: Value) -> Value:
        return torch.tensor(data.tolist(), dtype=like.dtype)

    def concatenate(self, arrays: Sequence[Value], axis: int) -> Value:
        return torch.cat(arrays, axis)

    def reshape_last(self, x: Value, count: int, sizes: Sequence[int]) -> Value:
        return x.reshape(*x.shape[:-count], *sizes)

    def resized(self, x: Value, length: int) -> Value:
        missing = length - x.shape[-1]
        return torch.nn.functional.pad(x, (0, missing)) if missing > 0 else x[..., :length]

    def parts(self, x: Value) -> list[Value]:
        if not x.is_complex():
            return [x]
        pairs = torch.view_as_real(x)
        return [pairs[..., 0], pairs[..., 1]]

    def conj(self, x: Value) -> Value:
        return aten.conj_physical(x) if x.is_complex() else x

    def batched(self, matrix: Value, like: Value) -> Value:
        matrix = torch.atleast_2d(matrix)
        return matrix.expand(*like.shape[:-2], *matrix.shape)

    def sum(self, x: Value, axis: int) -> Value:
        return x.sum(axis, keepdim=True)

    def max(self, x: Value, axis: int) -> Value:
        return x.amax(axis, keepdim=True)

    def argmax(self, column: Value) -> Value:
        return column.argmax(-2, keepdim=True)


xp = _Tensors()
