"""NumPy's arrays as those of the formulas."""

import numpy as np


class NumPyArrays:
    equal = staticmethod(np.equal)
    where = staticmethod(np.where)
    size = staticmethod(np.size)
    column_numbers = staticmethod(np.arange)
    transposed = staticmethod(np.matrix_transpose)
    gather = staticmethod(np.take)
    concatenate = staticmethod(np.concatenate)
    matmul = staticmethod(np.matmul)
    conj = staticmethod(np.conj)

    def __init__(self, tabulates=True):
        self.tabulates = tabulates

    def math(self, name, *operands):
        return getattr(np, name)(*operands)

    def row_numbers(self, count):
        return np.arange(count)[:, None]

    def cast(self, x, like):
        return np.asarray(x, like.dtype)

    constant = cast

    def reshape_last(self, x, count, sizes):
        return x.reshape(*x.shape[:-count], *sizes)

    def resized(self, x, length):
        zeros = np.zeros((*x.shape[:-1], length), x.dtype)
        return np.concatenate([x, zeros], -1)[..., :length]

    def parts(self, x):
        return [x.real, x.imag] if np.iscomplexobj(x) else [x]

    def batched(self, matrix, like):
        return np.broadcast_to(matrix, like.shape[:-2] + np.atleast_2d(matrix).shape)

    def take(self, x, axis, k):
        return np.take(x, [k], axis)

    def sum(self, x, axis):
        return x.sum(axis, keepdims=True)

    def max(self, x, axis):
        return x.max(axis, keepdims=True)

    def argmax(self, column):
        return column.argmax(-2, keepdims=True)

    def repeat(self, count, step, *state):
        for k in range(count):
            state = step(k, *state)
        return state


xp = NumPyArrays()


def normal(*shape, dtype=np.float32, seed=0):
    real, imaginary = np.random.default_rng(seed).normal(size=(2, *shape))
    is_complex = np.issubdtype(dtype, np.complexfloating)
    return (real + 1j * imaginary if is_complex else real).astype(dtype)
