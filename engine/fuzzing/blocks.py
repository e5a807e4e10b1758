"""Blocks of real networks, which the microkernels match, and near misses of them."""

import math

import numpy as np

from passbench.engine.fuzzing.draft import Draft, Value
from passbench.engine.fuzzing.generator import Rejected
from passbench.engine.fuzzing.layers import Sliding
from passbench.engine.fuzzing.programs import RUNS, Shape, Size, fixed, is_dynamic
from passbench.engine.fuzzing.tensors import by_run

_FEATURES = (3, 8, 15, 16, 17, 24, 33, 48, 65)
_SHARE_OF_TWISTS = 0.12
_STEP = 1 / 16


class Blocks:
    """Between any two ops of a block there may be a twist, which the matcher must notice."""

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._pick = draft.pick
        self._op = draft.generator.layers(draft)
        narrow = [each for each in ("float16", "bfloat16") if each in draft.generator.dtypes]
        self._dtype = self._pick(*["float32"] * 8, *narrow)

    def draw(self) -> None:
        """Raises Rejected part of the way, if an op does not fit. What came before it stays."""
        self._pick(self._sequence_block, self._sequence_block, self._image_block)()

    def _sequence_block(self) -> None:
        batch = self._pick((), (self._side(short=True),), (self._side(short=True),))
        x = self._input((*batch, self._draft.length(), fixed(self._pick(*_FEATURES))))
        steps = (self._dense, self._dense, self._norm, self._attention, self._softmax)
        for _ in range(self._pick(1, 2, 3)):
            x = self._pick(*steps, self._quantized_dense)(x)

    def _image_block(self) -> None:
        spatial = [self._side() for _ in range(self._pick(1, 2, 2, 2, 2, 3))]
        channels = fixed(self._pick(1, 3, 4, 16, 20, 32, 33))
        x = self._input(
            (self._pick(fixed(1), fixed(2), self._side(short=True)), channels, *spatial)
        )
        steps = (self._convolution, self._convolution, self._transposed, self._pooling)
        for _ in range(self._pick(1, 2, 3)):
            x = self._pick(*steps, self._joined, self._excited, self._quantized_convolution)(x)

    def _dense(self, x: Value, features: int | None = None) -> Value:
        depth, features = _static(x.shape[-1]), features or self._pick(*_FEATURES)
        if self._draft.chance(0.5):
            weights = self._weights(depth, features, depth=depth)
        else:
            turned = self._twisted(self._weights(features, depth, depth=depth))
            weights = self._op.transpose(turned, (1, 0))
        return self._epilogue(self._op.matmul(self._twisted(x), weights), x, -1)

    def _quantized_dense(self, x: Value) -> Value:
        weights = self._byte_weights(_static(x.shape[-1]), self._pick(*_FEATURES))
        return self._epilogue(self._op.matmul(self._bytes(x), weights), x, -1)

    def _norm(self, x: Value) -> Value:
        op, axis = self._op, self._axis(x)
        if self._draft.chance(0.5):
            x = op.binary("sub", x, self._twisted(op.reduce("mean", x, axis)))
        square = op.reduce("mean", op.binary("mul", x, x), self._pick(axis, axis, self._axis(x)))
        spread = op.unary("sqrt", op.binary("add", square, self._number(1e-3)))
        return self._epilogue(op.binary("div", x, self._twisted(spread)), x, -1)

    def _softmax(self, x: Value) -> Value:
        op, axis = self._op, self._axis(x)
        if self._draft.chance(0.7):
            return op.softmax(x, axis)
        powers = op.unary("exp", op.binary("sub", x, op.reduce("max", x, axis)))
        total = op.reduce("sum", self._twisted(powers), self._pick(axis, axis, self._axis(x)))
        return op.binary("div", powers, total)

    def _attention(self, x: Value) -> Value:
        op, heads, size = self._op, self._pick(1, 2, 3), self._pick(4, 6, 16)
        other = x if self._draft.chance(0.5) else self._other_sequence(x)
        # Without products before it, the block is short enough to have others after it.
        is_bare = self._draft.chance(0.5) and _static(x.shape[-1]) % heads == 0
        q, k, v = (
            self._by_head(each if is_bare else self._dense_alone(each, heads * size), heads)
            for each in (x, other, other)
        )
        if self._draft.chance(0.2):
            q = self._rotary(q)
        order = (*range(k.rank - 2), k.rank - 1, k.rank - 2)
        scores = self._twisted(op.matmul(q, op.transpose(k, order)))
        scores = op.binary(self._pick("mul", "div"), scores, self._number(self._pick(0.25, 2.0)))
        if self._draft.chance(0.4):
            scores = op.binary("add", scores, self._mask(scores.shape))
        y = op.matmul(self._twisted(self._softmax(scores)), v)
        return op.reshape(self._swap_heads(y), [*[None] * (y.rank - 2), -1])

    def _rotary(self, x: Value) -> Value:
        op, size = self._op, _static(x.shape[-1])
        half = size // 2 + self._pick(0, 0, 0, 1)
        first, second = op.slice(x, -1, 0, half), op.slice(x, -1, half, size)
        turned = op.concatenate([op.unary("neg", second), first], -1)
        cos, sin = (self._input(x.shape[-2:]) for _ in range(2))
        return op.binary("add", op.binary("mul", x, cos), op.binary("mul", turned, sin))

    def _convolution(self, x: Value) -> Value:
        channels = _static(x.shape[1])
        groups = self._groups(channels)
        features = groups * self._pick(1, 1, 3) if groups > 4 else groups * self._pick(4, 17, 32)
        window, sliding = self._window(x)
        depth = channels // groups * math.prod(window)
        weights = self._weights(features, channels // groups, *window, depth=depth)
        return self._epilogue(self._op.convolve(self._twisted(x), weights, sliding, groups), x, 1)

    def _quantized_convolution(self, x: Value) -> Value:
        window, sliding = self._window(x)
        weights = self._byte_weights(self._pick(4, 8, 17), _static(x.shape[1]), *window)
        return self._epilogue(self._op.convolve(self._bytes(x), weights, sliding, 1), x, 1)

    def _transposed(self, x: Value) -> Value:
        channels = _static(x.shape[1])
        groups = self._groups(channels)
        window, sliding = self._window(x)
        weights = self._weights(channels, self._pick(1, 2, 9), *window, depth=channels)
        return self._epilogue(self._op.convolve_transposed(x, weights, sliding, groups), x, 1)

    def _pooling(self, x: Value) -> Value:
        window, sliding = self._window(x)
        return self._op.pool(self._pick("max", "mean"), self._twisted(x), window, sliding)

    def _joined(self, x: Value) -> Value:
        joined = self._op.concatenate([x, self._op.unary("tanh", x)], self._pick(1, 1, 1, -1))
        stop = _static(joined.shape[1])
        return self._op.slice(joined, 1, self._pick(0, 1, stop // 2), stop)

    def _excited(self, x: Value) -> Value:
        pooled = x
        for axis in range(2, x.rank):
            pooled = self._op.reduce("mean", pooled, axis)
        return self._op.binary("mul", x, self._op.unary("sigmoid", pooled))

    def _epilogue(self, y: Value, x: Value, channel: int) -> Value:
        """Biases, scales, activations and a residual of the layer's input `x`."""
        for _ in range(self._pick(0, 1, 2, 3)):
            y = self._elementwise(self._twisted(y), x, channel)
        return y

    def _elementwise(self, y: Value, x: Value, channel: int) -> Value:
        op, step = self._op, self._pick("constant", "constant", "activation", "gate", "residual")
        if step == "activation":
            return op.unary(self._pick("relu", "relu", "sigmoid", "tanh", "neg"), y)
        if step == "gate":
            return op.binary("mul", y, op.unary("sigmoid", y))
        if step == "residual":
            return op.binary("add", y, x if x.shape == y.shape else self._input(y.shape))
        axis = self._pick(channel, channel, channel, self._axis(y)) % y.rank
        by_channel = self._constant((y.shape[axis], *[fixed(1)] * (y.rank - axis - 1)))
        return op.binary(self._pick("add", "add", "sub", "mul", "max"), y, by_channel)

    def _twisted(self, x: Value) -> Value:
        """Mostly `x` as it is. Else it has a second user, or goes through a view."""
        if not self._draft.chance(_SHARE_OF_TWISTS):
            return x
        if self._draft.chance(0.4) and not x.is_constant:
            self._draft.keep(x)
            return x
        kept: list[int | None] = [None] * (x.rank - 1)
        parts = [n for n in (2, 3, 4, 5) if x.shape[-1] in map(fixed, range(2 * n, 200, n))]
        if not parts:
            return x
        # The last axis keeps its length, with its elements in another order.
        split = self._op.reshape(x, [*kept, self._pick(*parts), -1])
        order = (*range(x.rank - 1), x.rank, x.rank - 1)
        return self._op.reshape(self._op.transpose(split, order), [*kept, -1])

    def _axis(self, x: Value) -> int:
        """Mostly the last."""
        return self._draft.random.randrange(x.rank) if self._draft.chance(0.2) else x.rank - 1

    def _dense_alone(self, x: Value, features: int) -> Value:
        depth = _static(x.shape[-1])
        return self._op.matmul(x, self._weights(depth, features, depth=depth))

    def _other_sequence(self, x: Value) -> Value:
        return self._input((*x.shape[:-2], self._draft.length(), x.shape[-1]))

    def _by_head(self, x: Value, heads: int) -> Value:
        shape = [*[None] * (x.rank - 1), heads, _static(x.shape[-1]) // heads]
        return self._swap_heads(self._op.reshape(x, shape))

    def _swap_heads(self, x: Value) -> Value:
        return self._op.transpose(x, (*range(x.rank - 3), x.rank - 2, x.rank - 3, x.rank - 1))

    def _mask(self, scores: Shape) -> Value:
        if self._draft.chance(0.5) and not any(map(is_dynamic, scores[-2:])):
            seen = np.tri(scores[-2][0], scores[-1][0], self._pick(0, 0, 0, 1))
            return self._draft.constant(np.where(seen, 0, -np.inf), self._dtype)
        return self._input(tuple(self._pick(size, size, fixed(1)) for size in scores))

    def _side(self, *, short: bool = False) -> Size:
        size = self._draft.size()
        if is_dynamic(size) and max(size) <= (17 if short else 33):
            return size
        return fixed(self._pick(1, 3) if short else self._pick(5, 7, 8, 12, 15, 18))

    def _groups(self, channels: int) -> int:
        return self._pick(1, 1, 1, channels, *(n for n in (2, 4) if channels % n == 0))

    def _window(self, x: Value) -> tuple[list[int], Sliding]:
        def each(*choices: int) -> list[int]:
            return [self._pick(*choices) for _ in range(x.rank - 2)]

        if self._draft.chance(0.4):
            return each(3), Sliding(each(1), each(1), each(1))
        return each(1, 2, 3, 5), Sliding(each(1, 1, 2, 3), each(0, 0, 1, 2), each(1, 1, 1, 2))

    def _input(self, shape: Shape) -> Value:
        numbers = self._draft.numbers
        arrays = [numbers.standard_normal(each).astype(self._dtype) for each in by_run(shape)]
        return self._draft.given(arrays)

    def _constant(self, shape: Shape) -> Value:
        if any(map(is_dynamic, shape)):
            return self._input(shape)
        return self._weights(*(size[0] for size in shape), depth=1)

    def _number(self, number: float) -> Value:
        return self._draft.constant(number, self._dtype)

    def _weights(self, *lengths: int, depth: int) -> Value:
        array = self._draft.numbers.standard_normal(lengths) / max(depth, 1) ** 0.5
        return self._draft.constant(array, self._dtype)

    def _bytes(self, x: Value) -> Value:
        """An activation of its own, with no value near to where it would round another way."""
        numbers = self._draft.numbers
        steps = [numbers.integers(-100, 100, x.arrays[run].shape) + 0.2 for run in range(RUNS)]
        own = self._draft.given([(each * _STEP).astype(np.float32) for each in steps])
        return self._op.quantized(own, _STEP, self._pick(0, -7, 20))

    def _byte_weights(self, *lengths: int) -> Value:
        steps = self._draft.numbers.integers(-127, 128, lengths)
        steps.flat[:1] = 127
        return self._op.dequantized(self._draft.constant(steps, "int8"), 1 / 512)


def _static(size: Size) -> int:
    if is_dynamic(size) or not size[0]:
        raise Rejected
    return size[0]
